// Takes snapshots of the program's threads through the inspector, and sends them to the judge.
"use strict";

const fs = require("node:fs");
const { Session } = require("node:inspector");
const net = require("node:net");
const { setTimeout: sleep } = require("node:timers/promises");
const { fileURLToPath } = require("node:url");
const v8 = require("node:v8");
const { workerData } = require("node:worker_threads");

/**
 * @typedef {[file: string, line: number, name: string]} Frame
 * @typedef {[stack: Frame[], amount: number][]} Amounts
 * @typedef {(method: string, params?: object) => Promise<any>} Post Resolves to undefined on failure.
 */

const [SHORTEST_TICK_MS, LONGEST_TICK_MS, TICKS_PER_RUN] = [250, 15000, 500];
// The share of the time for which snapshots, each with a full collection, may stop the program.
// The first ones get more, so that a short run has enough of them to be judged.
const [SNAPSHOT_SHARE, FIRST_SHARE, FIRST_SNAPSHOTS] = [0.06, 0.2, 30];
// Another thread frees the Buffers that a collection found dead.
const SWEEP_MS = 10;
const READ = { expression: "process[Symbol.for('tensorsoak.where')]?.()", returnByValue: true };

/** Sends each stack once, and then its ID, for as long as it has something live. */
class StackIds {
  /** @type {Map<string, number>} */
  known = new Map();
  next = 0;

  /** @param {Amounts} live */
  encode(live) {
    const [amounts, stacks, known] = [new Map(), new Map(), new Map()];
    for (const [stack, amount] of live) {
      const key = stack.join();
      let id = known.get(key) ?? this.known.get(key);
      if (id === undefined) {
        id = this.next++;
        const frames = stack.map(([url, line, name]) => [asPath(url), line, name || "(anonymous)"]);
        stacks.set(id, frames);
      }
      known.set(key, id);
      amounts.set(id, (amounts.get(id) ?? 0) + amount);
    }
    this.known = known;
    return { amounts: [...amounts], stacks: [...stacks] };
  }
}

/** @param {string} file */
function asPath(file) {
  return file.startsWith("file://") ? fileURLToPath(file) : file;
}

/**
 * @param {import("node:inspector").HeapProfiler.SamplingHeapProfileNode} node
 * @param {Frame[]} callers
 * @param {Amounts} live
 */
function flatten({ callFrame, selfSize, children }, callers, live) {
  const { url, lineNumber, functionName } = callFrame;
  /** @type {Frame[]} */
  const stack = url ? [[url, lineNumber + 1, functionName], ...callers] : callers;
  if (selfSize) live.push([stack, selfSize]);
  for (const child of children) flatten(child, stack, live);
}

/**
 * The main thread, and then each worker.
 * @param {Session} session
 * @returns {Promise<Post[]>}
 */
async function threadsOf(session) {
  /** @type {Post} */
  const post = (method, params) =>
    new Promise((resolve) => session.post(method, params, (_, result) => resolve(result)));
  /** @type {Map<string, ((result?: unknown) => void)[]>} By worker, which answers in order. */
  const waiting = new Map();
  const threads = [post];
  session.on("NodeWorker.attachedToWorker", ({ params: { sessionId } }) => {
    waiting.set(sessionId, []);
    threads.push(
      (method, params) =>
        new Promise((resolve) => {
          if (!waiting.get(sessionId)?.push(resolve)) return resolve(undefined);
          const message = JSON.stringify({ id: 1, method, params });
          session.post("NodeWorker.sendMessageToWorker", { sessionId, message });
        }),
    );
  });
  session.on("NodeWorker.receivedMessageFromWorker", ({ params: { sessionId, message } }) => {
    waiting.get(sessionId)?.shift()?.(JSON.parse(message).result);
  });
  session.on("NodeWorker.detachedFromWorker", ({ params: { sessionId } }) => {
    for (const resolve of waiting.get(sessionId) ?? []) resolve();
    waiting.delete(sessionId);
  });
  await post("NodeWorker.enable", { waitForDebuggerOnStart: false });
  return threads;
}

/** @param {Post} post */
async function readThread(post) {
  const read = async () =>
    JSON.parse((await post("Runtime.evaluate", READ))?.result.value ?? "null");
  if (!(await read())) return undefined;
  // V8 collects all garbage before it gives the profile. The request for the counts is queued
  // behind that one, so that the thread runs no code, and makes no new garbage, in between.
  const [start, cpuBefore] = [performance.now(), process.cpuUsage()];
  const [sampled, counts] = await Promise.all([post("HeapProfiler.getSamplingProfile"), read()]);
  const profile = sampled?.profile;
  const { user, system } = process.cpuUsage(cpuBefore);
  const cost = Math.min(performance.now() - start, (user + system) / 1000);
  await sleep(SWEEP_MS);
  const later = await read();
  if (!profile || !counts || !later) return undefined;
  return { ...counts, buffers: Math.min(counts.buffers, later.buffers), head: profile.head, cost };
}

const [heapStacks, tensorStacks] = [new StackIds(), new StackIds()];

async function snapshot() {
  if (Atomics.compareExchange(workerData.lock, 0, 0, 1)) process.exit();
  const session = new Session();
  session.connectToMainThread();
  const threads = (await Promise.all((await threadsOf(session)).map(readThread))).filter(Boolean);
  session.disconnect();
  Atomics.sub(workerData.lock, 0, 1);
  Atomics.notify(workerData.lock, 0);

  /** @type {(key: string, parts?: any[]) => number} */
  const sum = (key, parts = threads) => parts.reduce((total, part) => total + part[key], 0);
  /** @type {Amounts} */
  const live = [];
  for (const { head } of threads) flatten(head, [], live);
  const status = fs.readFileSync("/proc/self/status", "latin1");
  const resident =
    1024 * Number((/RssAnon:\s*(\d+)/.exec(status) ?? /VmRSS:\s*(\d+)/.exec(status))?.[1]);
  const engines = threads.map(({ tfjs }) => tfjs).filter(Boolean);
  const message = {
    bytes: { ...heapStacks.encode(live), total: sum("used"), step: workerData.interval },
    buffers: sum("buffers"),
    outside_heap: resident - sum("resident") - v8.getHeapStatistics().total_physical_size,
    heap_sizing: sum("committed") - sum("resident"),
    ...(engines.length && {
      tensors: {
        ...tensorStacks.encode(engines.flatMap(({ live }) => live)),
        total: sum("logical", engines),
        step: Math.max(...engines.map(({ step }) => step)),
      },
      native_tensors: sum("native", engines),
      has_rolled_over: engines.some(({ hasRolledOver }) => hasRolledOver),
    }),
  };
  return { message, cost: Math.max(0, ...threads.map(({ cost }) => cost)) };
}

async function main() {
  const judge = net.connect(`\0${workerData.address}`);
  judge.on("close", () => process.exit()).resume();
  /** @param {object} message */
  const send = (message) =>
    new Promise((done) => judge.write(`${JSON.stringify(message)}\n`, done));
  await send({ runtime: "node" });
  for (let taken = 1, pause = SHORTEST_TICK_MS; ; taken++) {
    // Even ticks would drift slowly through a periodic program's cycle, and show a trend.
    await sleep(pause * (0.5 + Math.random()));
    const { message, cost } = await snapshot();
    await send(message);
    const wanted = Math.max(SHORTEST_TICK_MS, performance.now() / TICKS_PER_RUN);
    const share = taken < FIRST_SNAPSHOTS ? FIRST_SHARE : SNAPSHOT_SHARE;
    pause = Math.max(Math.min(wanted, LONGEST_TICK_MS), cost / share);
  }
}

main();
