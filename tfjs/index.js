// Load this before tfjs-node. It does nothing until a thread loads tfjs-node's native binding.
"use strict";

const path = require("node:path");
const { isMainThread } = require("node:worker_threads");
const { missingFunctions, withFunctions } = require("./lib/binding");
const { compose } = require("./lib/compose");
const { exitWhenAWorkerRefuses, refuseToStart, say } = require("./lib/messages");
const { startServer } = require("./lib/server-start");
const { readMode, settings } = require("./lib/settings");
const { SharedState } = require("./lib/shared-state");
const { adoptStrayWorkers } = require("./lib/stray-workers");
const { watchLogicalCount } = require("./lib/watch");
const { preloadInWorkers } = require("./lib/workers");

const BINDING_FILE = "tfjs_binding.node";
// A program may load its own copy of this package beside the one that `tensorsoak soak` loads.
const INSTALLED = Symbol.for("tensorsoak-tfjs");

function install() {
  const mode = readMode(settings());
  let serving = false;
  let warned = false;

  /** @param {string} message */
  function warnOnce(message) {
    if (!warned) say(message);
    warned = true;
  }

  /** @param {string} reason */
  function giveUp(reason) {
    if (mode.cure) refuseToStart(`the cure cannot be applied: ${reason}`);
    warnOnce(`not watching: ${reason}`);
  }

  /**
   * @param {{exports: any}} addon
   * @param {string} filename
   */
  function onAddonLoaded(addon, filename) {
    const missing = missingFunctions(addon.exports);
    if (missing.length > 0) {
      if (path.basename(filename) === BINDING_FILE) {
        giveUp(`${filename} is not a binding that it knows, as it lacks ${missing.join(", ")}`);
      }
      return;
    }
    const state = new SharedState();
    addon.exports = withFunctions(addon.exports, compose(addon.exports, mode, state));
    if (serving) {
      warnOnce(`${filename} is a second binding, and the metrics show only the first`);
      return;
    }
    serving = true;
    watchLogicalCount(state);
    if (process.env.TENSORSOAK_WHERE) require("./lib/sites").sampleStacks(mode, state);
    startServer(mode, state);
  }

  const addons = Object.keys(require.cache).filter((filename) => filename.endsWith(".node"));
  const loadedEarlier = addons.some(
    (filename) =>
      (path.basename(filename) === BINDING_FILE && require.cache[filename]?.loaded) ||
      missingFunctions(require.cache[filename]?.exports).length === 0,
  );
  if (loadedEarlier) {
    giveUp("tfjs-node was loaded first; load this package before it, with node --require");
    return;
  }

  const dlopen = process.dlopen;
  process.dlopen = function (addon, filename, ...flags) {
    dlopen.call(this, addon, filename, ...flags);
    onAddonLoaded(/** @type {{exports: any}} */ (addon), filename);
  };

  if (!preloadInWorkers()) {
    if (mode.cure) say("a bundled copy cannot cure worker threads; load it in each of them too");
  } else if (mode.cure && isMainThread) {
    exitWhenAWorkerRefuses();
    adoptStrayWorkers();
  }
}

if (!(INSTALLED in process)) {
  Object.defineProperty(process, INSTALLED, { value: true });
  install();
}
