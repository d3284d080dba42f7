// What to tell the user about a command, in the page's own terms, and for how long it is true.

/**
 * @typedef {object} View The part of a poll that a notice can depend on.
 * @property {{state: string, policy: string, fast_forward: {state: string} | null}} status
 * @property {{sequence: number, kind: string}[]} events
 * @property {{process: string}} history
 *
 * @typedef {object} Notice
 * @property {"bad" | "warn"} tone
 * @property {string} text
 * @property {(view: View) => boolean} holds Asked of each poll that begins after it is shown.
 */

/** @param {View} view */
const isForwarding = ({ status }) => status.fast_forward?.state === "running";

/** @type {[RegExp, string, Notice["holds"]][]} */
const CONFLICTS = [
  [
    /trainer has failed/,
    "The trainer has failed. Press Reset to start a fresh run.",
    ({ status }) => status.state === "failed",
  ],
  [
    /no counter/,
    "The policy pool has no counter to set. Reset to another policy first.",
    ({ status }) => status.policy === "pool",
  ],
  [
    /cannot change/,
    "The policies pool and wide cannot be hot-patched. Reset to another policy instead.",
    ({ status }) => ["pool", "wide"].includes(status.policy),
  ],
  [/already running/, "A fast-forward is already running.", isForwarding],
  [/no fast-forward/, "The fast-forward had already ended.", (view) => !isForwarding(view)],
];

/** @type {Record<string, string>} */
const FIELDS = {
  seconds_left: "Seconds left",
  ids_left: "IDs left",
  next_id: "The next ID",
  ids: "The number of IDs",
};

/**
 * @param {{status?: number, detail?: string}} error With no status, there was no answer.
 * @returns {Notice}
 */
export function refusal({ status, detail = "" }) {
  const conflict = status === 409 && CONFLICTS.find(([pattern]) => pattern.test(detail));
  if (conflict) return { tone: "bad", text: conflict[1], holds: conflict[2] };
  return { tone: "bad", text: reason(status, detail), holds: untilNext("reset", "patch") };
}

/**
 * @param {string} text
 * @returns {Notice}
 */
export function notANumber(text) {
  const advice = "Write one like 1,500, 0.5, 1e6 or 0x80000000.";
  return { tone: "bad", text: `“${text}” is not a number. ${advice}`, holds: () => true };
}

/**
 * @param {string} warning
 * @returns {Notice}
 */
export function jumpWarning(warning) {
  const text = `The jump was made, with a warning: ${warning}`;
  return { tone: "warn", text, holds: untilNext("reset", "jump", "collision") };
}

/**
 * @param {number | undefined} status
 * @param {string} detail
 */
function reason(status, detail) {
  if (status === undefined) return "The service did not answer, so this may not have been done.";
  if (status === 401) return "Nothing was changed, because the service needs its token.";
  if (/no rate/.test(detail)) return "No rate has been measured yet. Jump by IDs left instead.";
  const [, field, complaint] = /^(\w+): (?:Input )?(.*)/.exec(detail) ?? [];
  if (status === 422 && Object.hasOwn(FIELDS, field)) {
    return `${FIELDS[field]} ${complaint.replace("a valid integer", "a whole number")}.`;
  }
  return `The service refused: ${detail}`;
}

/**
 * Holds until the next event of one of these kinds, a change of policy, or a restart.
 * @param {...string} kinds
 * @returns {Notice["holds"]}
 */
function untilNext(...kinds) {
  /** @type {string | undefined} */
  let first;
  return ({ status, events, history }) => {
    const latest = events.findLast(({ kind }) => kinds.includes(kind));
    const situation = `${history.process} ${status.policy} ${latest?.sequence}`;
    first ??= situation;
    return situation === first;
  };
}
