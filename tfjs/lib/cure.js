// The cure has two parts.
//
// tfjs-node frees a handle only if its ID is not negative, so it is shown every ID as unsigned.
// They need no translation on the way back, because Node-API keeps an integer's low 32 bits.
//
// The native table ignores an insert under an ID that is in use, and the new tensor is then taken
// for the old one. So such an ID is spent on a throwaway scalar first. That scalar is outside the
// table and can never be freed, which is the cure's one lasting cost.
"use strict";

const { IdTable } = require("./id-table");

/**
 * @typedef {import("./binding").Binding} Binding
 * @typedef {import("./binding").Output} Output
 */

const TF_INT32 = 3; // from TensorFlow's C API; tfjs-node does not copy this dtype to a GPU
const ZERO = new Int32Array(1);

/**
 * @param {Binding} binding
 * @param {Readonly<import("./counter").Counter>} counter Follows `binding`.
 * @returns {Binding}
 */
function cured(binding, counter) {
  const inUse = new IdTable(); // signed, as the native table has them

  /** @param {number} id */
  function discard(id) {
    if (!inUse.has(id)) binding.deleteTensor(id);
  }

  /** @param {number} count */
  function nextIdsAreFree(count) {
    for (let i = 0; i < count; i++) {
      if (inUse.has((counter.next + i) | 0)) return false;
    }
    return true;
  }

  /**
   * @param {number} count How many IDs in a row `call` takes.
   * @param {() => Output[]} call
   * @returns {Output[]}
   */
  function allocate(count, call) {
    while (!nextIdsAreFree(count)) discard(binding.createTensor([], TF_INT32, ZERO));
    const outputs = call();
    // The counter can move unseen: a failed copy to a GPU takes an ID, and a debugger can set it.
    if (outputs.some(({ id }) => inUse.has(id))) {
      for (const { id } of outputs) discard(id);
      return allocate(count, call);
    }
    for (const output of outputs) {
      inUse.add(output.id);
      output.id >>>= 0;
    }
    return outputs;
  }

  return {
    ...binding,
    createTensor: (shape, dtype, values) =>
      allocate(1, () => [{ id: binding.createTensor(shape, dtype, values) }])[0].id,
    executeOp: (op, attributes, ids, count) =>
      allocate(count, () => binding.executeOp(op, attributes, ids, count)),
    runSavedModel: (model, ids, inputNames, outputNames) =>
      allocate(outputNames.split(",").length, () =>
        binding.runSavedModel(model, ids, inputNames, outputNames),
      ),
    deleteTensor(id) {
      binding.deleteTensor(id);
      inUse.delete(id | 0);
    },
  };
}

module.exports = { cured };
