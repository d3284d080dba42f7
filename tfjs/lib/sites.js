// For `tensorsoak judge --where`: counts the undisposed tensors by the stack that made them.
"use strict";

/**
 * @typedef {[file: string, line: number, name: string]} Frame
 * @typedef {{key: string, stack: Frame[], live: number}} Origin
 */

const READ = Symbol.for("tensorsoak-tfjs.tensors");
// A slow program has every stack taken. A fast one has as many, at random, as fit in this share of
// its time, and each stands for several.
const TIME_SHARE = 0.05;
const STACKS_PER_ADJUSTMENT = 200;
// A briefer burst of tensors is no reason to take fewer stacks.
const SHORTEST_WINDOW_MS = 200;
const DEEPEST_STACK = 100;
// An unread stack keeps its callers' objects alive.
const MOST_UNREAD = 1000;

/** Taking a stack is cheap beside reading it, which waits to see whether the tensor lasts. */
function takeStack() {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = DEEPEST_STACK;
  const error = new Error();
  Error.stackTraceLimit = stackTraceLimit;
  return error;
}

/**
 * @param {Error} error
 * @returns {Frame[]} Without the frames of this file.
 */
function readStack(error) {
  const { prepareStackTrace } = Error;
  Error.prepareStackTrace = (_, calls) => calls;
  const calls = /** @type {NodeJS.CallSite[]} */ (/** @type {unknown} */ (error.stack));
  Error.prepareStackTrace = prepareStackTrace;
  return calls.flatMap((call) => {
    const file = call.getFileName();
    if (!file || file === __filename) return [];
    return [[file, call.getLineNumber() ?? 0, call.getFunctionName() ?? ""]];
  });
}

/**
 * @param {import("./settings").Mode} mode
 * @param {import("./shared-state").SharedState} state
 */
function sampleStacks(mode, state) {
  const engine = /** @type {any} */ (globalThis)._tfengine;
  if (state.read().logical === undefined) return;
  /** @type {Map<string, Origin>} */
  const origins = new Map();
  /** @type {Map<object, {error: Error, weight: number}>} */
  const unread = new Map();
  /** @type {WeakMap<object, {origin: Origin, weight: number}>} */
  const counted = new WeakMap();
  let [weight, made, since] = [1, 0, performance.now()];
  let [taken, spent] = [0, 0];
  let random = 1;

  function isChosen() {
    made++;
    // Not Math.random, whose sequence the program may have seeded.
    random = (random * 48271) % 2147483647;
    return random * weight < 2147483647;
  }

  function adjustWeight() {
    const now = performance.now();
    if (now - since < SHORTEST_WINDOW_MS) return;
    const costOfAll = (made * spent) / Math.max(taken, 1);
    const wanted = costOfAll / (TIME_SHARE * (now - since));
    weight = Math.max(1, Math.round(wanted));
    [made, since] = [0, now];
  }

  function countUnread() {
    for (const [tensor, { error, weight }] of unread) {
      const stack = readStack(error);
      const key = stack.join();
      const origin = origins.get(key) ?? { key, stack, live: 0 };
      origin.live += weight;
      origins.set(key, origin);
      counted.set(tensor, { origin, weight });
    }
    unread.clear();
  }

  const { trackTensor, disposeTensor, reset } = engine;
  engine.trackTensor = (/** @type {object} */ tensor, /** @type {unknown} */ backend) => {
    trackTensor.call(engine, tensor, backend);
    if (!isChosen()) return;
    const start = performance.now();
    unread.set(tensor, { error: takeStack(), weight });
    spent += performance.now() - start;
    if (++taken % STACKS_PER_ADJUSTMENT) return;
    adjustWeight();
    if (unread.size > MOST_UNREAD) countUnread();
  };
  engine.disposeTensor = (/** @type {object} */ tensor) => {
    const sample = unread.delete(tensor) ? undefined : counted.get(tensor);
    if (sample) {
      counted.delete(tensor);
      sample.origin.live -= sample.weight;
      if (sample.origin.live === 0) origins.delete(sample.origin.key);
    }
    disposeTensor.call(engine, tensor);
  };
  engine.reset = () => {
    unread.clear();
    origins.clear();
    reset.call(engine);
  };

  function read() {
    countUnread();
    const { logical, native, nextId } = state.read();
    const live = Array.from(origins.values(), (origin) => [origin.stack, origin.live]);
    const step = weight - 1;
    adjustWeight();
    return { logical, native, live, step, hasRolledOver: nextId < 0 && !mode.cure };
  }
  Object.defineProperty(process, READ, { value: read, configurable: true });
}

module.exports = { sampleStacks };
