// The functions of tfjs-node's native binding that tensor IDs pass through.
"use strict";

/**
 * @typedef {{id: number}} Output A kernel's result. It also has a shape and a dtype.
 *
 * @typedef {object} Binding
 * @property {(shape: number[], dtype: number, values: unknown) => number} createTensor
 * @property {(id: number) => unknown} deleteTensor
 * @property {(id: number) => unknown} tensorDataSync
 * @property {(op: string, attributes: unknown[], ids: number[], count: number) => Output[]} executeOp
 * @property {(model: number, ids: number[], inputNames: string, outputNames: string) => Output[]} runSavedModel
 * @property {() => number} getNumOfTensors
 */

/** @type {(keyof Binding)[]} */
const FUNCTIONS = [
  "createTensor",
  "deleteTensor",
  "tensorDataSync",
  "executeOp",
  "runSavedModel",
  "getNumOfTensors",
];

/** @param {any} exports What any native addon exports. */
function missingFunctions(exports) {
  return FUNCTIONS.filter((name) => typeof exports?.[name] !== "function");
}

/**
 * Just these functions, as an object that can be spread. The addon's own are not enumerable.
 * @param {Binding} exports
 * @returns {Binding}
 */
function functionsOf(exports) {
  return /** @type {Binding} */ (
    Object.fromEntries(FUNCTIONS.map((name) => [name, exports[name]]))
  );
}

/**
 * A copy of the addon's exports, which are read-only, with these functions in place of its own.
 * @param {object} exports
 * @param {Binding} functions
 */
function withFunctions(exports, functions) {
  const properties = Object.getOwnPropertyDescriptors(exports);
  for (const name of FUNCTIONS) properties[name] = { ...properties[name], value: functions[name] };
  return Object.create(Object.getPrototypeOf(exports), properties);
}

module.exports = { functionsOf, missingFunctions, withFunctions };
