"""Puts samples on the regular grid of times that promtool's input series need.

Evaluations fall on even slots, and a scrape goes to the odd slot between the two that surround it.
So each evaluation sees the samples that it would on a server, and none is on the edge of a range.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tensorsoak_judge.model import Floats
from tensorsoak_loadgen.backtest.incident import TimeSeries, is_stale

Integers = NDArray[np.int64]
# Each empty slot costs promtool time and memory, so the coarsest grid that fits is used.
_SUBDIVISIONS = (1, 5, 15, 75)
_TOLERANCE = 1 / 15
"""Of the scrape interval."""


@dataclass(frozen=True)
class InputSeries:
    series: TimeSeries
    lag: float = 0
    """Its samples are fed in this much later."""
    on_evaluations: bool = False
    """It is written by the reader's own group, at the very times of the evaluations."""

    def slots(self, times: Floats, zero: float, spacing: int) -> Integers:
        """`spacing` is in milliseconds."""
        exact = np.round((times + self.lag - zero) * 1000) / spacing
        slots = np.round(exact) if self.on_evaluations else 2 * np.ceil(exact / 2) - 1
        return slots.astype(np.int64)

    def notation(self, zero: float, spacing: int, end: float) -> str:
        """Its samples from `zero` to `end`. Empty if it has none there."""
        times, values = self.series.samples
        inside = slice(*times.searchsorted([zero - self.lag, end - self.lag]))
        slots, values = self.slots(times[inside], zero, spacing), values[inside]
        stale = is_stale(values)
        kept = (slots > 0) & (np.diff(slots, append=slots[-1:] + 1) > 0)
        kept &= ~(stale & np.append(True, stale[:-1]))
        if not (kept & ~stale).any():
            return ""
        blanks = np.diff(slots[kept], prepend=-1) - 1
        columns = zip(blanks.tolist(), values[kept].tolist(), stale[kept].tolist(), strict=True)
        return " ".join(
            f"{f'_x{count} ' if count > 1 else '_ ' * count}{'stale' if ends else _number(value)}"
            for count, value, ends in columns
        )


def grid_spacing(
    inputs: Sequence[InputSeries], zero: float, scrape: float, every: float, keep_phase: bool
) -> int:
    """In milliseconds. It keeps the time between samples, and with `keep_phase` their times."""
    half = max(1, math.gcd(round(scrape * 1000), round(every * 1000)) // 2)
    for parts in _SUBDIVISIONS:
        spacing = next(each for each in range(max(1, half // parts), 0, -1) if half % each == 0)
        if all(_fits(one, zero, spacing, scrape * _TOLERANCE, keep_phase) for one in inputs):
            break
    return spacing


def _fits(one: InputSeries, zero: float, spacing: int, tolerance: float, keep_phase: bool) -> bool:
    times, values = one.series.samples
    live = ~is_stale(values)
    slots = one.slots(times[live], zero, spacing)
    errors: Floats = slots * spacing / 1000 - (times[live] + one.lag - zero)
    errors = errors if keep_phase else np.diff(errors)
    return bool(np.all(np.abs(errors) <= tolerance) and np.all(np.diff(slots) > 0))


def _number(value: float) -> str:
    """promtool reads no plus sign in an exponent."""
    return repr(value).removesuffix(".0").replace("e+", "e")
