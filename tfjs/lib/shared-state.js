// The memory that the program's thread shares with the server's.
//
// The program writes at every handle, so it takes no lock and makes only plain stores. For that,
// each value must make sense alone: the counter is kept as its lead over the allocation total,
// which only a jump changes.
"use strict";

const { Occupancy, OCCUPANCY_BYTES } = require("./occupancy");

/**
 * @typedef {import("./counter").Counter} Counter
 * @typedef {{nextId: number, wraps: number, allocated: number, native: number, logical?: number}} Counts
 */

const [COUNTER_LEAD, ALLOCATED, WRAPS, NATIVE, LOGICAL] = [0, 1, 2, 3, 4];
const UNKNOWN = Infinity;
const NO_JUMP = 2n ** 32n; // outside the range of IDs

class SharedState {
  /** @param {SharedArrayBuffer} [buffer] That of an existing state, to use it in another thread. */
  constructor(buffer) {
    this.buffer = buffer ?? new SharedArrayBuffer(48 + OCCUPANCY_BYTES);
    this.jump = new BigInt64Array(this.buffer, 0, 1);
    this.values = new Float64Array(this.buffer, 8, 5);
    this.occupancy = new Occupancy(new Int32Array(this.buffer, 48));
    if (!buffer) {
      this.jump[0] = NO_JUMP;
      this.values[LOGICAL] = UNKNOWN;
    }
  }

  /** @param {Readonly<Counter>} counter */
  publishCounter(counter) {
    this.values[COUNTER_LEAD] = (counter.next - counter.allocated) | 0;
    this.values[ALLOCATED] = counter.allocated;
    this.values[WRAPS] = counter.wraps;
  }

  /** @param {number} native */
  publishNative(native) {
    this.values[NATIVE] = native;
  }

  /** @param {number} logical */
  publishLogical(logical) {
    this.values[LOGICAL] = logical;
  }

  /**
   * The next allocation starts from this ID. Readers see it at once, even if the program is idle.
   * @param {number} nextId
   */
  requestJump(nextId) {
    Atomics.store(this.jump, 0, BigInt(nextId));
  }

  /** @param {Counter} counter */
  applyJump(counter) {
    const jump = Atomics.load(this.jump, 0);
    if (jump === NO_JUMP) return;
    counter.next = Number(jump);
    this.publishCounter(counter);
    Atomics.compareExchange(this.jump, 0, jump, NO_JUMP); // a newer request stays
  }

  /**
   * Reads until nothing changes meanwhile, so that the counts are those of one moment.
   * @returns {Counts}
   */
  read() {
    for (;;) {
      const jump = Atomics.load(this.jump, 0);
      const values = this.values.slice();
      if (values.some((value, i) => value !== this.values[i])) continue;
      return {
        nextId: jump === NO_JUMP ? (values[ALLOCATED] + values[COUNTER_LEAD]) | 0 : Number(jump),
        wraps: values[WRAPS],
        allocated: values[ALLOCATED],
        native: values[NATIVE],
        logical: values[LOGICAL] === UNKNOWN ? undefined : values[LOGICAL],
      };
    }
  }
}

module.exports = { SharedState };
