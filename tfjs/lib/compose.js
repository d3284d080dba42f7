// Watching, rehearsing and curing each take a binding and give one, so a mode is a stack of them.
"use strict";

const { functionsOf } = require("./binding");
const { Counter } = require("./counter");
const { cured } = require("./cure");
const { renumbered, takingJumps } = require("./rehearse");
const { watched } = require("./watch");

/** @typedef {import("./binding").Binding} Binding */

/**
 * @param {Binding} addon
 * @param {import("./settings").Mode} mode
 * @param {import("./shared-state").SharedState} state
 * @returns {Binding}
 */
function compose(addon, mode, state) {
  const counter = new Counter();
  let binding = functionsOf(addon);
  if (mode.rehearse && mode.cure) {
    // Beneath the rehearsed counter the native one runs on, and it too wraps in the end.
    const nativeCounter = new Counter();
    binding = cured(watched(binding, nativeCounter), nativeCounter);
  }
  if (mode.rehearse) binding = renumbered(binding, counter, state.occupancy);
  binding = watched(binding, counter, state);
  if (mode.cure) binding = cured(binding, counter);
  if (mode.rehearse) binding = takingJumps(binding, counter, state);
  return binding;
}

module.exports = { compose };
