"use strict";

const { MAX_ID } = require("./counter");

const RATE_WINDOW_MS = 2000;
const RATE_SAMPLE_MS = 250;

/** Handles a second, over the last two seconds. */
class RateMeter {
  /** @param {import("./shared-state").SharedState} state */
  constructor(state) {
    this.state = state;
    this.samples = [this.sample()];
    this.timer = setInterval(() => {
      this.samples = [...this.samples.slice(-RATE_WINDOW_MS / RATE_SAMPLE_MS), this.sample()];
    }, RATE_SAMPLE_MS);
  }

  sample() {
    return { seconds: performance.now() / 1000, allocated: this.state.read().allocated };
  }

  read() {
    const [then, now] = [this.samples[0], this.sample()];
    return (now.allocated - then.allocated) / (now.seconds - then.seconds);
  }

  stop() {
    clearInterval(this.timer);
  }
}

/**
 * The body of `GET /v1/status`, under the simulator's names. JSON leaves out what is undefined.
 * @param {import("./settings").Mode} mode
 * @param {import("./shared-state").Counts} counts
 * @param {number} rate
 */
function statusOf(mode, counts, rate) {
  const idsUntilWrap = MAX_ID - counts.nextId + 1;
  return {
    policy: mode.cure ? "fixed" : "legacy",
    next_id: counts.nextId,
    ids_until_wrap: idsUntilWrap,
    seconds_until_wrap: rate > 0 ? idsUntilWrap / rate : undefined,
    wraps: counts.wraps,
    id_bits: 32,
    logical: counts.logical,
    native: counts.native,
    handles_allocated: counts.allocated,
    handles_per_second: rate,
    rate,
  };
}

module.exports = { RateMeter, statusOf };
