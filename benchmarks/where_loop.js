// A loop for where.py: where_loop.js WARM_UP_SECONDS SECONDS node|tfjs-node
"use strict";

const fs = require("node:fs");

const [warmUp, measured] = process.argv.slice(2, 4).map(Number);
const sessions = new Map();

/**
 * As a service does: it parses a request, keeps a bounded record of it, and answers.
 * @param {number} i
 */
function handle(i) {
  const request = JSON.parse(`{"id":${i},"user":"user-${i % 997}","items":[1,2,3,4,5,6,7,8]}`);
  const prices = request.items.map((/** @type {number} */ item) => ({ item, price: item * 1.5 }));
  sessions.set(i % 5000, { user: request.user, prices });
  return JSON.stringify({ id: request.id, prices }).length;
}

const step =
  process.argv[4] === "node" ? handle : require("../tests/tfjs/programs/workloads").iteration;

/** @param {number} seconds */
function secondsPerStep(seconds) {
  const [end, before] = [performance.now() + 1000 * seconds, process.cpuUsage()];
  let steps = 0;
  while (performance.now() < end) for (let i = 0; i < 100; i++) step(steps++);
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1e6 / steps;
}

secondsPerStep(warmUp);
fs.writeSync(1, "start\n");
fs.writeSync(1, `end ${secondsPerStep(measured)}\n`);
setTimeout(() => {}, 1000); // while the watcher's CPU time is read
