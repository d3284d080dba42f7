// For each byte on stdin, runs a batch on four-element tensors, and prints its CPU seconds.
"use strict";

const fs = require("node:fs");
const { iteration } = require("../tests/tfjs/programs/workloads");

const WARM_UP_ITERATIONS = 5000;
const BATCH_ITERATIONS = 50;

for (let i = 0; i < WARM_UP_ITERATIONS; i++) iteration(i);
while (fs.readSync(0, Buffer.alloc(1)) === 1) {
  const start = process.cpuUsage();
  for (let i = 0; i < BATCH_ITERATIONS; i++) iteration(i);
  const { user, system } = process.cpuUsage(start);
  fs.writeSync(1, `${(user + system) / 1e6}\n`);
}
