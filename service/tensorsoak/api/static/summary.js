// Says in words what the gauges show, and which step of the tour comes next.

import { byId, setText } from "./dom.js";
import { whole } from "./format.js";
import { counted } from "./numbers.js";

const IMMINENT_SECONDS = 30;
const STATE_TONES = { running: "good", paused: "warn", failed: "bad" };

export function showSummary({ status, banner }) {
  setText("state", status.state);
  byId("state").dataset.tone = STATE_TONES[status.state];
  const pace = `${counted(status.handles_per_second, "ID")} a second`;
  setText("facts", `policy ${status.policy} · step ${whole(status.step)} · ${pace}`);
  document.title = `${status.policy}, ${status.state} · tensorsoak`;

  showBanner(banner);
  const next = nextStep(status);
  for (const button of byId("tour").children)
    button.classList.toggle("suggested", button.id === next);
}

export function showBanner({ tone, headline, explanation }) {
  byId("summary").dataset.tone = tone;
  setText("headline", headline);
  setText("explanation", explanation);
}

function nextStep(status) {
  if (status.failure || status.policy !== "legacy") return "tour-reset";
  if (status.next_id < 0) return "tour-patch";
  return isImminent(status) ? null : "tour-jump";
}

function isImminent({ seconds_until_wrap: seconds }) {
  return seconds !== null && seconds < IMMINENT_SECONDS;
}
