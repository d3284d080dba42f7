// A small, correct trainer to try tensorsoak on: node train.js [SECONDS]
// It fits a sine on frozen random features, and without SECONDS it runs until it is stopped.
"use strict";

const { setTimeout: sleep } = require("node:timers/promises");
// tfjs-node 4.22.0 calls this function, which Node 23 removed.
/** @type {any} */ (require("node:util")).isNullOrUndefined ??= (/** @type {unknown} */ value) =>
  value === null || value === undefined;
const tf = require("@tensorflow/tfjs-node");

// About 20,000 handles a second, the pace of the service in the incident.
const STEPS_PER_SECOND = 1000;
const REPORT_STEPS = 5000;
const [BATCH, FEATURES] = [8, 16];
const LEARNING_RATE = 0.02;

// The first tensor that a kernel uses gets ID 0, and this one keeps it for the whole run.
const projection = tf.randomNormal([1, FEATURES], 0, 1, "float32", 1);
projection.square().dispose();
const weights = tf.variable(tf.zeros([FEATURES, 1]));

/** One step of gradient descent. Returns the loss. */
function step() {
  return tf.tidy(() => {
    const x = tf.randomUniform([BATCH, 1], -3, 3);
    const features = tf.tanh(tf.matMul(x, projection));
    const error = tf.sub(tf.matMul(features, weights), tf.sin(x));
    const gradient = tf.div(tf.matMul(tf.transpose(features), error), BATCH);
    weights.assign(tf.sub(weights, tf.mul(gradient, LEARNING_RATE)));
    return tf.mean(tf.square(error)).dataSync()[0];
  });
}

/** @param {number} seconds */
async function train(seconds) {
  const start = performance.now();
  let due = start;
  for (let steps = 1; performance.now() - start < seconds * 1000; steps++) {
    const loss = step();
    if (steps % REPORT_STEPS === 0) console.log(`step ${steps}: loss ${loss.toFixed(5)}`);
    // After a delay it makes up for a tenth of a second at most, so its pace stays even.
    due = Math.max(due + 1000 / STEPS_PER_SECOND, performance.now() - 100);
    if (due > performance.now()) await sleep(due - performance.now());
  }
}

const seconds = Number(process.argv[2] ?? Infinity);
if (seconds > 0) {
  train(seconds);
} else {
  console.error("usage: node train.js [SECONDS]");
  process.exitCode = 2;
}
