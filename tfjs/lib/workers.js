// Has every new worker thread load the package first. Node passes on only a --require or
// NODE_OPTIONS, and not even those to a worker that is given its own execArgv or env.
"use strict";

const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const path = require("node:path");
const workerThreads = require("node:worker_threads");
const { shareSettings } = require("./settings");

const PRELOAD = path.join(__dirname, "worker-preload.js");
const PRELOAD_FLAG = `--require=${PRELOAD}`;

/** The workers that load the package by themselves, or have no need of it. */
const reached = new WeakSet();

/** Returns false if the package's files are gone, as they are from a bundle. */
function preloadInWorkers() {
  if (!fs.existsSync(PRELOAD)) return false;
  workerThreads.Worker = new Proxy(workerThreads.Worker, {
    construct(Worker, [filename, options], subclass) {
      /** @param {string[]} flags */
      function start(flags) {
        const execArgv = [PRELOAD_FLAG, ...flags.filter((flag) => flag !== PRELOAD_FLAG)];
        const preloading = Object.create(options ?? null, { execArgv: { value: execArgv } });
        return Reflect.construct(Worker, [filename, preloading], subclass);
      }
      if (options?.execArgv && !Array.isArray(options.execArgv)) {
        return Reflect.construct(Worker, [filename, options], subclass); // for Node's own error
      }
      shareSettings();
      const worker = options?.execArgv
        ? start(options.execArgv)
        : inheriting(process.execArgv, start);
      reached.add(worker);
      return worker;
    },
  });
  syncBuiltinESMExports();
  return true;
}

/**
 * Starts a worker with those of its parent's flags that a worker accepts. The others, such as
 * --max-old-space-size, hold for the whole process anyway. Only Node's error says which they are.
 * @param {string[]} flags
 * @param {(flags: string[]) => import("node:worker_threads").Worker} start
 * @returns {import("node:worker_threads").Worker}
 */
function inheriting(flags, start) {
  try {
    return start(flags);
  } catch (/** @type {any} */ error) {
    if (error?.code !== "ERR_WORKER_INVALID_EXEC_ARGV") throw error;
    let refused = false;
    const accepted = flags.filter((word) => {
      // A word with no dash is the value of the flag before it.
      if (word.startsWith("-")) refused = `${error.message},`.includes(` ${word},`);
      return !refused;
    });
    if (accepted.length === flags.length) throw error;
    return inheriting(accepted, start);
  }
}

module.exports = { PRELOAD, preloadInWorkers, reached };
