// Only a debugger can set the native counter. So a rehearsal numbers the real handles from a
// counter of its own, by the native table's rules, and tfjs-node's own code does the rest.
"use strict";

const { IdTable } = require("./id-table");

/**
 * @typedef {import("./binding").Binding} Binding
 * @typedef {import("./counter").Counter} Counter
 */

/**
 * A binding whose IDs start at `counter.next`. The caller advances the counter.
 * @param {Binding} binding
 * @param {Readonly<Counter>} counter
 * @param {import("./occupancy").Occupancy} occupancy
 * @returns {Binding}
 */
function renumbered(binding, counter, occupancy) {
  const nativeIds = new IdTable();
  let orphans = 0;

  /**
   * As in the native table, an ID in use keeps its old handle, and the new one is orphaned.
   * @param {number} id
   * @param {number} nativeId
   */
  function insert(id, nativeId) {
    if (nativeIds.has(id)) {
      orphans++;
    } else {
      nativeIds.add(id, nativeId);
      occupancy.add(id);
    }
    return id;
  }

  /** @param {import("./binding").Output[]} outputs */
  function insertAll(outputs) {
    outputs.forEach((output, i) => (output.id = insert((counter.next + i) | 0, output.id)));
    return outputs;
  }

  /**
   * @param {number} id
   * @param {string} complaint The binding's own words for an unknown ID in this call.
   */
  function find(id, complaint) {
    const nativeId = nativeIds.get(id | 0);
    if (nativeId === undefined) throw new Error(`${complaint} (tensor_id: ${id | 0})`);
    return nativeId;
  }

  return {
    createTensor: (shape, dtype, values) =>
      insert(counter.next, binding.createTensor(shape, dtype, values)),
    executeOp(op, attributes, ids, count) {
      const inputs = ids.map((id) => find(id, "Input Tensor ID not referenced"));
      return insertAll(binding.executeOp(op, attributes, inputs, count));
    },
    runSavedModel(model, ids, inputNames, outputNames) {
      const inputs = ids.map((id) => find(id, "Input Tensor ID not found"));
      return insertAll(binding.runSavedModel(model, inputs, inputNames, outputNames));
    },
    tensorDataSync: (id) =>
      binding.tensorDataSync(find(id, "Get data called on a Tensor not referenced")),
    deleteTensor(id) {
      binding.deleteTensor(find(id, "Delete called on a Tensor not referenced"));
      nativeIds.delete(id | 0);
      occupancy.delete(id);
    },
    getNumOfTensors: () => binding.getNumOfTensors() - orphans,
  };
}

/**
 * Applies a requested jump before an allocation, so never between the cure's check and its call.
 * @param {Binding} binding
 * @param {Counter} counter
 * @param {import("./shared-state").SharedState} state
 * @returns {Binding}
 */
function takingJumps(binding, counter, state) {
  /**
   * @template {unknown[]} Parameters, Result
   * @param {(...parameters: Parameters) => Result} allocate
   * @returns {(...parameters: Parameters) => Result}
   */
  function afterJump(allocate) {
    return (...parameters) => {
      state.applyJump(counter);
      return allocate(...parameters);
    };
  }

  return {
    ...binding,
    createTensor: afterJump(binding.createTensor),
    executeOp: afterJump(binding.executeOp),
    runSavedModel: afterJump(binding.runSavedModel),
  };
}

module.exports = { renumbered, takingJumps };
