// What the tests have a program do. Each is correct, and leaks nothing before a wrap.
"use strict";

const { createHash } = require("node:crypto");
const tf = require("@tensorflow/tfjs-node");
const { writeSavedModel } = require("./saved-model");

/** Read from tfjs-node itself, and not from the package. */
function counts() {
  const backend = /** @type {any} */ (tf.backend());
  return { logical: tf.memory().numTensors, native: backend.getNumOfTFTensors() };
}

/**
 * One iteration of the incident's program, which takes seven handles.
 * @param {number} i
 */
function iteration(i) {
  return tf.tidy(() => {
    const x = tf.tensor([1, 2, 3, 4]);
    return tf.sum(tf.sub(tf.square(tf.add(x, i)), x)).dataSync()[0];
  });
}

/**
 * A tensor that has a native handle, as none does until a kernel uses it.
 * @param {tf.TensorLike} values
 */
function uploaded(values) {
  const tensor = tf.tensor(values);
  tf.tile(tensor, [1]).dispose();
  return tensor;
}

/**
 * A digest of the tensors' exact bytes.
 * @param {tf.Tensor[]} tensors
 */
function digest(tensors) {
  const hash = createHash("sha256");
  for (const tensor of tensors) {
    const values = tensor.dataSync();
    hash.update(tensor.dtype === "string" ? JSON.stringify(values) : values);
  }
  return hash.digest("hex");
}

/**
 * Returns a step that takes IDs in every way that there is, and reads every long-lived tensor.
 * @param {string} folder For the SavedModel.
 */
async function mixedWorkload(folder) {
  writeSavedModel(folder);
  const model = await tf.node.loadSavedModel(folder);
  // The gaps between their IDs are of every size up to 6, so several outputs fit only in some.
  const weights = [0, 1, 2, 3, 4, 5].map((gap) => {
    const weight = uploaded([gap, gap + 0.1, 7 - gap, 0.3]);
    for (let i = 0; i < gap; i++) tf.neg(weight).dispose();
    return weight;
  });
  const words = uploaded(["short", "too long to be stored inside the string's own cell"]);
  const total = tf.variable(tf.zeros([4]));

  return (/** @type {number} */ i) =>
    tf.tidy(() => {
      const x = tf.add(weights[i % weights.length], i);
      const parts = tf.split(x, 4);
      const outputs = /** @type {tf.Tensor[]} */ (model.predict([x, weights[0]]));
      const { values, indices } = tf.topk(outputs[2], 2);
      const text = tf.string.staticRegexReplace(words, "o", String(i));
      total.assign(tf.add(tf.mul(total, 0.9), outputs[1]));
      return digest([...parts, ...outputs, values, indices, text, total, words, ...weights]);
    });
}

/** Returns a function that fits a small model for one more epoch, and digests its weights. */
function fitWorkload() {
  const layer = (/** @type {number} */ units, /** @type {object} */ options) =>
    tf.layers.dense({
      units,
      kernelInitializer: tf.initializers.heNormal({ seed: 1 }),
      ...options,
    });
  const model = tf.sequential({
    layers: [layer(8, { inputShape: [3], activation: "tanh" }), layer(1, {})],
  });
  model.compile({ optimizer: "adam", loss: "meanSquaredError" });
  const x = tf.randomNormal([64, 3], 0, 1, "float32", 2);
  const y = tf.tidy(() => tf.sum(tf.sin(x), 1, true));
  return async () => {
    await model.fit(x, y, { batchSize: 8, shuffle: false, verbose: 0 });
    return digest(model.getWeights());
  };
}

module.exports = { counts, fitWorkload, iteration, mixedWorkload, uploaded };
