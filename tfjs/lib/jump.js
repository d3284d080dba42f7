"use strict";

const { MAX_ID, MIN_ID } = require("./counter");
const { Problem } = require("./problem");

const LAP = 2 ** 32;
const KEYS = ["next_id", "ids_left", "seconds_left"];

/**
 * The ID that the body of a `POST /v1/counter` asks for.
 * @param {unknown} body
 * @param {number} rate Handles a second.
 * @throws {Problem}
 */
function jumpTarget(body, rate) {
  const entries = Object.entries(typeof body === "object" && body !== null ? body : {});
  const unknown = entries.find(([key]) => !KEYS.includes(key));
  const given = entries.filter(([, value]) => value !== null);
  if (unknown || given.length !== 1) {
    const field = unknown ? unknown[0] : "body";
    throw new Problem(422, `${field}: give exactly one of next_id, ids_left or seconds_left`);
  }
  const [[key, value]] = given;
  if (key === "next_id") return integer(key, value, MIN_ID, MAX_ID);
  const idsLeft = key === "ids_left" ? integer(key, value, 0, LAP) : idsIn(value, rate);
  return (MAX_ID + 1 - idsLeft) | 0;
}

/**
 * @param {string} key
 * @param {any} value
 * @param {number} low
 * @param {number} high
 * @returns {number}
 */
function integer(key, value, low, high) {
  if (Number.isInteger(value) && low <= value && value <= high) return value;
  throw new Problem(422, `${key}: must be an integer from ${low} to ${high}`);
}

/**
 * @param {any} seconds
 * @param {number} rate
 */
function idsIn(seconds, rate) {
  if (!Number.isFinite(seconds) || seconds < 0) {
    throw new Problem(422, "seconds_left: must be a number, 0 or more");
  }
  if (rate === 0) {
    throw new Problem(409, "no rate has been measured to convert seconds at; give ids_left");
  }
  const ids = Math.round(seconds * rate);
  if (ids > LAP)
    throw new Problem(422, `seconds_left: must leave from 0 to ${LAP} IDs, not ${ids}`);
  return ids;
}

module.exports = { jumpTarget };
