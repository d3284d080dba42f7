// Evaluates each line of stdin, a JSON string of JavaScript, and prints the outcome as a line.
// It blocks between lines, so its event loop turns only if the code itself waits for something.
"use strict";

const fs = require("node:fs");

Object.assign(
  globalThis,
  { require, tf: require("@tensorflow/tfjs-node") },
  require("./workloads"),
);

function readLine() {
  const byte = Buffer.alloc(1);
  let line = "";
  while (!line.endsWith("\n") && fs.readSync(0, byte) === 1) line += byte.toString();
  return line;
}

async function main() {
  for (let line = readLine(); line; line = readLine()) {
    let outcome;
    try {
      outcome = { value: (await (0, eval)(JSON.parse(line))) ?? null };
    } catch (error) {
      outcome = { error: String(error) };
    }
    fs.writeSync(1, `outcome ${JSON.stringify(outcome)}\n`);
  }
}

main();
