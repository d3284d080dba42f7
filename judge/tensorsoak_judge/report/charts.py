"""A chart of any series, as the data that report.js draws."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC
from typing import Any

import numpy as np

from tensorsoak_judge.model.recording import Floats, Role, Series, Unit
from tensorsoak_judge.report.clock import Clock
from tensorsoak_judge.support.printing import printable
from tensorsoak_judge.support.units import size_scale

Annotation = tuple[float, str]
"""A time on the series' clock, and what happened then."""

MAX_POINTS = 2000
MAX_LINES = 8
"""As many as report.css has colours."""
# The counts coincide in a healthy run, so each must show through the ones drawn over it.
_STROKES = {Role.LOGICAL: (4, "solid"), Role.NATIVE: (2.5, "solid"), Role.LIVE: (2.5, "dash")}
_TIME_UNITS = ((4 * 86400, 86400, "d"), (3 * 3600, 3600, "h"), (600, 60, "min"), (0, 1, "s"))


@dataclass(frozen=True)
class Chart:
    title: str
    lines: Sequence[Series]
    """Of one unit, and at most MAX_LINES."""
    clock: Clock
    target: str = ""
    events: Sequence[Annotation] = ()
    """What went wrong. Each is labelled on the chart."""
    actions: Sequence[Annotation] = ()
    """What was done. Each is numbered on the chart, and listed below it."""
    onsets: Mapping[str, float] = field(default_factory=dict)
    """By the name of a line that leaks."""
    overlaid: bool = False
    """The lines are runs that may coincide, so each is thinner than the one under it."""
    since: float = 0.0
    """Where its axis starts."""
    measured: Sequence[tuple[float, float]] = ()
    """If only these stretches were, they are shaded."""

    def drawing(self) -> dict[str, Any]:
        end = max([self.clock.end, *(time for time, _ in (*self.events, *self.actions))])
        axis = _TimeAxis.suiting(self.clock, end)
        margin = 0.01 * (end - self.since) or 1
        largest = max(float(np.abs(series.values).max()) for series in self.lines)
        units = {Unit.BYTES: size_scale(largest), Unit.PERCENT: (1, "%")}
        scale, unit = units.get(self.lines[0].unit, (1, ""))

        def marks(given: Sequence[Annotation]) -> list[dict[str, Any]]:
            return [{"x": axis.at(time), "label": printable(label)} for time, label in given]

        return {
            "unit": unit,
            "time": vars(axis) | {"range": [axis.at(self.since), axis.at(end + margin)]},
            # From zero, noise looks as small as it is; but so does a leak on a high base.
            "fromZero": not self.onsets,
            "lines": [self._line(index, axis, scale) for index in range(len(self.lines))],
            "events": marks(self.events),
            "actions": marks(self.actions),
            "measured": [list(map(axis.at, stretch)) for stretch in self.measured],
        }

    def _line(self, index: int, axis: "_TimeAxis", scale: float) -> dict[str, Any]:
        series = self.lines[index]
        times, values = downsample(series.times, series.values)
        x: list[float | None] = [axis.at(time) for time in times.tolist()]
        y: list[float | None] = [float(f"{value:.10g}") for value in values / scale]
        if len(times) > 2:
            # A line across an outage would show samples that were never taken.
            longest = max(10 * np.median(np.diff(series.times)), np.ptp(times) / 50)
            for gap in np.flatnonzero(np.diff(times) > longest)[::-1]:
                x.insert(gap + 1, None)
                y.insert(gap + 1, None)
        width, dash = _STROKES.get(series.role, (1.75, "solid"))
        if self.overlaid:
            width, dash = 1.5 * (len(self.lines) - index), "solid"
        metrics = [without_labels(line.name) for line in self.lines]
        short = metrics[index] if len({*metrics}) == len(metrics) else series.name
        line = {"name": printable(short), "width": width, "dash": dash, "x": x, "y": y}
        if (onset := self.onsets.get(series.name)) is not None:
            level = float(np.interp(onset, series.times, series.values))
            line["onset"] = [axis.at(onset), level / scale]
        return line


@dataclass(frozen=True)
class _TimeAxis:
    kind: str
    """`date`, `row` or `elapsed`."""
    unit: str
    origin: float = 0.0
    seconds: float = 1.0

    @classmethod
    def suiting(cls, clock: Clock, end: float) -> "_TimeAxis":
        if clock.by_row:
            return cls("row", "row", origin=1)
        _, seconds, unit = next(choice for choice in _TIME_UNITS if end >= choice[0])
        if clock.started_at and seconds > 1:
            # The source's own wall clock, whatever zone the reader is in.
            return cls("date", clock.zone, clock.started_at.replace(tzinfo=UTC).timestamp())
        return cls("elapsed", unit, seconds=seconds)

    def at(self, time: float) -> float:
        return round(self.origin + time / self.seconds, 6)


def without_labels(name: str) -> str:
    """Only a name in Prometheus's form has labels. Braces in any other are part of it."""
    return re.sub(r"^([\w:]+)\{.*\}$", r"\1", name)


def downsample(times: Floats, values: Floats, points: int = MAX_POINTS) -> tuple[Floats, Floats]:
    """Keeps the ends, and the least and the greatest of each stretch: the floor and the spikes."""
    if len(times) <= points:
        return times, values
    kept = {0, len(times) - 1}
    for rows in np.array_split(np.arange(len(times)), points // 2 - 1):
        kept |= {int(rows[values[rows].argmin()]), int(rows[values[rows].argmax()])}
    return times[sorted(kept)], values[sorted(kept)]
