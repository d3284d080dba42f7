// Polls the service, and hands what it says to each part of the page.

import { get, Problem, Unreachable } from "./api.js";
import { commands, noticeReviewer } from "./commands.js";
import { showControls } from "./controls.js";
import { showCounter } from "./counter.js";
import { byId, setText } from "./dom.js";
import { showEvents } from "./events.js";
import { showFaults } from "./faults.js";
import { showForensics } from "./forensics.js";
import { showGauges } from "./gauges.js";
import { History } from "./history.js";
import { showBanner, showSummary } from "./summary.js";

const POLL_MS = 500;

const history = new History();
let view = null;
let wake = () => {};

async function read() {
  const [{ status, banner }, { events }, { faults }] = await Promise.all(
    ["page/present", "v1/events", "v1/faults"].map(get),
  );
  await history.update(); // alone, so that it never overlaps with that of a failed poll
  status.seconds_until_wrap = banner.seconds_until_wrap;
  return { status, events, faults, history, banner };
}

async function poll() {
  const reviewNotice = noticeReviewer();
  try {
    view = await read();
  } catch (error) {
    if (error instanceof Unreachable || error instanceof Problem) return showConnected(false);
    throw error;
  }
  showConnected(true);
  reviewNotice(view);
  showSummary(view);
  showGauges(view);
  showCounter(view.status);
  showControls(view);
  showFaults(view.faults);
  showEvents(view.events);
  showForensics(view);
}

function showConnected(isConnected) {
  byId("offline").hidden = isConnected;
  document.body.classList.toggle("stale", !isConnected);
  if (isConnected) return;
  setText("state", "unreachable");
  byId("state").dataset.tone = "plain";
  const explanation = "The service does not answer, so its state is unknown.";
  showBanner({ tone: "plain", headline: "No connection", explanation });
}

const redraw = () => view && showGauges(view);
byId("span").onchange = byId("to-limit").onchange = redraw;
addEventListener("resize", redraw);
commands.addEventListener("answered", () => wake());
document.addEventListener("visibilitychange", () => wake());

// One poll at a time, so that an old answer never replaces a newer one.
for (;;) {
  const woken = new Promise((resolve) => (wake = resolve));
  if (!document.hidden) await poll().catch(reportError);
  await Promise.race([woken, new Promise((resolve) => setTimeout(resolve, POLL_MS))]);
}
