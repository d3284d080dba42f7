// The census of native memory. It walks every tensor on the trainer's thread, so it is rationed.

import { get } from "./api.js";
import { showProblem } from "./commands.js";
import { byId, html, setText } from "./dom.js";
import { bytes, whole } from "./format.js";
import { counted } from "./numbers.js";

const MIN_REST_MS = 5000;
const REST_MS_PER_TENSOR = 0.01;
const RANGES_SHOWN = 4; // scattered IDs would push the sites, which explain them, out of sight

let busy = false;
let due = 0;
let seen = { run: null, counts: null };

/** At once after a reset, a failure or a restart. Otherwise only if something changed. */
export function showForensics({ status, history, events, faults }) {
  byId("host-total").hidden = !status.host_bytes;
  setText("host-bytes", bytes(status.host_bytes));
  const turningPoint = events.findLast(({ kind }) => kind === "reset" || kind === "failure");
  const run = `${history.process} ${turningPoint?.sequence}`;
  const counts = [
    status.logical,
    status.native,
    status.live,
    faults.map(({ fired }) => fired),
  ].join();
  if (busy || (run === seen.run && (counts === seen.counts || performance.now() < due))) return;
  seen = { run, counts };
  takeCensus().catch(() => (seen.counts = null)); // tried again after the rest
}

async function takeCensus() {
  let tensors = 0;
  busy = true;
  try {
    const census = await get("v1/handles");
    tensors = census.table.entries;
    show(census);
  } finally {
    busy = false;
    due = performance.now() + Math.max(MIN_REST_MS, REST_MS_PER_TENSOR * tensors);
  }
}

function show(census) {
  setText("census-step", `at step ${whole(census.step)}`);
  setText("census-total", total(census));
  const { ranges, sites, ages, orphans } = census;
  const tables = [
    tallies("IDs", ranges.slice(0, RANGES_SHOWN), span, rest(ranges, census.ranges_omitted)),
    tallies("Made by", sites, ({ site, op }) => `${site}: ${op}`, census.sites_omitted),
    tallies("Age in steps", ages, age),
  ];
  if (orphans.entries) {
    const rows = orphans.newest.map(({ site, op, id, step }) =>
      row("td", [`${site}: ${op}`, whole(id), whole(step)], true),
    );
    tables.unshift(html("table", {}, row("th", ["Newest orphans", "ID", "Step"]), ...rows));
  }
  byId("census").replaceChildren(...tables);
}

function total({ table, orphans, functions }) {
  const unowned = table.unowned_entries;
  return [
    `${counted(table.entries, "tensor")} ${table.entries === 1 ? "holds" : "hold"} ${bytes(table.bytes)}.`,
    unowned ? `No dispose can reach ${counted(unowned, "unowned tensor")}.` : "Each has an owner.",
    orphans.entries &&
      `Orphans outside the table: ${whole(orphans.entries)} (${bytes(orphans.bytes)}).`,
    functions.instances &&
      `Function instances: ${whole(functions.instances)} (${bytes(functions.bytes)}),` +
        ` with ${whole(functions.released)} released yet kept.`,
  ]
    .filter(Boolean)
    .join(" ");
}

const span = (range) => `${range.first_hex} to ${range.last_hex}`;

/** The ranges that are not shown, added to those that the service left out. */
function rest(ranges, omitted) {
  const add = (sum, range) => ({
    rows: sum.rows + 1,
    entries: sum.entries + range.entries,
    unowned_entries: sum.unowned_entries + range.unowned_entries,
    bytes: sum.bytes + range.bytes,
  });
  return ranges.slice(RANGES_SHOWN).reduce(add, omitted);
}

function age({ from_steps, under_steps }) {
  return `${whole(from_steps)} ${under_steps === null ? "or more" : `to ${whole(under_steps - 1)}`}`;
}

function tallies(heading, items, nameOf, omitted) {
  const line = (name, { entries, unowned_entries: unowned, bytes: size }) =>
    row("td", [name, whole(entries), whole(unowned), bytes(size)], unowned > 0);
  const rows = items.map((item) => line(nameOf(item), item));
  if (omitted?.rows) rows.push(line(`${whole(omitted.rows)} more`, omitted));
  return html("table", {}, row("th", [heading, "Tensors", "Unowned", "Size"]), ...rows);
}

function row(tag, cells, isSuspect = false) {
  return html(
    "tr",
    isSuspect ? { class: "suspect" } : {},
    ...cells.map((cell) => html(tag, {}, cell)),
  );
}

byId("take-census").onclick = () => busy || takeCensus().catch(showProblem);
