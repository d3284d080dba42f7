// A jump breaks the program, so requests pass the same checks as in `tensorsoak serve`.
"use strict";

const { createHash, timingSafeEqual } = require("node:crypto");
const { Problem } = require("./problem");
const { isLoopback } = require("./settings");

/** @typedef {import("node:http").IncomingMessage} Request */

const MAX_BODY_BYTES = 64 * 1024;
const BODY_TIMEOUT_SECONDS = 10;
const READ_METHODS = ["GET", "HEAD", "OPTIONS"];

/**
 * @param {Request} request
 * @param {string} token
 * @throws {Problem}
 */
function checkGuards({ method = "", headers: { host, origin, authorization = "" } }, token) {
  // A web page can point its own name at 127.0.0.1, and then only Host gives it away.
  if (!token && host !== undefined && !isLoopback(hostName(host))) {
    throw new Problem(403, "without TENSORSOAK_TOKEN, only a loopback Host is served");
  }
  if (READ_METHODS.includes(method)) return;
  const ownOrigins = host ? [`http://${host}`.toLowerCase(), `https://${host}`.toLowerCase()] : [];
  if (origin !== undefined && !ownOrigins.includes(origin.toLowerCase())) {
    throw new Problem(403, "writes from another origin are refused");
  }
  if (token && !bears(authorization, token)) {
    const detail = "a write needs the header 'Authorization: Bearer <TENSORSOAK_TOKEN>'";
    throw new Problem(401, detail, { "WWW-Authenticate": "Bearer" });
  }
}

/** @param {string} host A Host header. */
function hostName(host) {
  return host.replace(/:\d*$/, "").replace(/^\[(.*)\]$/, "$1");
}

/**
 * @param {string} authorization
 * @param {string} token
 */
function bears(authorization, token) {
  const given = /^bearer +(.*)$/i.exec(authorization)?.[1] ?? "";
  const digest = (/** @type {string} */ text) => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(given), digest(token));
}

/**
 * Every body is JSON, whatever `curl -d` calls it. The Origin check stops forged forms.
 * @param {Request} request
 * @returns {Promise<unknown>}
 */
async function readJson(request) {
  const text = new TextDecoder().decode(await readBody(request));
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Problem(422, `body: not valid JSON: ${/** @type {Error} */ (error).message}`);
  }
}

/**
 * @param {Request} request
 * @returns {Promise<Buffer>}
 */
function readBody(request) {
  return new Promise((resolve, reject) => {
    /** @type {Buffer[]} */
    const chunks = [];
    let size = 0;
    const timer = setTimeout(() => {
      const detail = `the body did not arrive within ${BODY_TIMEOUT_SECONDS} s`;
      reject(new Problem(408, detail, { Connection: "close" }));
    }, BODY_TIMEOUT_SECONDS * 1000);
    request.on("close", () => clearTimeout(timer));
    request.on("data", (chunk) => {
      size += chunk.length;
      if (size <= MAX_BODY_BYTES) chunks.push(chunk);
      else reject(new Problem(413, `a body may have at most ${MAX_BODY_BYTES} bytes`));
    });
    request.on("end", () => resolve(Buffer.concat(chunks)));
  });
}

module.exports = { checkGuards, readJson };
