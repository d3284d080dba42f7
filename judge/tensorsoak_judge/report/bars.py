"""Rows of bars on one time axis, which need no script to be drawn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tensorsoak_judge.report.charts import Annotation
from tensorsoak_judge.support.units import format_duration

Span = tuple[float, float]

_STEPS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 6 * 3600, 12 * 3600)
_DAY = 86400
_MOST_TICKS = 6
_EDGE = 15


@dataclass(frozen=True)
class BarRow:
    name: str
    spans: Sequence[Span]
    tone: str
    badge: str = ""
    detail: str = ""
    hatched: bool = False
    """The rest of its track is marked too."""


@dataclass(frozen=True)
class Bars:
    title: str
    start: float
    end: float
    rows: Sequence[BarRow]
    fault: Annotation | None = None
    crash: Annotation | None = None
    origin: float = 0.0
    """The ticks count from it."""
    note: str = ""

    def percent(self, time: float) -> float:
        return round(100 * (time - self.start) / (self.end - self.start), 3)

    def placed(self, spans: Sequence[Span]) -> list[Span]:
        """The left edge and the width of those in view, in percent."""
        inside = ((max(a, self.start), min(b, self.end)) for a, b in spans)
        edges = ((self.percent(a), self.percent(b)) for a, b in inside if a <= b)
        return [(left, round(right - left, 3)) for left, right in edges]

    def rules(self) -> list[tuple[str, float, str]]:
        """The kind, place and label of the upright lines in view."""
        marks = (("fault", self.fault), ("crash", self.crash))
        inside = ((kind, m) for kind, m in marks if m and self.start <= m[0] <= self.end)
        rules = [(kind, self.percent(time), label) for kind, (time, label) in inside]
        if len(rules) == 2 and not _EDGE < rules[0][1] <= rules[1][1] < 100 - _EDGE:
            (_, first, early), (_, second, late) = rules
            if second - first < _EDGE:  # at an edge both labels would lie on one side
                return [("fault", first, ""), ("crash", second, f"{early}, {late}")]
        return rules

    def ticks(self) -> list[tuple[float, str]]:
        least = (self.end - self.start) / _MOST_TICKS
        step = next((step for step in _STEPS if step >= least), math.ceil(least / _DAY) * _DAY)
        first, last = ((time - self.origin) / step for time in (self.start, self.end))
        times = [count * step for count in range(math.ceil(first), math.floor(last) + 1)]
        return [
            (self.percent(self.origin + time), self._sign(time) + format_duration(abs(time)))
            for time in times
        ]

    def _sign(self, time: float) -> str:
        return "\N{MINUS SIGN}" if time < 0 else "+" if time and self.origin else ""
