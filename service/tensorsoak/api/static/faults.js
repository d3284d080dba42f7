// One row a fault. A row is built once and then updated, so that it keeps the focus.

import { send } from "./commands.js";
import { byId, html, setText } from "./dom.js";
import { duration, whole } from "./format.js";

const updaters = new Map();

export function showFaults(faults) {
  for (const fault of faults) {
    if (!updaters.has(fault.name)) updaters.set(fault.name, addRow(fault));
    updaters.get(fault.name)(fault);
  }
}

/** Returns the function that updates the row. */
function addRow({ name, description, accepts }) {
  const options = accepts.variant.enum.map((variant) => html("option", {}, variant));
  const variant = html("select", { "aria-label": `Variant of ${name}` }, ...options);
  const button = html("button", {});
  const fired = html("span", { class: "fired" });
  const row = html(
    "li",
    {},
    html("div", { class: "row" }, html("code", {}, name), variant, button),
    html("p", { class: "soft" }, description, " ", fired),
  );
  byId("faults").append(row);

  const path = `v1/faults/${encodeURIComponent(name)}`;
  let armedAs = null;
  let armedWith = {};
  // With another variant chosen, an armed fault is armed afresh as that one, at the same pace.
  const disarms = () => armedAs === variant.value;
  const label = () => {
    setText(button, disarms() ? "Disarm" : "Arm");
    button.setAttribute("aria-label", `${button.textContent} ${name}`);
  };
  variant.onchange = label;
  button.onclick = () =>
    disarms() ? send("DELETE", path) : send("PUT", path, { ...armedWith, variant: variant.value });

  return (fault) => {
    const latest = fault.armed ? fault.parameters.variant : null;
    if (latest && latest !== armedAs) variant.value = latest;
    armedAs = latest;
    armedWith = fault.armed ? fault.parameters : {};
    row.classList.toggle("armed", fault.armed);
    const expiry = fault.expires_in_seconds ? ` for ${duration(fault.expires_in_seconds)}` : "";
    const state = fault.armed ? `Armed as ${armedAs}${expiry}. ` : "";
    setText(fired, fault.armed || fault.fired ? `${state}Fired: ${whole(fault.fired)}` : "");
    label();
  };
}
