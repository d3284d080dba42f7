"use strict";

const fs = require("node:fs");

const BAD_USAGE = 2;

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
  process.exit(BAD_USAGE);
}

module.exports = { refuseToStart, say };
