// Node's workloads. __init__.py describes the arguments, input and output.
"use strict";

const { EventEmitter, once } = require("node:events");
const http = require("node:http");
const readline = require("node:readline");

/** @typedef {(requests: number, faultyBytes: number, jobBytes: number) => void} Serve */

const [leaks, seed, cacheEntries, entryBytes, ttlSeconds] = process.argv.slice(3).map(Number);
// Storing to `latest` stops the compiler from removing an allocation.
/** @type {{ leaked: unknown[], job: unknown[], latest?: unknown }} */
const live = { leaked: [], job: [] };
let [randomState, served, owedBytes, leakedBytes, heldBytes] = [seed, 0, 0, 0, 0];

// MINSTD, because Math.random takes no seed.
const random = () => (randomState = (randomState * 48271) % 2147483647) / 2147483647;
const vary = (/** @type {number} */ size) => Math.max(8, Math.floor(size * (0.2 + 1.6 * random())));
const onHeap = (/** @type {number} */ size) => new Array(size >> 3).fill(0.5);
const offHeap = (/** @type {number} */ size) => Buffer.alloc(size, 1);

/** @type {(faultyBytes: number, meanSize: number, make: (size: number) => unknown) => void} */
function maybeLeak(faultyBytes, meanSize, make) {
  for (owedBytes += faultyBytes; owedBytes >= meanSize;) {
    const size = vary(meanSize);
    owedBytes -= size;
    live.latest = make(size);
    if (leaks) live.leaked.push(live.latest);
    if (leaks) leakedBytes += size;
  }
}

/** @type {(jobBytes: number, meanSize: number, make: (size: number) => unknown) => void} */
function holdJob(jobBytes, meanSize, make) {
  if (!jobBytes) [live.job, heldBytes] = [[], 0];
  for (let size; heldBytes < jobBytes; heldBytes += size) {
    size = vary(meanSize);
    live.job.push(make(size));
  }
}

/** @param {number} requests */
function makeGarbage(requests) {
  for (let i = 0; i < requests; i++) {
    live.latest = { id: served, rows: onHeap(vary(12000)), text: JSON.stringify({ requests, i }) };
  }
}

/** @returns {Serve} */
function ttlcache() {
  const cache = new Map();
  return (requests, faultyBytes, jobBytes) => {
    const now = performance.now() / 1000;
    makeGarbage(requests);
    for (let i = 0; i < requests; i++) {
      cache.set(`k${served++}`, { expires: now + ttlSeconds, body: onHeap(vary(entryBytes)) });
    }
    for (const [key, entry] of cache) {
      if (entry.expires > now) break;
      cache.delete(key);
    }
    maybeLeak(faultyBytes, 3000, (size) => ({ body: onHeap(size) }));
    holdJob(jobBytes, 8000, onHeap);
  };
}

/** @returns {Serve} */
function buffers() {
  const recent = new Array(200);
  return (requests, faultyBytes, jobBytes) => {
    for (let i = 0; i < requests / 2; i++) recent[served++ % recent.length] = offHeap(vary(50000));
    // A slice keeps its whole buffer alive.
    maybeLeak(faultyBytes, 32000, (size) => offHeap(size).subarray(0, 16));
    holdJob(jobBytes, 500000, offHeap);
  };
}

/** @returns {Serve} */
function closures() {
  const bus = new EventEmitter().setMaxListeners(0);
  const cache = new Array(cacheEntries);
  const closeOver = (/** @type {number[]} */ context) => () => context.length;
  return (requests, faultyBytes, jobBytes) => {
    makeGarbage(requests);
    for (let i = 0; i < requests; i++) {
      cache[served++ % cacheEntries] = closeOver(onHeap(vary(entryBytes)));
    }
    maybeLeak(faultyBytes, 6000, (size) => {
      const listener = closeOver(onHeap(size));
      bus.on("config", listener);
      if (!leaks) bus.off("config", listener);
    });
    holdJob(jobBytes, 8000, onHeap);
  };
}

/** @returns {Promise<Serve>} */
async function httpServer() {
  const server = http.createServer(({ url = "" }, response) => {
    const [requests, faultyBytes, jobBytes] = url.slice(1).split("/").map(Number);
    makeGarbage(requests);
    for (let i = 0; i < requests; i++) {
      const session = onHeap(vary(16000));
      setTimeout(() => (live.latest = session), 20000 * random());
    }
    maybeLeak(faultyBytes, 5000, (size) => ({ url, body: onHeap(size) }));
    holdJob(jobBytes, 65536, offHeap);
    response.end(offHeap(requests * 2000 + 1));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  const agent = new http.Agent({ keepAlive: true });
  return (...tick) =>
    http
      .get(`http://127.0.0.1:${port}/${tick.join("/")}`, { agent }, (reply) => reply.resume())
      .on("error", console.error);
}

async function main() {
  /** @type {Record<string, () => Serve | Promise<Serve>>} */
  const workloads = { ttlcache, buffers, closures, oomloop: closures, http: httpServer };
  const serve = await workloads[process.argv[2]]();
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [requests, faultyBytes, jobBytes] = line.split(" ").map(Number);
    serve(requests, faultyBytes, jobBytes);
    process.stdout.write(`${leakedBytes}\n`);
  }
  process.exit();
}

main();
