// The page's copy of the service's history, topped up a few samples at a time.

import { get } from "./api.js";

export class History {
  samples = [];
  process = null;

  async update() {
    const since = this.samples.at(-1)?.sequence ?? 0;
    let answer = await get(`v1/history?since=${since}`);
    if (answer.process !== this.process && since > 0) {
      // The service has restarted, and `since` means nothing to the new process.
      answer = await get("v1/history");
      this.samples = [];
    }
    this.process = answer.process;
    this.samples = this.samples.concat(answer.samples).slice(-answer.capacity);
  }

  /** The last seconds, and the sample before them, so that a line can start at the edge. */
  last(seconds) {
    const start = this.samples.at(-1).time - seconds;
    return this.samples.slice(
      Math.max(
        0,
        this.samples.findLastIndex(({ time }) => time <= start),
      ),
    );
  }
}
