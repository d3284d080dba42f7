// The log of events, newest first.

import { byId, html } from "./dom.js";
import { clock, whole } from "./format.js";

const TONES = { wrap: "bad", collision: "bad", failure: "bad", fault: "warn", reset: "good" };

export const toneOf = (kind) => TONES[kind] ?? "plain";

let shown = null;

export function showEvents(events) {
  const newest = JSON.stringify(events.at(-1));
  if (newest === shown) return;
  shown = newest;
  byId("no-events").hidden = events.length > 0;
  byId("events").hidden = events.length === 0;
  byId("events").replaceChildren(...events.toReversed().map(entry));
}

function entry({ time, step, kind, message, count }) {
  const name = count > 1 ? `${kind} × ${whole(count)}` : kind;
  return html(
    "li",
    {},
    html("span", { class: "badge", "data-tone": toneOf(kind) }, name),
    html("span", { class: "soft" }, `${clock(time)} · step ${whole(step)}`),
    html("p", {}, message),
  );
}
