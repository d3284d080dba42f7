// The memory that the program's thread shares with the server's. The program never waits on it.
//
// It is a sequence lock: the version is odd while several values change, and a reader tries again
// unless it saw the same even version before and after. A single value is just stored.
"use strict";

/**
 * @typedef {import("./counter").Counter} Counter
 * @typedef {{nextId: number, wraps: number, allocated: number, native: number, logical?: number}} Counts
 */

const [NEXT_ID, WRAPS, ALLOCATED, NATIVE, LOGICAL, LOGICAL_KNOWN] = [0, 1, 2, 3, 4, 5];
const NO_JUMP = 2n ** 32n; // outside the range of IDs

class SharedState {
  /** @param {SharedArrayBuffer} [buffer] That of an existing state, to use it in another thread. */
  constructor(buffer) {
    this.buffer = buffer ?? new SharedArrayBuffer(64);
    this.version = new Int32Array(this.buffer, 0, 1);
    this.jump = new BigInt64Array(this.buffer, 8, 1);
    this.values = new Float64Array(this.buffer, 16);
    if (!buffer) this.jump[0] = NO_JUMP;
  }

  /**
   * @param {Readonly<Counter>} counter
   * @param {number} native
   */
  publishAllocation(counter, native) {
    Atomics.add(this.version, 0, 1);
    this.values[NEXT_ID] = counter.next;
    this.values[WRAPS] = counter.wraps;
    this.values[ALLOCATED] = counter.allocated;
    this.values[NATIVE] = native;
    Atomics.add(this.version, 0, 1);
  }

  /** @param {number} native */
  publishNative(native) {
    this.values[NATIVE] = native;
  }

  /** @param {number} logical */
  publishLogical(logical) {
    this.values[LOGICAL] = logical;
    this.values[LOGICAL_KNOWN] = 1;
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
    if (Atomics.load(this.jump, 0) === NO_JUMP) return;
    Atomics.add(this.version, 0, 1);
    this.values[NEXT_ID] = counter.next = Number(Atomics.exchange(this.jump, 0, NO_JUMP));
    Atomics.add(this.version, 0, 1);
  }

  /** @returns {Counts} */
  read() {
    for (;;) {
      const version = Atomics.load(this.version, 0);
      const values = this.values.slice();
      const jump = Atomics.load(this.jump, 0);
      if (version % 2 !== 0 || version !== Atomics.load(this.version, 0)) continue;
      return {
        nextId: jump === NO_JUMP ? values[NEXT_ID] : Number(jump),
        wraps: values[WRAPS],
        allocated: values[ALLOCATED],
        native: values[NATIVE],
        logical: values[LOGICAL_KNOWN] ? values[LOGICAL] : undefined,
      };
    }
  }
}

module.exports = { SharedState };
