"""Times `backtest` with twenty usual rules: over the rollover, one pod's week, and a fleet's."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
from numpy.typing import ArrayLike

from benchmarks.harness import conclude
from tensorsoak_judge.model import join_name

RULES = Path(__file__).with_name("backtest_rules.yml")
COMMAND = (sys.executable, "-m", "tensorsoak")
GIB, DAY, INTERVAL, EPOCH = 2**30, 86400, 30, 1_740_009_600


@dataclass(frozen=True)
class BacktestCost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    """Resident, of the whole process tree."""


def pod_series(number: int, days: float) -> Iterator[tuple[str, ArrayLike, ArrayLike]]:
    """A pod that idles at 3 GiB, with a daily swing, a collector's sawtooth and rare bursts."""
    random = np.random.default_rng(number)
    times = np.arange(random.uniform(0, INTERVAL), days * DAY, INTERVAL)
    bursts = np.convolve(random.random(len(times)) < 1 / 2000, np.ones(6), "same")
    held = 3 + 0.3 * np.sin(times / DAY * 2 * np.pi) + 0.2 * (times / 700 % 1) + 1.2 * bursts
    held = np.round(GIB * (held + random.normal(0, 0.02, len(times))))
    pod = {"namespace": "ml", "pod": f"trainer-{number}"}
    container, node = pod | {"container": "trainer"}, {"instance": f"node-{number}:9100"}
    cadvisor = container | {"instance": f"node-{number}:10250", "id": f"/kubepods/{number}"}
    # cAdvisor stamps its samples itself, up to 10 s before the scrape.
    uneven = times - random.uniform(0, 10, len(times))
    for metric in ("working_set_bytes", "usage_bytes", "rss"):
        yield join_name(f"container_memory_{metric}", cadvisor), uneven, held
    for metric, labels, values in (
        ("container_spec_memory_limit_bytes", cadvisor, 8 * GIB),
        ("kube_pod_container_resource_limits", container | {"resource": "memory"}, 8 * GIB),
        ("kube_pod_container_status_restarts_total", container, 0),
        ("kube_pod_status_ready", pod | {"condition": "false"}, 0),
        ("process_resident_memory_bytes", container, held),
        ("process_start_time_seconds", container, EPOCH - DAY),
        ("up", container, 1),
        ("node_memory_MemAvailable_bytes", node, 12 * GIB - held),
        ("node_memory_MemTotal_bytes", node, 16 * GIB),
        ("node_vmstat_oom_kill", node, 0),
    ):
        yield join_name(metric, labels), times, values


def write_history(path: Path, pods: int, days: float) -> Path:
    with path.open("w") as file:
        for name, times, values in (each for pod in range(pods) for each in pod_series(pod, days)):
            samples = np.column_stack(np.broadcast_arrays(values, times)).tolist()
            file.writelines(f"{name} {value:.0f} {EPOCH + at:.3f}\n" for value, at in samples)
        file.write("# EOF\n")
    return path


def run(title: str, flags: Sequence[object], command: Sequence[str] = COMMAND) -> BacktestCost:
    words = [*command, "backtest", "--rules", str(RULES), "--json", *map(str, flags)]
    before, started, peak = os.times(), time.monotonic(), 0
    with tempfile.TemporaryFile("w+") as output:
        with psutil.Popen(words, stdout=output, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                with suppress(psutil.Error):
                    tree = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(each.memory_info().rss for each in tree))
                time.sleep(0.2)
        output.seek(0)
        alerts = json.load(output)["alerts"]
    after = os.times()
    cpu = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    cost = BacktestCost(time.monotonic() - started, cpu, peak)
    outcomes = Counter(alert["outcome"] for alert in alerts)
    suggested = sum(bool(alert.get("suggestion")) for alert in alerts)
    print(
        f"{title}: {cost.seconds:.0f} s, {cpu:.0f} CPU s, {peak / 2**20:.0f} MiB, load"
        f" {os.getloadavg()[0]:.1f}; {dict(outcomes)}, {suggested} suggestions",
        flush=True,
    )
    return cost


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", help="the `tensorsoak` command of an earlier release")
    parser.add_argument("--pods", type=int, default=30, help="in the fleet; 0 leaves it out")
    arguments, checks = parser.parse_args(), {}
    rollover = ["rollover", "--memory-limit", "8GiB"]
    present = run("rollover", rollover)
    if arguments.against:
        earlier = run("rollover, earlier release", rollover, [arguments.against])
        checks["the rollover takes at most 1.5 times as long"] = (
            present.seconds <= 1.5 * earlier.seconds
        )
    with tempfile.TemporaryDirectory() as folder:
        history = write_history(Path(folder) / "history.om", 1, 7)
        week = run("one pod, 7 days", ["--history", history])
        laid = run(
            "rollover over that", ["rollover", "--history", history, "--label", "pod=trainer-0"]
        )
        checks["one pod's week takes under 90 s and 1 GiB"] = all(
            each.seconds < 90 and each.peak_bytes < GIB for each in (week, laid)
        )
        if pods := arguments.pods:
            fleet = run(f"{pods} pods, 7 days", ["--history", write_history(history, pods, 7)])
            checks["a fleet costs no more than its pods would alone"] = (
                fleet.cpu_seconds <= pods * week.cpu_seconds
                and fleet.peak_bytes <= pods * week.peak_bytes
            )
    return conclude(checks)


if __name__ == "__main__":
    sys.exit(not main())
