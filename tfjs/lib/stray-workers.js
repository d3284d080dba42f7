// A stray worker gets no preload: it was started before the package loaded, or from a reference to
// Worker that is as old. Node's inspector loads the package into it, which opens no port. If
// tfjs-node is there by then, the package refuses, as it does on any thread.
"use strict";

const { say } = require("./messages");
const { SETTINGS_KEY, settings } = require("./settings");
const { PRELOAD, reached } = require("./workers");

const LOAD_ID = 0; // any other request's ID is the milliseconds until it is asked again
const MAX_RETRY_MS = 60_000;

/** Call it on the main thread, whose inspector also sees the workers of workers. */
function adoptStrayWorkers() {
  // A program with no stray worker keeps no inspector session.
  /** @type {import("node:inspector").Session | undefined} */
  let session;

  function connect() {
    try {
      session = new (require("node:inspector").Session)();
      session.connect();
      return loadIntoEveryWorker(session);
    } catch (error) {
      say(`cannot look for worker threads that lack the cure: ${error}`);
      return true;
    }
  }

  if (connect()) return;
  session?.disconnect();
  process.on("worker", function onWorker(worker) {
    if (reached.has(worker)) return;
    process.off("worker", onWorker);
    connect();
  });
}

/**
 * Returns whether any worker is running already.
 * @param {import("node:inspector").Session} session
 */
function loadIntoEveryWorker(session) {
  let found = false;

  /**
   * @param {string} sessionId
   * @param {number} id Comes back in the answer.
   * @param {{expression: string, includeCommandLineAPI?: boolean}} params
   */
  function evaluate(sessionId, id, params) {
    const message = JSON.stringify({ id, method: "Runtime.evaluate", params });
    session.post("NodeWorker.sendMessageToWorker", { sessionId, message });
  }

  /**
   * The inspector has no `require` until Node has set the worker up, which ends with argv[1].
   * @param {string} sessionId
   * @param {number} retryMs
   */
  function askIfStarted(sessionId, retryMs) {
    evaluate(sessionId, retryMs, { expression: "process.argv.length > 1" });
  }

  /** @param {string} sessionId */
  function load(sessionId) {
    const data = JSON.stringify([PRELOAD, SETTINGS_KEY, settings()]);
    const expression = `(${loadBeforeAnyAddon})(require, ...${data})`;
    evaluate(sessionId, LOAD_ID, { expression, includeCommandLineAPI: true });
  }

  session.on("NodeWorker.attachedToWorker", ({ params }) => {
    found = true;
    askIfStarted(params.sessionId, 1);
  });
  session.on("NodeWorker.receivedMessageFromWorker", ({ params: { sessionId, message } }) => {
    const { id, result } = JSON.parse(message);
    if (id === LOAD_ID) {
      const error = result?.exceptionDetails?.exception?.description;
      if (error) say(`a worker thread lacks the cure: ${error.split("\n")[0]}`);
      session.post("NodeWorker.detach", { sessionId });
    } else if (result?.result?.value === true) {
      load(sessionId);
    } else if (id) {
      setTimeout(askIfStarted, id, sessionId, Math.min(2 * id, MAX_RETRY_MS)).unref();
    }
  });
  session.post("NodeWorker.enable", { waitForDebuggerOnStart: false });
  return found;
}

/**
 * Runs in the worker, wherever the inspector has interrupted it. That may be in the middle of
 * Node's own start-up code, so the package is loaded only once a native addon is.
 * @param {NodeJS.Require} require
 * @param {string} preload
 * @param {string} key
 * @param {NodeJS.ProcessEnv} variables
 */
function loadBeforeAnyAddon(require, preload, key, variables) {
  function load() {
    require("node:worker_threads").setEnvironmentData(key, variables);
    require(preload);
  }
  if (Object.keys(require.cache).some((filename) => filename.endsWith(".node"))) return load();
  const dlopen = process.dlopen;
  process.dlopen = (...parameters) => {
    if (Symbol.for("tensorsoak-tfjs") in process) return dlopen.apply(process, parameters);
    load();
    return process.dlopen(...parameters);
  };
}

module.exports = { adoptStrayWorkers };
