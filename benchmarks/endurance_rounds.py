"""Rounds with the runner killed at random and resumed: `python -m benchmarks.endurance_rounds`.

The runner is killed for the first two thirds of the time. In the last third it is left alone, so
that its own memory can be watched over many rounds.
"""

import argparse
import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import psutil

from benchmarks.harness import Service, conclude, serving
from tensorsoak_loadgen.soak.state.journal import ROUNDS_WITH_SAMPLES

SCENARIOS = ("healthy", "rollover", "dropped_tensors", "collision", "model_reload", "cliff")
SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP)
RUNNER_SECONDS = (0.5, 25.0)
KILLED_SHARE = 2 / 3
POLL_SECONDS = 0.25
FLAT_MEGABYTES = 4


@dataclass
class SoakMonitor:
    """What is seen of the folder and the processes, from outside."""

    out: Path
    service: Service
    results: dict[str, bytes] = field(default_factory=dict)
    """Each round's result.json, as it was first seen."""
    torn_summaries: int = 0
    service_bytes: list[int] = field(default_factory=list)
    runner_bytes: list[int] = field(default_factory=list)
    """Of the latest runner."""

    def follow(self, runner: psutil.Popen, seconds: float) -> None:
        deadline, self.runner_bytes = time.monotonic() + seconds, []
        while runner.poll() is None and time.monotonic() < deadline:
            if resident := runner.memory_info().rss:
                self.runner_bytes.append(resident)
            self.service_bytes.append(self.service.resident_bytes())
            self.look()
            time.sleep(POLL_SECONDS)

    def look(self) -> None:
        for path in self.out.glob("rounds/*/result.json"):
            if path.parent.name not in self.results:
                self.results[path.parent.name] = path.read_bytes()
        if (self.out / "result.json").exists():
            try:
                json.loads((self.out / "result.json").read_bytes())
                ElementTree.parse(self.out / "junit.xml")
                self.torn_summaries += "</html>" not in (self.out / "report.html").read_text()
            except (OSError, ValueError, ElementTree.ParseError):
                self.torn_summaries += 1

    def journal(self) -> list[dict[str, object]]:
        path = self.out / "rounds.jsonl"
        return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


def endure(seconds: float, out: Path, dice: random.Random) -> bool:
    kills: Counter[str] = Counter()
    with serving() as service, (out / "runner.log").open("w") as log:
        monitor = SoakMonitor(out / "soak", service)

        def start(repeat_for: float) -> psutil.Popen:
            flags = ["--url", service.url, "--repeat-for", f"{repeat_for:.0f}s", "--resume"]
            soak = [sys.executable, "-m", "tensorsoak", "soak", *SCENARIOS, *flags]
            return psutil.Popen([*soak, "--out", monitor.out], stdout=log, stderr=subprocess.STDOUT)

        end, statuses = time.monotonic() + KILLED_SHARE * seconds, []
        while time.monotonic() < end:
            runner, number = start(seconds), dice.choice(SIGNALS)
            try:
                monitor.follow(runner, dice.uniform(*RUNNER_SECONDS))
            finally:
                runner.send_signal(number)
            statuses.append(runner.wait(60) in (3, -number))
            kills[number.name] += 1
        played = float(str(monitor.journal()[-1]["played_seconds"])) if monitor.journal() else 0
        runner = start(played + (1 - KILLED_SHARE) * seconds)
        try:
            monitor.follow(runner, seconds + 300)
        finally:
            if (status := runner.poll()) is None:
                runner.kill()
        monitor.look()
    attempts = len(list(monitor.out.glob("rounds/*/interrupted/*")))
    went_on = (out / "runner.log").read_text().count("going on after a gap")
    print(
        f"{kills.total()} kills {dict(kills)}; {went_on} attempts went on, {attempts} started again"
    )
    exits = {
        "every runner that was stopped said so, or died of the signal": all(statuses),
        f"the last runner exits with {status}": status == 0,
    }
    return conclude(exits | _checks_of_rounds(monitor) | _checks_of_memory(monitor))


def _checks_of_rounds(monitor: SoakMonitor) -> dict[str, bool]:
    journal, folders = monitor.journal(), sorted(monitor.out.glob("rounds/*"))
    summary = json.loads((monitor.out / "result.json").read_bytes())
    now = {f.name: path.read_bytes() for f in folders if (path := f / "result.json").exists()}
    results = [json.loads(text) for text in now.values()]
    due = [(n + 1, SCENARIOS[n % len(SCENARIOS)]) for n in range(len(monitor.results))]
    wrong = [f"{r['round']['number']}: {r['reason']}" for r in results if r["outcome"] != "passed"]
    sampled = [(f / "samples.csv").exists() for f in folders[-ROUNDS_WITH_SAMPLES:]]
    megabytes = sum(path.stat().st_blocks for path in monitor.out.rglob("*")) * 512 / 1e6
    return {
        f"the {len(due)} rounds are in turn, with none missing or twice": bool(due)
        and [(r["round"]["number"], r["scenario"]) for r in results] == due,
        "no result.json was lost or rewritten": now == monitor.results,
        "the journal and the summary agree with the folders": journal
        == [result["round"] for result in results]
        and summary["rounds"] == len(due),
        f"every round passed {wrong[:3]}": not wrong,
        f"the latest rounds have their samples, and the folder takes {megabytes:.1f} MB": all(
            sampled
        ),
        "the summary was whole at every look": not monitor.torn_summaries,
    }


def _checks_of_memory(monitor: SoakMonitor) -> dict[str, bool]:
    """The service leaks on purpose in most rounds, so it is its troughs that must not rise."""
    checks = {}
    for name, resident, level in (
        ("the service's troughs", monitor.service_bytes, 0.02),
        ("the last runner's memory", monitor.runner_bytes, 0.5),
    ):
        _, early, late = (np.quantile(part, level) / 1e6 for part in np.array_split(resident, 3))
        claim = f"{name}: {early:.1f} MB in the second third, and {late:.1f} MB in the last"
        checks[claim] = bool(late - early < FLAT_MEGABYTES)
    return checks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the kills")
    given = parser.parse_args()
    # Under nohup the runners would inherit that it is ignored. A handler is not inherited.
    signal.signal(signal.SIGHUP, lambda *_: None)
    out = Path(tempfile.mkdtemp(prefix="tensorsoak-rounds-"))
    print(f"seed {given.seed}; the files and the log are in {out}", flush=True)
    sys.exit(0 if endure(60 * given.minutes, out, random.Random(given.seed)) else 1)


if __name__ == "__main__":
    main()
