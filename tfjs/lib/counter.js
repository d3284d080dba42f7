"use strict";

const MIN_ID = -(2 ** 31);
const MAX_ID = 2 ** 31 - 1;

/** Follows a binding's ID counter, which no call reveals: it is the last ID handed out, plus 1. */
class Counter {
  next = 0;
  wraps = 0;
  allocated = 0;
  /** False until the counter wraps or is moved. */
  mayHaveRepeated = false;

  /** @param {number} id */
  advancePast(id) {
    if (id !== this.allocated) this.mayHaveRepeated = true;
    this.next = (id + 1) | 0;
    this.allocated++;
    if (id === MAX_ID) this.wraps++;
  }
}

module.exports = { Counter, MAX_ID, MIN_ID };
