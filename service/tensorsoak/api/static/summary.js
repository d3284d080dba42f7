// Says in words what the gauges show, and which step of the tour comes next.

import { byId, setText } from "./dom.js";
import { duration, whole } from "./format.js";
import { held } from "./gauges.js";

const TREND_SECONDS = 2;
const STALL_MIN_RATE = 1000; // any slower, and a healthy run can rest for that long between steps
const IMMINENT_SECONDS = 30;
const STATE_TONES = { running: "good", paused: "warn", failed: "bad" };

export function showSummary({ status, history, events, faults }) {
  setText("state", status.state);
  byId("state").dataset.tone = STATE_TONES[status.state];
  const pace = `${whole(status.handles_per_second)} IDs a second`;
  setText("facts", `policy ${status.policy} · step ${whole(status.step)} · ${pace}`);
  document.title = `${status.policy}, ${status.state} · tensorsoak`;

  const recent = history.last(TREND_SECONDS);
  const [tone, headline, explanation] = describe(status, recent, events, faults);
  byId("summary").dataset.tone = tone;
  setText("headline", headline);
  setText("explanation", explanation);
  const next = nextStep(status);
  for (const button of byId("tour").children)
    button.classList.toggle("suggested", button.id === next);
}

const gap = (figures) => figures.native - figures.logical;

function nextStep(status) {
  if (status.failure || status.policy !== "legacy") return "tour-reset";
  if (status.next_id < 0) return "tour-patch";
  return isImminent(status) ? null : "tour-jump";
}

function isImminent({ seconds_until_wrap: seconds }) {
  return seconds !== null && seconds < IMMINENT_SECONDS;
}

function describe(status, recent, events, faults) {
  const { failure } = status;
  if (failure) {
    const advice = "Its memory stays as it was, for the forensics below, until a reset.";
    const headline = `Failed at step ${whole(failure.step)}: ${failure.kind}`;
    return ["bad", headline, `${failure.message}. ${advice}`];
  }
  if (status.state === "paused") {
    return ["warn", "Paused", "No steps are taken. Jumps and fast-forwards still work."];
  }
  if (isStalled(status, recent, events)) {
    return ["bad", "Stalled: no steps are being taken", "Yet the service says that it is running."];
  }
  const armed = faults.filter((fault) => fault.armed);
  return leak(status, recent) ?? underFaults(armed) ?? healthy(status);
}

function isStalled({ step, rate }, recent, events) {
  const resumed = events.findLast(({ kind }) => kind === "patch")?.time ?? 0;
  const watched = recent.at(-1).time - Math.max(recent[0].time, resumed);
  const isFast = rate === "max" || rate >= STALL_MIN_RATE;
  return isFast && watched >= TREND_SECONDS && recent.every((sample) => sample.step === step);
}

function leak(status, recent) {
  if (status.live > status.native) {
    const orphans = whole(status.live - status.native);
    const cause = "An ID was handed out while in use, so its tensor fell out of the table.";
    return ["bad", "Collided: live is above native", `${cause} Orphans: ${orphans}.`];
  }
  if (gap(status) <= 0) return null;
  const leaked = `${whole(gap(status))} tensors`;
  const [first, last] = [recent[0], recent.at(-1)];
  if (gap(first) === gap(status)) {
    const what = `${leaked} stay in the table, and only a reset frees them.`;
    return ["warn", "The leak has stopped", what];
  }
  const growth = (held(last) - held(first)) / (last.time - first.time);
  const room = status.memory_limit_bytes - held(status);
  const forecast =
    growth > 0 ? ` Memory runs out in about ${duration(Math.ceil(room / growth))}.` : "";
  const cause =
    status.policy === "legacy" && status.next_id < 0
      ? "IDs have turned negative, and legacy frees only those from 0 up."
      : "The table holds tensors that the program does not count.";
  return [
    "bad",
    "Leaking: native is outgrowing logical",
    `${cause} ${leaked} have leaked.${forecast}`,
  ];
}

function underFaults(armed) {
  if (!armed.length) return null;
  const names = armed.map(({ name, parameters }) => `${name} (${parameters.variant})`);
  return ["warn", `Armed: ${names.join(", ")}`, "Watch the counts, the memory and the step."];
}

function healthy(status) {
  const work = "An agent is learning CartPole, and every tensor that it makes takes an ID.";
  if (status.policy !== "legacy") {
    const outlook = `${status.policy} frees them all. Reset to legacy to see the leak.`;
    return ["good", "Healthy: the three counts agree", `${work} The policy ${outlook}`];
  }
  if (isImminent(status)) {
    const when = `In ${duration(status.seconds_until_wrap)} the counter turns negative.`;
    return ["warn", "The wrap is coming", `${when} Watch native and live part from logical.`];
  }
  const when =
    status.seconds_until_wrap === null ? "Some day" : `In ${duration(status.seconds_until_wrap)}`;
  const outlook = `${when} the ID counter will wrap, and memory will start to leak. Jump there now.`;
  return ["good", "Healthy: the three counts agree", `${work} ${outlook}`];
}
