// The counts, memory and return: their present values, and their charts.

import { binaryStep, decimalStep, drawChart } from "./chart.js";
import { byId, setText } from "./dom.js";
import { bytes, short, whole } from "./format.js";

const PERFECT_RETURN = 500;
const AXIS_STEP_SECONDS = 30;

/** What counts toward the limit. */
export const held = (figures) => figures.native_bytes + figures.host_bytes;

export function showGauges({ status, history, events }) {
  for (const count of ["logical", "native", "live"]) setText(count, whole(status[count]));
  setText("held", bytes(held(status)));
  setText("resident", bytes(history.samples.at(-1).resident_bytes));
  setText("limit", bytes(status.memory_limit_bytes));
  setText("return", whole(status.mean_return));

  // A young service has little history, so the axis grows with it.
  const age = history.samples.at(-1).time - history.samples[0].time;
  const grown = AXIS_STEP_SECONDS * (1 + Math.floor(age / AXIS_STEP_SECONDS));
  const seconds = Math.min(Number(byId("span").value), Math.max(grown, AXIS_STEP_SECONDS));
  const shared = { samples: history.last(seconds), seconds, events };
  drawChart(byId("counts-chart"), {
    ...shared,
    lines: { live: (s) => s.live, native: (s) => s.native, logical: (s) => s.logical },
    reach: 2 * status.logical || 1, // a healthy run then lies across the middle
    step: decimalStep,
    label: short,
    named: true,
  });
  const limit = byId("to-limit").checked ? { limit: () => status.memory_limit_bytes } : {};
  drawChart(byId("memory-chart"), {
    ...shared,
    lines: { ...limit, resident: (s) => s.resident_bytes, held },
    reach: 1,
    step: binaryStep,
    label: bytes,
  });
  drawChart(byId("return-chart"), {
    ...shared,
    lines: { return: (s) => s.mean_return },
    reach: PERFECT_RETURN,
    step: () => PERFECT_RETURN / 2,
    label: whole,
  });
}
