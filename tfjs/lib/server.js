// The server's thread.
"use strict";

const http = require("node:http");
const { workerData } = require("node:worker_threads");
const { checkGuards, readJson } = require("./guards");
const { Idempotency } = require("./idempotency");
const { jumpTarget } = require("./jump");
const { say } = require("./messages");
const { METRICS_TYPE, metricsPage } = require("./metrics");
const { Problem } = require("./problem");
const { sayNotServing } = require("./server-start");
const { SharedState } = require("./shared-state");
const { RateMeter, statusOf } = require("./status");

/** @typedef {{status?: number, type: string, body: string, headers?: object}} Answer */

// Each connection takes a descriptor from the program.
const MAX_CONNECTIONS = 64;
const IDLE_TIMEOUT_MS = 15_000;

/** @type {import("./server-start").ServerData} */
const { mode, listener, buffer, started } = workerData;
const state = new SharedState(buffer);
const meter = new RateMeter(state);
const idempotency = new Idempotency();

function status() {
  return statusOf(mode, state.read(), meter.read());
}

/** @param {object} value */
function json(value) {
  return { type: "application/json", body: JSON.stringify(value) };
}

/** @param {http.IncomingMessage} request */
async function jump(request) {
  if (!mode.rehearse) throw new Problem(404, "a jump needs TENSORSOAK_TFJS=rehearse");
  const body = await readJson(request);
  return idempotency.once(request.headers["idempotency-key"]?.toString(), body, () => {
    const rate = meter.read();
    const target = jumpTarget(body, rate);
    const old = state.read().nextId;
    const warning = mode.cure ? null : state.occupancy.collisionWarning(target, rate);
    state.requestJump(target);
    return json({ old_next_id: old, new_next_id: target, warning });
  });
}

/**
 * @param {http.IncomingMessage} request
 * @returns {Promise<Answer>}
 */
async function route(request) {
  checkGuards(request, listener.token);
  const [path] = (request.url ?? "").split("?");
  const methodAndPath = `${request.method === "HEAD" ? "GET" : request.method} ${path}`;
  switch (methodAndPath) {
    case "GET /metrics":
      return { type: METRICS_TYPE, body: metricsPage(status()) };
    case "GET /v1/status":
      return json(status());
    case "POST /v1/counter":
      return jump(request);
    default:
      throw new Problem(404, `${methodAndPath}: tensorsoak-tfjs has no such route`);
  }
}

const server = http.createServer(async (request, response) => {
  /** @type {Answer} */
  const { status = 200, type, body, headers } = await route(request).catch(Problem.answer);
  const length = Buffer.byteLength(body);
  response.writeHead(status, { ...headers, "Content-Type": type, "Content-Length": length });
  response.end(body);
});
server.maxConnections = MAX_CONNECTIONS;
server.timeout = IDLE_TIMEOUT_MS;

function releaseProgram() {
  Atomics.store(started, 0, 1);
  Atomics.notify(started, 0);
}

server.on("error", (error) => {
  if (server.listening) return; // one failed accept, as when descriptors run out
  sayNotServing(mode, error);
  meter.stop();
  releaseProgram();
});
server.listen({ host: listener.host, port: listener.port, exclusive: true }, () => {
  const { address, family, port } = /** @type {import("node:net").AddressInfo} */ (
    server.address()
  );
  const url = `http://${family === "IPv6" ? `[${address}]` : address}:${port}`;
  const doing = `${mode.cure ? "curing" : "watching"} tfjs-node`;
  say(`${doing}${mode.rehearse ? " in a rehearsal" : ""}; metrics at ${url}/metrics`);
  releaseProgram();
});
