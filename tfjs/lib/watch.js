// Publishes each count as it changes, since a training loop may never give the event loop a turn.
"use strict";

/**
 * @typedef {import("./binding").Binding} Binding
 * @typedef {import("./shared-state").SharedState} SharedState
 */

/**
 * The same binding, with `counter` following it.
 * @param {Binding} binding
 * @param {import("./counter").Counter} counter
 * @param {SharedState} [state] Where to publish the counter and the native count.
 * @returns {Binding}
 */
function watched(binding, counter, state) {
  /** @param {import("./binding").Output[]} outputs */
  function follow(outputs) {
    for (let i = 0; i < outputs.length; i++) counter.advancePast(outputs[i].id);
    state?.publishAllocation(counter, binding.getNumOfTensors());
    return outputs;
  }

  return {
    ...binding,
    createTensor(shape, dtype, values) {
      const id = binding.createTensor(shape, dtype, values);
      counter.advancePast(id);
      state?.publishAllocation(counter, binding.getNumOfTensors());
      return id;
    },
    executeOp: (op, attributes, ids, count) =>
      follow(binding.executeOp(op, attributes, ids, count)),
    runSavedModel: (model, ids, inputNames, outputNames) =>
      follow(binding.runSavedModel(model, ids, inputNames, outputNames)),
    deleteTensor(id) {
      binding.deleteTensor(id);
      state?.publishNative(binding.getNumOfTensors());
    },
  };
}

/**
 * Follows `tf.memory().numTensors`, which changes in three methods of TensorFlow.js's engine.
 * With an engine of another shape, the count stays unknown.
 * @param {SharedState} state
 */
function watchLogicalCount(state) {
  const engine = /** @type {any} */ (globalThis)._tfengine;
  const methods = ["trackTensor", "disposeTensor", "reset"];
  if (typeof engine?.state?.numTensors !== "number") return;
  if (methods.some((name) => typeof engine[name] !== "function")) return;

  for (const name of methods) {
    const method = engine[name];
    engine[name] = (/** @type {unknown[]} */ ...parameters) => {
      try {
        return method.apply(engine, parameters);
      } finally {
        state.publishLogical(engine.state.numTensors); // a failed dispose lowers it too
      }
    };
  }
  state.publishLogical(engine.state.numTensors);
}

module.exports = { watched, watchLogicalCount };
