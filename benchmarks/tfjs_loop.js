// For each byte on stdin, runs a batch of a workload and prints the CPU time of all its threads.
"use strict";

const fs = require("node:fs");
const { fitWorkload, iteration } = require("../tests/tfjs/programs/workloads");

async function main() {
  const epoch = fitWorkload();
  const request = Buffer.alloc(1);
  while (fs.readSync(0, request) === 1) {
    const start = process.cpuUsage();
    if (request.toString() === "f") await epoch();
    else for (let i = 0; i < 200; i++) iteration(i);
    const { user, system } = process.cpuUsage(start);
    fs.writeSync(1, `${(user + system) / 1e6}\n`);
  }
}

main();
