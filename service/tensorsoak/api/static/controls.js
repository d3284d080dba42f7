// The tour's buttons, and the forms. None is rebuilt or disabled, so each keeps the focus.

import { Typed } from "./api.js";
import { commands, send, showNotice } from "./commands.js";
import { byId, html, setText } from "./dom.js";
import { notANumber } from "./notices.js";
import { counted, numberAsJson } from "./numbers.js";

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
let situation = null;
let fastest = 0;

export function showControls({ status: latest, events, history }) {
  // A choice that is not yet applied stays only until the policy, the run or the process changes.
  const reset = events.findLast(({ kind }) => kind === "reset");
  const present = `${latest.policy} ${reset?.sequence} ${history.process}`;
  if (present !== situation) byId("policy").value = latest.policy;
  situation = present;
  fastest = Math.max(latest.rate === status?.rate ? fastest : 0, latest.handles_per_second);
  status = latest;
  showPolicyChoice();
  setText("pause", status.state === "paused" ? "Resume" : "Pause");
  setText("forward", isForwarding() ? "Cancel" : "Fast-forward");
  byId("forward-report").hidden = !status.fast_forward;
  if (status.fast_forward) {
    const { ids, done, state } = status.fast_forward;
    byId("forward-progress").value = done / ids;
    setText("forward-state", `${state}: ${counted(done, "ID")}`);
  }
}

const isForwarding = () => status?.fast_forward?.state === "running";

const canPatchTo = (policy) =>
  status?.state !== "failed" && PATCHABLE.includes(status?.policy) && PATCHABLE.includes(policy);

function showPolicyChoice() {
  const policy = byId("policy").value;
  setText("apply-policy", canPatchTo(policy) ? "Hot-patch" : "Reset to it");
  const pending = policy === status?.policy ? "" : "Not applied yet. ";
  setText("policy-hint", pending + POLICIES[policy]);
}

/** A narrow ID space may be used up in less than the tour's seconds. */
function tourJump() {
  const bits = status?.policy === "wide" ? 32 : status?.id_bits;
  const rate = Math.min(fastest || Infinity, Number(status?.rate) || fastest);
  const ids = Math.min(Math.round(rate * TOUR_SECONDS), 2 ** (bits - 2));
  return ids ? { ids_left: ids } : { seconds_left: TOUR_SECONDS };
}

function sendTyped(path, key, input, idBits) {
  const text = byId(input).value;
  const json = numberAsJson(text, idBits);
  if (json === null) showNotice(notANumber(text));
  else send("POST", path, { [key]: new Typed(json) });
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
commands.addEventListener("answered", () => (situation = null));
onSubmit("policy-form", () => {
  const policy = byId("policy").value;
  if (canPatchTo(policy)) send("PATCH", "v1/trainer", { policy });
  else send("POST", "v1/reset", { policy });
});
onSubmit("jump-form", () => {
  const key = byId("jump-key").value;
  const idBits = status?.policy === "wide" ? 64 : status?.id_bits;
  sendTyped("v1/counter", key, "jump-value", key === "next_id" ? idBits : undefined);
});
onSubmit("forward-form", () => {
  const path = "v1/counter/fast-forward";
  if (isForwarding()) send("DELETE", path);
  else sendTyped(path, "ids", "forward-ids");
});
