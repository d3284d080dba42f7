"""The verdict's accuracy beside three baselines, and its speed: `python -m benchmarks.verdict`."""

import argparse
import time
import timeit
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.baselines import BASELINES
from benchmarks.processes import FOLDER, GROUPS, is_reversed_by_resampling, read_processes
from benchmarks.series_generator import FAMILIES, generate
from tensorsoak_judge.model import Series
from tensorsoak_judge.verdict import Verdict, find_leak

# The method's constants were chosen on seeds below this.
FIRST_UNSEEN_SEED = 10_000
WORDS = (Verdict.LEAK, Verdict.INCONCLUSIVE, Verdict.CLEAN)
WEEK_AT_15_SECONDS = 7 * 86400 // 15


@dataclass(frozen=True)
class Trial:
    family: str
    leaks: bool
    verdict: Verdict
    baseline_alarms: tuple[bool, ...]
    onset_error: float | None
    """As a share of the run."""
    rate_error: float | None
    """As a share of the true rate."""


def run_trial(family: str, seed: int) -> Trial:
    example = generate(family, seed)
    found = find_leak(example.series)
    onset_error = rate_error = None
    if example.onset is not None and found.onset is not None:
        onset_error = abs(found.onset - example.onset) / float(example.series.times[-1])
    if example.rate_per_second and found.rate_per_second:
        rate_error = abs(found.rate_per_second / example.rate_per_second - 1)
    alarms = tuple(detect(example.series) for detect in BASELINES.values())
    return Trial(family, example.onset is not None, found.verdict, alarms, onset_error, rate_error)


def print_row(cells: Iterable[str]) -> None:
    print("|", " | ".join(cells), "|")


def print_header(title: str, *names: str) -> None:
    print(f"\n{title}\n")
    print_row(names)
    print("|---" * len(names) + "|")


def alarm_rates(trials: Sequence[Trial]) -> list[str]:
    rows = [(*(one.verdict is word for word in WORDS), *one.baseline_alarms) for one in trials]
    return [f"{share:.1%}" for share in np.mean(rows, axis=0)]


def spread(errors: Iterable[float | None]) -> str:
    known = [error for error in errors if error is not None]
    return "{:.1%} / {:.1%}".format(*np.quantile(known, [0.5, 0.9])) if known else ""


def report_accuracy(trials: Sequence[Trial]) -> None:
    groups = {family: [one for one in trials if one.family == family] for family in FAMILIES}
    groups["**all healthy**"] = [one for one in trials if not one.leaks]
    groups["**all leaking**"] = [one for one in trials if one.leaks]
    for title, leaks in (("False alarms", False), ("Leaks found", True)):
        print_header(title, "Family", "Leak", "Inconclusive", "Clean", *BASELINES)
        for name, group in groups.items():
            if group[0].leaks == leaks:
                print_row([name, *alarm_rates(group)])
    print_header("Errors, median / 90th percentile", "Family", "Onset, of the run", "Rate")
    for name, group in groups.items():
        if group[0].leaks:
            onsets, rates = [one.onset_error for one in group], [one.rate_error for one in group]
            print_row([name, spread(onsets), spread(rates)])


def report_processes(folder: Path) -> None:
    recorded = read_processes(folder)
    verdicts = {one.name: find_leak(one.series).verdict for one in recorded}
    print_header(
        "Real processes", "Recordings", "Count", "Leak", "Inconclusive", "Clean", *BASELINES
    )
    for title, belongs in GROUPS.items():
        group = list(filter(belongs, recorded))
        counts = [sum(verdicts[one.name] is word for one in group) for word in WORDS]
        alarms = [sum(detect(one.series) for one in group) for detect in BASELINES.values()]
        print_row([title, *map(str, (len(group), *counts, *alarms))])
    reversed_ = sum(is_reversed_by_resampling(one.series) for one in recorded)
    print(f"\nReversed by every other row, or by rounded times: {reversed_} of {len(recorded)}")


def median_cpu_seconds(series: Series) -> float:
    return float(
        np.median(timeit.repeat(lambda: find_leak(series), timer=time.process_time, number=1))
    )


def report_speed(seed: int) -> None:
    print_header("CPU time, slowest family", "Samples", "Seconds, median of five")
    for samples in (WEEK_AT_15_SECONDS, 10 * WEEK_AT_15_SECONDS):
        times = [median_cpu_seconds(generate(family, seed, samples).series) for family in FAMILIES]
        print_row([f"{samples:,}", f"{max(times):.2f}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=150, help="series in each family")
    parser.add_argument("--first-seed", type=int, default=FIRST_UNSEEN_SEED)
    parser.add_argument("--recordings", type=Path, default=FOLDER, help="a fresh set of them")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    report_processes(arguments.recordings)
    report_accuracy([run_trial(family, seed) for family in FAMILIES for seed in seeds])
    report_speed(arguments.first_seed)


if __name__ == "__main__":
    main()
