// Where the counter stands, on a track laid out in the order that it travels.

import { byId, setText } from "./dom.js";
import { duration, whole } from "./format.js";

export function showCounter(status) {
  const hasCounter = status.next_id !== null;
  byId("space").hidden = !hasCounter;
  byId("no-counter").hidden = hasCounter;
  setText("next-id", hasCounter ? whole(status.next_id) : "none");
  setText("ids-left", hasCounter ? whole(status.ids_until_wrap) : "–");
  setText("time-left", timeLeft(status));
  if (!hasCounter) return;

  const track = status.policy === "wide" ? wideTrack(status) : wrappingTrack(status);
  byId("marker").style.left = `${100 * track.position}%`;
  setText("first-half", track.halves[0]);
  setText("second-half", track.halves[1]);
  byId("first-half").dataset.tone = "good";
  byId("second-half").dataset.tone = status.policy === "legacy" ? "bad" : "good";
  setText("scale-middle", track.middle);
  setText("scale-end", track.end);
}

function timeLeft({ seconds_until_wrap: seconds, state }) {
  if (seconds === null || state === "failed") return "–";
  return duration(seconds) + (state === "paused" ? ", once resumed" : "");
}

function wrappingTrack({ next_id, id_bits, policy }) {
  return {
    position: Number(BigInt.asUintN(id_bits, next_id)) / 2 ** id_bits,
    halves: ["positive: freed", policy === "legacy" ? "negative: never freed" : "negative: freed"],
    middle: `wraps after ${whole(2 ** (id_bits - 1) - 1)}`,
    end: "back to 0",
  };
}

/** On a linear scale a 64-bit counter would never be seen to leave 0. */
function wideTrack({ next_id }) {
  const bits = Math.log2(Math.max(1, Number(next_id)));
  return {
    position: bits <= 31 ? bits / 62 : 0.5 + (bits - 31) / 64,
    halves: ["fits in 32 bits", "needs 64 bits"],
    middle: "2³¹ (logarithmic scale)",
    end: "2⁶³",
  };
}
