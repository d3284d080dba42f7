"use strict";

const net = require("node:net");
const { getEnvironmentData, setEnvironmentData } = require("node:worker_threads");
const { refuseToStart } = require("./messages");

/**
 * @typedef {{cure: boolean, rehearse: boolean}} Mode
 * @typedef {{host: string, port: number, token: string}} Listener The token is "" if there is none.
 */

const DEFAULT_HOST = "127.0.0.1";
const DEFAULT_PORT = "8731";
const VARIABLES = ["TENSORSOAK_TFJS", "TENSORSOAK_HOST", "TENSORSOAK_PORT", "TENSORSOAK_TOKEN"];
const SETTINGS_KEY = "tensorsoak-tfjs";

/**
 * This thread's variables. One that a worker's env lacks has its parent's value.
 * @returns {NodeJS.ProcessEnv}
 */
function settings() {
  const inherited = /** @type {NodeJS.ProcessEnv | undefined} */ (getEnvironmentData(SETTINGS_KEY));
  return Object.fromEntries(
    VARIABLES.map((name) => [name, process.env[name] ?? inherited?.[name]]),
  );
}

/** Passes them to the workers that this thread starts from now on. */
function shareSettings() {
  setEnvironmentData(SETTINGS_KEY, settings());
}

/**
 * An unknown word may be a misspelt `cure`, so the program does not start with one.
 * @param {NodeJS.ProcessEnv} env
 * @returns {Mode}
 */
function readMode(env) {
  const given = env.TENSORSOAK_TFJS ?? "";
  const words = given
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  if (words.some((word) => word !== "cure" && word !== "rehearse")) {
    refuseToStart(
      `TENSORSOAK_TFJS is ${JSON.stringify(given)}; ` +
        'it takes "cure", "rehearse" or "rehearse,cure", or leave it unset to watch',
    );
  }
  return { cure: words.includes("cure"), rehearse: words.includes("rehearse") };
}

/**
 * @param {NodeJS.ProcessEnv} env
 * @returns {Listener}
 * @throws {Error} If a variable's value cannot be used.
 */
function readListener(env) {
  const host = env.TENSORSOAK_HOST?.trim() || DEFAULT_HOST;
  const port = env.TENSORSOAK_PORT?.trim() || DEFAULT_PORT;
  const token = env.TENSORSOAK_TOKEN?.trim() ?? "";
  if (!/^\d+$/.test(port) || Number(port) > 65535) {
    throw new Error(`TENSORSOAK_PORT must be from 0 to 65535, not ${JSON.stringify(port)}`);
  }
  if (!/^[ -~]*$/.test(token)) {
    throw new Error("TENSORSOAK_TOKEN must be printable ASCII, to fit in an HTTP header");
  }
  if (!token && !isLoopback(host)) {
    throw new Error(
      `${JSON.stringify(host)} needs a token: set TENSORSOAK_TOKEN, or use 127.0.0.1`,
    );
  }
  return { host, port: Number(port), token };
}

/** @param {string} host A name, or an address without brackets. */
function isLoopback(host) {
  const loopback = new net.BlockList();
  loopback.addSubnet("127.0.0.0", 8);
  loopback.addAddress("::1", "ipv6");
  if (!net.isIP(host)) return host.toLowerCase() === "localhost";
  return loopback.check(host, net.isIPv6(host) ? "ipv6" : "ipv4");
}

module.exports = { isLoopback, readListener, readMode, settings, SETTINGS_KEY, shareSettings };
