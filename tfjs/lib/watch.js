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
  let native = 0;

  /** @param {number} count Of the handles just made. */
  function publish(count) {
    // Asking costs time. It is needed once an ID may be in use, since the table then drops one.
    native = counter.mayHaveRepeated ? binding.getNumOfTensors() : native + count;
    state?.publishCounter(counter);
    state?.publishNative(native);
  }

  /** @param {import("./binding").Output[]} outputs */
  function follow(outputs) {
    for (let i = 0; i < outputs.length; i++) counter.advancePast(outputs[i].id);
    publish(outputs.length);
    return outputs;
  }

  return {
    ...binding,
    createTensor(shape, dtype, values) {
      const id = binding.createTensor(shape, dtype, values);
      counter.advancePast(id);
      publish(1);
      return id;
    },
    executeOp: (op, attributes, ids, count) =>
      follow(binding.executeOp(op, attributes, ids, count)),
    runSavedModel: (model, ids, inputNames, outputNames) =>
      follow(binding.runSavedModel(model, ids, inputNames, outputNames)),
    deleteTensor(id) {
      binding.deleteTensor(id);
      native--;
      state?.publishNative(native);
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
  if (typeof engine?.state?.numTensors !== "number") return;
  const { trackTensor, disposeTensor, reset } = engine;
  if ([trackTensor, disposeTensor, reset].some((method) => typeof method !== "function")) return;

  const publish = () => state.publishLogical(engine.state.numTensors);
  // Three functions, since V8 cannot inline the calls of one that they share.
  engine.trackTensor = (/** @type {unknown} */ tensor, /** @type {unknown} */ backend) => {
    trackTensor.call(engine, tensor, backend);
    publish();
  };
  engine.disposeTensor = (/** @type {unknown} */ tensor) => {
    try {
      disposeTensor.call(engine, tensor);
    } finally {
      publish(); // a failed dispose lowers the count too
    }
  };
  engine.reset = () => {
    reset.call(engine);
    publish();
  };
  publish();
}

module.exports = { watched, watchLogicalCount };
