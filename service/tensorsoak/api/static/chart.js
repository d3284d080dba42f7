// A line chart over the last seconds, in SVG. Colours and widths come from charts.css.

import { svg } from "./dom.js";
import { toneOf } from "./events.js";
import { duration } from "./format.js";

const MARGIN = { top: 18, right: 8, bottom: 22, left: 52 };
const LABEL_PIXELS_PER_LETTER = 7;

/** A distance between ticks that gives five intervals at most: 1, 2 or 5 times a power of ten. */
export function decimalStep(highest) {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(highest / 5)));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => 5 * step >= highest);
}

export const binaryStep = (highest) => 2 ** Math.ceil(Math.log2(highest / 5));

/** `lines` maps a CSS class to a function of a sample. The first is drawn at the bottom. */
export function drawChart(element, { samples, seconds, events, lines, reach, step, label, named }) {
  const { width, height } = element.getBoundingClientRect();
  const [left, right] = [MARGIN.left, width - MARGIN.right];
  const [top, bottom] = [MARGIN.top, height - MARGIN.bottom];
  const now = samples.at(-1).time;
  const highest = Math.max(reach, ...Object.values(lines).flatMap((read) => samples.map(read)));
  const tick = step(highest);
  const ticks = Math.ceil(highest / tick);
  const x = (time) => Math.max(left, right - ((now - time) / seconds) * (right - left));
  const y = (value) => bottom - (value / (ticks * tick)) * (bottom - top);

  const grid = Array.from({ length: ticks + 1 }, (_, index) => index * tick).flatMap((value) => [
    svg("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }),
    svg("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, label(value)),
  ]);
  const times = [
    [seconds, "start"],
    [seconds / 2, "middle"],
    [0, "end"],
  ].map(([ago, anchor]) => {
    const place = { x: x(now - ago), y: height - 3, "text-anchor": anchor };
    return svg("text", place, ago ? `${duration(ago)} ago` : "now");
  });
  const series = Object.entries(lines).map(([name, read]) => {
    const points = samples.map((each) => `${x(each.time).toFixed(1)},${y(read(each)).toFixed(1)}`);
    return svg("polyline", { class: `series ${name}`, points: points.join(" ") });
  });
  const shown = events.filter(({ time }) => time > now - seconds && time <= now);
  const marks = shown.map(({ kind, time }) =>
    svg("line", { "data-tone": toneOf(kind), x1: x(time), x2: x(time), y1: top - 4, y2: bottom }),
  );
  element.replaceChildren(
    ...grid,
    ...times,
    ...marks,
    ...series,
    ...(named ? names(shown, x) : []),
  );
}

/** Each name ends at its mark. Where two would overlap, the newer is kept. */
function names(events, x) {
  let freeUntil = Infinity;
  return events.toReversed().flatMap(({ kind, time }) => {
    if (x(time) > freeUntil) return [];
    freeUntil = x(time) - kind.length * LABEL_PIXELS_PER_LETTER - 2;
    const place = { x: x(time) + 2, y: MARGIN.top - 8, "text-anchor": "end" };
    return svg("text", { "data-tone": toneOf(kind), ...place }, kind);
  });
}
