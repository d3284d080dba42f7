// A POST with an Idempotency-Key is carried out once, by the rules of `tensorsoak serve`.
"use strict";

const { createHash } = require("node:crypto");
const { Problem } = require("./problem");

/** @typedef {import("./server").Answer} Answer */

const MAX_KEYS = 4096;
const KEY_MS = 24 * 3600 * 1000;
const VALID_KEY = /^[ -~]{1,255}$/;

class Idempotency {
  /** @type {Map<string, {fingerprint: string, time: number, answer: Answer}>} Oldest first. */
  answers = new Map();

  /**
   * @param {string | undefined} key
   * @param {unknown} body
   * @param {() => Answer} carryOut It does not yield, so no repeat can arrive meanwhile.
   * @returns {Answer}
   * @throws {Problem}
   */
  once(key, body, carryOut) {
    if (key === undefined) return carryOut();
    if (!VALID_KEY.test(key)) {
      throw new Problem(422, "Idempotency-Key: must be 1 to 255 printable ASCII characters");
    }
    this.forgetOld();
    const fingerprint = fingerprintOf(body);
    const known = this.answers.get(key);
    if (!known) {
      const answer = answerToRemember(carryOut);
      this.answers.set(key, { fingerprint, time: performance.now(), answer });
      return answer;
    }
    if (known.fingerprint !== fingerprint) {
      throw new Problem(422, "Idempotency-Key: this key was used with another body");
    }
    return { ...known.answer, headers: { "Idempotent-Replayed": "true" } };
  }

  forgetOld() {
    for (const [key, { time }] of this.answers) {
      if (this.answers.size <= MAX_KEYS && performance.now() - time < KEY_MS) return;
      this.answers.delete(key);
    }
  }
}

/**
 * Any refusal but a conflict is thrown on, and leaves the key unused.
 * @param {() => Answer} carryOut
 */
function answerToRemember(carryOut) {
  try {
    return carryOut();
  } catch (error) {
    if (error instanceof Problem && error.status === 409) return Problem.answer(error);
    throw error;
  }
}

/** @param {unknown} body */
function fingerprintOf(body) {
  const sorted = JSON.stringify(body, Object.keys(body ?? {}).sort());
  return createHash("sha256").update(sorted).digest("base64");
}

module.exports = { Idempotency };
