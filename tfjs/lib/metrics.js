// The page for Prometheus, under the simulator's names. What is unknown is left out.
"use strict";

const fs = require("node:fs");
const { version } = require("../package.json");

const METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8";
// Worked out once, since an alert takes any change in it for a restart.
const START_TIME_SECONDS = Math.round(Date.now() - process.uptime() * 1000) / 1000;

/** @param {ReturnType<typeof import("./status").statusOf>} status */
function metricsPage(status) {
  const { user, system } = process.cpuUsage();
  const info = `tensorsoak_info{policy="${status.policy}",version="${version}"}`;
  return [
    metric("tensorsoak_logical_tensors", "Tensors that the host believes exist.", status.logical),
    metric("tensorsoak_native_tensors", "Entries in the native handle table.", status.native),
    metric("tensorsoak_next_id", "Where the ID counter stands.", status.next_id),
    metric(
      "tensorsoak_ids_until_wrap",
      "IDs left before the counter turns negative.",
      status.ids_until_wrap,
    ),
    metric("tensorsoak_handles_allocated_total", "Handles allocated.", status.handles_allocated),
    metric(info, "The ID policy and the version.", 1),
    metric("process_start_time_seconds", "Start time, since the Unix epoch.", START_TIME_SECONDS),
    metric("process_cpu_seconds_total", "User and system CPU time.", (user + system) / 1e6),
    metric("process_resident_memory_bytes", "Resident memory.", ifKnown(process.memoryUsage.rss)),
    metric("process_virtual_memory_bytes", "Virtual memory.", ifKnown(virtualBytes)),
    metric("process_open_fds", "Open file descriptors.", ifKnown(openDescriptors)),
    metric("process_max_fds", "The limit on open file descriptors.", ifKnown(maxDescriptors)),
  ].join("");
}

/**
 * @param {string} series A name, with labels if it has any.
 * @param {string} help
 * @param {number | undefined} value
 */
function metric(series, help, value) {
  if (!Number.isFinite(value)) return "";
  const [name] = series.split("{");
  const type = name.endsWith("_total") ? "counter" : "gauge";
  return `# HELP ${name} ${help}\n# TYPE ${name} ${type}\n${series} ${value}\n`;
}

/**
 * Only Linux has /proc, and a process that is out of descriptors cannot read it.
 * @param {() => number} read
 */
function ifKnown(read) {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function virtualBytes() {
  return 1024 * numberInProc("status", /^VmSize:\s+(\d+)/m);
}

function openDescriptors() {
  return fs.readdirSync("/proc/self/fd").length - 1; // the listing takes one
}

function maxDescriptors() {
  return numberInProc("limits", /^Max open files\s+(\d+)/m);
}

/**
 * @param {string} file
 * @param {RegExp} pattern
 */
function numberInProc(file, pattern) {
  return Number(pattern.exec(fs.readFileSync(`/proc/self/${file}`, "latin1"))?.[1]);
}

module.exports = { METRICS_TYPE, metricsPage };
