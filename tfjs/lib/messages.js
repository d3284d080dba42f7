"use strict";

const fs = require("node:fs");
const { BroadcastChannel, isMainThread, receiveMessageOnPort } = require("node:worker_threads");

const BAD_USAGE = 2;
const REFUSALS = "tensorsoak-tfjs refusals";

/**
 * Writes to the descriptor, since a worker's `process.stderr` waits for the main event loop.
 * @param {string} message
 */
function say(message) {
  try {
    fs.writeSync(2, `tensorsoak: ${message}\n`);
  } catch {
    // A closed stderr must not end the program.
  }
}

/**
 * Exits, since a program could catch an exception and run on without the cure.
 * @param {string} reason
 * @returns {never}
 */
function refuseToStart(reason) {
  say(`refusing to start: ${reason}`);
  if (!isMainThread) new BroadcastChannel(REFUSALS).postMessage(reason);
  process.exit(BAD_USAGE);
}

/** Call it on the main thread: in a worker, `process.exit` ends only that thread. */
function exitWhenAWorkerRefuses() {
  const channel = new BroadcastChannel(REFUSALS);
  channel.onmessage = () => process.exit(BAD_USAGE);
  channel.unref();
  process.on("exit", () => {
    if (receiveMessageOnPort(/** @type {any} */ (channel))) process.exitCode = BAD_USAGE;
  });
}

module.exports = { exitWhenAWorkerRefuses, refuseToStart, say };
