// Loaded into each thread of a judged command's Node processes. It starts V8's sampling heap
// profiler, which sampler.js reads from a thread of its own, even if the program never yields.
"use strict";

const path = require("node:path");
const v8 = require("node:v8");
const { isMainThread, Worker } = require("node:worker_threads");

const SAMPLING_INTERVAL_BYTES = 16384;
// The profiler sees an inlined function as its caller, so only the smallest may be inlined.
const LARGEST_INLINED_BYTECODE = 27;
const LONGEST_EXIT_DELAY_MS = 1000;
const READ = Symbol.for("tensorsoak.where");
const READ_TENSORS = Symbol.for("tensorsoak-tfjs.tensors");

function install() {
  const session = new (require("node:inspector").Session)();
  session.connect();
  session.post("HeapProfiler.startSampling", { samplingInterval: SAMPLING_INTERVAL_BYTES });

  function read() {
    const heap = v8.getHeapStatistics();
    return JSON.stringify({
      used: heap.used_heap_size,
      resident: heap.total_physical_size,
      committed: heap.total_heap_size,
      buffers: process.memoryUsage().arrayBuffers,
      tfjs: /** @type {any} */ (process)[READ_TENSORS]?.(),
    });
  }
  // The profiler stops if its session is collected.
  Object.defineProperty(process, READ, { value: Object.assign(read, { session }) });
  if (!isMainThread) return;

  v8.setFlagsFromString(`--max-inlined-bytecode-size=${LARGEST_INLINED_BYTECODE}`);
  if (parseInt(process.versions.v8) >= 12) {
    v8.setFlagsFromString(`--max-maglev-inlined-bytecode-size=${LARGEST_INLINED_BYTECODE}`);
  }

  // Node complains if it exits during a snapshot, so the exit takes the lock that each one holds.
  const lock = new Int32Array(new SharedArrayBuffer(4));
  process.once("exit", () => {
    if (Atomics.add(lock, 0, 1)) Atomics.wait(lock, 0, 2, LONGEST_EXIT_DELAY_MS);
  });
  const sampler = new Worker(path.join(__dirname, "sampler.js"), {
    workerData: { address: process.env.TENSORSOAK_WHERE, interval: SAMPLING_INTERVAL_BYTES, lock },
    // The program's flags and NODE_OPTIONS would load its own preloads again.
    execArgv: [],
    env: {},
    stdout: true,
    stderr: true,
    resourceLimits: { maxYoungGenerationSizeMb: 1 },
  });
  sampler.on("error", () => {}); // the judge notes that the snapshots have stopped
  sampler.unref();
}

if (process.env.TENSORSOAK_WHERE && process.features.inspector && !(READ in process)) install();
