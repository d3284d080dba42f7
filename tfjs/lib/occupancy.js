// Roughly which rehearsed IDs are in use, for the server's thread, which cannot see the table.
// It is a count for each block of IDs, so it may warn of an ID just behind the counter, but it
// misses none ahead.
"use strict";

const BLOCK_BITS = 16;
const BLOCK_IDS = 2 ** BLOCK_BITS;
const OCCUPANCY_BYTES = 2 ** (32 - BLOCK_BITS) * Int32Array.BYTES_PER_ELEMENT;

// The same horizon as in `tensorsoak serve`.
const HORIZON_SECONDS = 3600;
const MIN_HORIZON_IDS = 10 ** 6;
const MAX_HORIZON_IDS = 2 ** 30;

class Occupancy {
  /** @param {Int32Array} counts Shared, and of OCCUPANCY_BYTES. */
  constructor(counts) {
    this.counts = counts;
  }

  /** @param {number} id */
  add(id) {
    this.counts[id >>> BLOCK_BITS]++;
  }

  /** @param {number} id */
  delete(id) {
    this.counts[id >>> BLOCK_BITS]--;
  }

  /**
   * @param {number} nextId
   * @param {number} rate Handles a second.
   * @returns {string | null}
   */
  collisionWarning(nextId, rate) {
    const horizon = Math.min(Math.max(rate * HORIZON_SECONDS, MIN_HORIZON_IDS), MAX_HORIZON_IDS);
    for (let ahead = -(nextId & (BLOCK_IDS - 1)); ahead < horizon; ahead += BLOCK_IDS) {
      const first = (nextId + ahead) | 0;
      if (this.counts[first >>> BLOCK_BITS] === 0) continue;
      const place = ahead > 0 ? `starts ${ahead} IDs ahead` : "the counter is now in";
      return (
        `Live or leaked tensors hold IDs in the range ${first} to ${first + BLOCK_IDS - 1}, which ` +
        `${place}: tfjs-node may hand one out again, which can break the program.`
      );
    }
    return null;
  }
}

module.exports = { Occupancy, OCCUPANCY_BYTES };
