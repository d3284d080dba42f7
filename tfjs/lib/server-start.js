// The server has a thread of its own, so that it answers while the program computes.
"use strict";

const path = require("node:path");
const { Worker } = require("node:worker_threads");
const { say } = require("./messages");
const { readListener, settings } = require("./settings");
const { reached } = require("./workers");

/**
 * @typedef {import("./settings").Mode} Mode
 *
 * @typedef {object} ServerData
 * @property {Mode} mode
 * @property {import("./settings").Listener} listener
 * @property {SharedArrayBuffer} buffer That of the shared state.
 * @property {Int32Array} started Set to 1 once the server listens, or has failed to.
 */

const START_TIMEOUT_MS = 5000;

/**
 * Returns once the port is open. A failure is one warning, and the program runs on.
 * @param {Mode} mode
 * @param {import("./shared-state").SharedState} state
 */
function startServer(mode, state) {
  try {
    const started = new Int32Array(new SharedArrayBuffer(4));
    /** @type {ServerData} */
    const workerData = { mode, listener: readListener(settings()), buffer: state.buffer, started };
    const worker = new Worker(path.join(__dirname, "server.js"), {
      workerData,
      // The program's flags and NODE_OPTIONS would load its own preloads again.
      execArgv: [],
      env: {},
      // Not piped to the program's streams.
      stdout: true,
      stderr: true,
      // A young generation that grows with the scrapes would look like a leak.
      resourceLimits: { maxYoungGenerationSizeMb: 1 },
    });
    reached.add(worker);
    worker.on("error", (error) => sayNotServing(mode, error));
    worker.unref();
    Atomics.wait(started, 0, 0, START_TIMEOUT_MS);
  } catch (error) {
    sayNotServing(mode, /** @type {Error} */ (error));
  }
}

/**
 * @param {Mode} mode
 * @param {Error} error
 */
function sayNotServing(mode, error) {
  const cure = mode.cure ? "the cure is on, but " : "";
  say(`${cure}process ${process.pid} serves no metrics: ${error.message}`);
}

module.exports = { sayNotServing, startServer };
