"""Recordings of real processes, which README.md describes. Choose no constant on them."""

import csv
import lzma
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from tensorsoak_judge.model import DEFAULT_MIN_BYTES, Role, Series, Unit
from tensorsoak_judge.verdict import SeriesReader, Verdict

FOLDER = Path(__file__).parent / "recordings"


@dataclass(frozen=True)
class Recorded:
    name: str
    series: Series
    leaks: bool
    is_plain: bool
    """Model-labelled from the plot: the leak is visible, or the healthy curve has settled."""


GROUPS: dict[str, Callable[[Recorded], bool]] = {
    "Visible leaks": lambda one: one.leaks and one.is_plain,
    "Leaks that the curve hides or leaves in doubt": lambda one: one.leaks and not one.is_plain,
    "All leaks": lambda one: one.leaks,
    "Healthy and settled": lambda one: not one.leaks and one.is_plain,
    "All healthy": lambda one: not one.leaks,
}


def read_processes(folder: Path = FOLDER) -> list[Recorded]:
    with (folder / "labels.csv").open() as file:
        labels = {row["name"]: row for row in csv.DictReader(file)}
    recorded = []
    with lzma.open(folder / "samples.csv.xz", "rt") as file:
        for name, rows in groupby(csv.DictReader(file), key=lambda row: row["name"]):
            times, values = np.array([(row["seconds"], row["bytes"]) for row in rows], float).T
            label = labels[name]
            series = Series(
                label["series"],
                times,
                values,
                Role.MEMORY,
                Unit.BYTES,
                is_collected="heap" in label["series"],
            )
            recorded.append(
                Recorded(name, series, label["leaks"] == "yes", label["plain"] == "yes")
            )
    return recorded


def quick_verdict(series: Series) -> Verdict:
    """Without the search for a detectable rate, which is slow and can only add doubt."""
    return SeriesReader(series, DEFAULT_MIN_BYTES).read().verdict


def is_reversed_by_resampling(series: Series) -> bool:
    times, values = series.times, series.values
    rounded, first = np.unique(times.round(), return_index=True)
    forms = [(times[::2], values[::2]), (times[1::2], values[1::2]), (rounded, values[first])]
    whole = quick_verdict(series)
    others = (quick_verdict(replace(series, times=at, values=kept)) for at, kept in forms)
    return any({whole, other} == {Verdict.LEAK, Verdict.CLEAN} for other in others)
