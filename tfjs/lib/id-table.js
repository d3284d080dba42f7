// A map of signed 32-bit integers, by linear probing, that makes no garbage.
//
// Under steady inserts and deletes, a built-in Map or Set keeps replacing its storage. That adds
// tens of megabytes between two full collections, which an alert takes for a leak.
"use strict";

const GOLDEN_RATIO = 0x9e3779b1; // as a fraction of 2^32; it spreads consecutive IDs evenly

class IdTable {
  /** @param {number} bits It starts with 2^bits slots. */
  constructor(bits = 6) {
    this.bits = bits;
    this.size = 0;
    this.used = new Uint8Array(2 ** bits);
    this.ids = new Int32Array(2 ** bits);
    this.values = new Int32Array(2 ** bits);
  }

  /** @param {number} id */
  has(id) {
    return this.used[this.slotOf(id)] === 1;
  }

  /** @param {number} id */
  get(id) {
    const slot = this.slotOf(id);
    return this.used[slot] ? this.values[slot] : undefined;
  }

  /**
   * @param {number} id Not yet in the table.
   * @param {number} value
   */
  add(id, value = 0) {
    if (2 * this.size >= this.used.length) this.grow();
    const slot = this.slotOf(id);
    this.used[slot] = 1;
    this.ids[slot] = id;
    this.values[slot] = value;
    this.size++;
  }

  /** @param {number} id */
  delete(id) {
    const mask = this.used.length - 1;
    let hole = this.slotOf(id);
    if (!this.used[hole]) return;
    // A search stops at a hole, so each later entry that was pushed past it moves back into it.
    for (let slot = (hole + 1) & mask; this.used[slot]; slot = (slot + 1) & mask) {
      if (((slot - this.homeOf(this.ids[slot])) & mask) >= ((slot - hole) & mask)) {
        this.ids[hole] = this.ids[slot];
        this.values[hole] = this.values[slot];
        hole = slot;
      }
    }
    this.used[hole] = 0;
    this.size--;
  }

  /** @param {number} id */
  homeOf(id) {
    return Math.imul(id, GOLDEN_RATIO) >>> (32 - this.bits);
  }

  /**
   * The slot that holds the ID, or else the empty one where it belongs.
   * @param {number} id
   */
  slotOf(id) {
    let slot = this.homeOf(id);
    while (this.used[slot] && this.ids[slot] !== id) slot = (slot + 1) & (this.used.length - 1);
    return slot;
  }

  grow() {
    const larger = new IdTable(this.bits + 1);
    this.used.forEach((used, slot) => used && larger.add(this.ids[slot], this.values[slot]));
    Object.assign(this, larger);
  }
}

module.exports = { IdTable };
