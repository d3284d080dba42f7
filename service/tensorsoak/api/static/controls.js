// The tour's buttons, and the forms. None is rebuilt or disabled, so each keeps the focus.

import { Typed } from "./api.js";
import { send } from "./commands.js";
import { byId, html, setText } from "./dom.js";
import { whole } from "./format.js";

const TOUR_SECONDS = 3;
const POLICIES = {
  legacy: "The bug: frees only IDs from 0 up.",
  workaround: "Frees negative IDs too, but collides back at 0.",
  fixed: "Frees negative IDs, and skips those in use.",
  pool: "Reuses freed IDs, and has no counter.",
  wide: "Counts in 64 bits.",
};
const PATCHABLE = ["legacy", "workaround", "fixed"];

let status = null;

export function showControls(latest) {
  // Follow the service when it changes, and otherwise leave a choice that is not yet applied.
  if (latest.policy !== status?.policy) byId("policy").value = latest.policy;
  status = latest;
  showPolicyChoice();
  setText("pause", status.state === "paused" ? "Resume" : "Pause");
  setText("forward", isForwarding() ? "Cancel" : "Fast-forward");
  byId("forward-report").hidden = !status.fast_forward;
  if (status.fast_forward) {
    const { ids, done, state } = status.fast_forward;
    byId("forward-progress").value = done / ids;
    setText("forward-state", `${state}: ${whole(done)} IDs`);
  }
}

const isForwarding = () => status?.fast_forward?.state === "running";

const canPatchTo = (policy) =>
  status?.state !== "failed" && PATCHABLE.includes(status?.policy) && PATCHABLE.includes(policy);

function showPolicyChoice() {
  const policy = byId("policy").value;
  setText("apply-policy", canPatchTo(policy) ? "Hot-patch" : "Reset to it");
  setText("policy-hint", POLICIES[policy]);
}

/** A narrow ID space may be used up in less than the tour's seconds. */
function tourJump() {
  const bits = status?.policy === "wide" ? 32 : status?.id_bits;
  const rate = status?.rate === "max" ? status.handles_per_second : status?.rate;
  const positiveIds = 2 ** (bits - 1);
  return rate * TOUR_SECONDS > positiveIds / 2
    ? { ids_left: positiveIds / 2 }
    : { seconds_left: TOUR_SECONDS };
}

function onSubmit(id, act) {
  byId(id).onsubmit = (event) => {
    event.preventDefault();
    act();
  };
}

byId("tour-jump").onclick = () => send("POST", "v1/counter", tourJump());
byId("tour-patch").onclick = () => send("PATCH", "v1/trainer", { policy: "fixed" });
byId("tour-reset").onclick = () => send("POST", "v1/reset", { policy: "legacy" });
byId("pause").onclick = () => send("PATCH", "v1/trainer", { paused: status?.state !== "paused" });
byId("reset").onclick = () => send("POST", "v1/reset");

byId("policy").append(...Object.keys(POLICIES).map((name) => html("option", {}, name)));
byId("policy").onchange = showPolicyChoice;
onSubmit("policy-form", () => {
  const policy = byId("policy").value;
  if (canPatchTo(policy)) send("PATCH", "v1/trainer", { policy });
  else send("POST", "v1/reset", { policy });
});
onSubmit("jump-form", () => {
  send("POST", "v1/counter", { [byId("jump-key").value]: new Typed(byId("jump-value").value) });
});
onSubmit("forward-form", () => {
  const path = "v1/counter/fast-forward";
  if (isForwarding()) send("DELETE", path);
  else send("POST", path, { ids: new Typed(byId("forward-ids").value) });
});
