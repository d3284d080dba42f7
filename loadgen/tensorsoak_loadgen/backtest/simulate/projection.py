"""A measured run at true scale: the process from its start to its crash.

The measured samples keep their values and move apart. Between them stand gaps: the time that a
jump skipped, the lead-in, and the endless one after the last sample. In a gap each series goes on
as it did just before.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tensorsoak_judge.model import Floats, split_name
from tensorsoak_judge.sources import RESIDENT
from tensorsoak_judge.support import BadInputError, format_size
from tensorsoak_loadgen.backtest.errors import InconclusiveError
from tensorsoak_loadgen.backtest.incident import OUT_OF_MEMORY
from tensorsoak_loadgen.backtest.simulate import slopes
from tensorsoak_loadgen.backtest.simulate.id_counter import read_counter
from tensorsoak_loadgen.backtest.simulate.measurement import (
    HANDLES,
    IDS_UNTIL_WRAP,
    MEMORY_LIMIT,
    NEXT_ID,
    Measurement,
)

FOREVER = 1e11
_SHORTEST_GAP = 0.05  # the fixed policy passes over the few IDs that are in use
_ROUNDING = 1e-6
_POSITION = "position"
_SCORE = "tensorsoak_episode_return"
_SHORTCUTS = [f'tensorsoak_events_total{{kind="{k}"}}' for k in ("jump", "fast_forward", "reset")]
"""These events only shortened the measured run, so the projected one has none."""


@dataclass(frozen=True)
class Gap:
    start: float
    end: float
    window: slice
    """The samples that it goes on from."""
    skipped_ids: float = 0
    """How many IDs the jump that it stands for skipped."""


class Projection:
    """Its times are seconds since the process started. A control's amounts never grow."""

    def __init__(
        self, measurement: Measurement, memory_limit: int, lead_in: float, is_control: bool
    ) -> None:
        self.memory_limit = memory_limit
        self.names, self.misses = list(measurement.values), measurement.misses
        self._measured = measurement
        self._counter = read_counter(measurement)
        self._values = _without_a_false_failure(measurement, memory_limit)
        if self._counter:
            self._values[_POSITION] = self._counter.positions
        self._work = _work_clock(measurement)
        self.gaps = self._gaps(lead_in)
        self._sample_times = self._work.copy()
        for gap in self.gaps:
            self._sample_times[gap.window.stop :] += gap.end - gap.start
        self.measured_until = float(self._sample_times[-1])
        self._times = np.sort([*self._sample_times, *(gap.end for gap in self.gaps)])
        self._positions = self._knots(_POSITION, math.inf) if self._counter else None
        self.boundaries = [b for each in self._stretches() for b in self._boundaries(*each)]
        """When the counter was seen to wrap, or to come back to 0, with which it was."""
        self.fault = self._first_harm()
        grows_from = math.inf if is_control or self.fault is None else self.fault
        self._series = {name: self._knots(name, grows_from) for name in measurement.values}
        self.healthy_bytes = float(self.held(np.array([self.gaps[0].start]))[0])
        self.crash, self.failure = self._crash()
        if self.fault is None or (self.crash is not None and self.crash < self.fault):
            self.fault = self.crash

    @property
    def policy(self) -> str | None:
        """At the last sample."""
        present = (name for name, values in self._values.items() if values[-1] == 1)
        return next(filter(None, (split_name(name)[1].get("policy") for name in present)), None)

    @property
    def rate(self) -> float | None:
        """Handles a second, while healthy."""
        has_handles = HANDLES in self._values
        return self._slope(HANDLES, self.gaps[0].window, may_grow=False) if has_handles else None

    @property
    def annotations(self) -> list[tuple[float, str]]:
        """The scenario's actions, less those that only saved time."""
        kept = ("arm", "disarm", "patch")
        annotations = self._measured.annotations
        actions = [
            (self._true_time(at), label) for at, label in annotations if label.startswith(kept)
        ]
        return sorted([*actions, *self.boundaries])

    def measured_stretches(self) -> list[tuple[float, float]]:
        last = math.inf if self.crash is None else self.crash
        return [(start, min(end, last)) for start, end in self._stretches() if start < last]

    def growth(self) -> float:
        """Of what the limit bounds, in bytes a second, after the last sample."""
        held = self._held()
        return float((held[-1] - held[-2]) / FOREVER)

    def next_boundary(self) -> tuple[float, str] | None:
        """The first that the counter reaches after the last sample."""
        return min(self._boundaries(self.gaps[-1].start, self.gaps[-1].end), default=None)

    def unmeasured_boundaries(self, end: float) -> set[str]:
        """Those that the counter passes in a gap, before `end`."""
        found = (each for gap in self.gaps for each in self._boundaries(gap.start, gap.end))
        return {kind for time, kind in found if time < end}

    def held(self, times: Floats) -> Floats:
        """What the limit bounds."""
        return np.asarray(sum(self.values(name, times) for name in self._measured.bounded))

    def values(self, name: str, times: Floats) -> Floats:
        """NaN where the series is absent."""
        if name == MEMORY_LIMIT:
            return np.full(len(times), float(self.memory_limit))
        if name in _SHORTCUTS:
            return np.zeros(len(times))
        if name == _SCORE:  # it settles within seconds, which here would be a step at the fault
            return np.full(len(times), self._values[name][-1])
        if name in (NEXT_ID, IDS_UNTIL_WRAP) and self._counter and self._positions is not None:
            ids = self._counter.next_id(np.floor(np.interp(times, self._times, self._positions)))
            return ids if name == NEXT_ID else self._counter.half - ids
        knots, measured = self._series[name], self._values[name]
        if not (slopes.is_counter(name) or slopes.is_amount(name)):
            return knots[np.maximum(self._times.searchsorted(times, "right") - 1, 0)]
        values = np.interp(times, self._times, knots)
        for gap in self.gaps:
            end = self._times.searchsorted(gap.end)
            first, last = knots[end - 1 : end + 1]
            if first == last and slopes.fluctuates(seen := measured[gap.window]):
                # A level gauge keeps its ups and downs, or a rule that they trip would look quiet.
                inside = (times > gap.start) & (times < gap.end)
                clock = self._work[gap.window] - self._work[gap.window][0]
                again = clock.searchsorted((times[inside] - gap.start) % clock[-1], "right") - 1
                values[inside] = first - seen[-1] + seen[again]
        is_whole = np.all(np.nan_to_num(measured) % 1 == 0)
        return np.floor(values) if is_whole else values

    def _gaps(self, lead_in: float) -> list[Gap]:
        measured, last = self._measured, len(self._work) - 1
        if last < 2:
            raise InconclusiveError("the measured run failed as it started")
        after_sample = {last: (FOREVER, 0.0)}
        for i, ids in enumerate(self._counter.skips if self._counter else ()):
            if ids and math.isnan(rate := measured.rates[i + 1]):
                rate = self._slope(HANDLES, self._window(i), may_grow=False)
            if ids and rate and ids / rate > _SHORTEST_GAP:
                after_sample[i] = ids / rate, ids
        first_action = measured.annotations[0][0] if measured.annotations else math.inf
        healthy = min(int(measured.times.searchsorted(first_action)), last - 1)
        if lead_in > self._work[healthy]:
            after_sample.setdefault(healthy, (lead_in - self._work[healthy], 0))
        gaps, added = [], 0.0
        for i, (seconds, ids) in sorted(after_sample.items()):
            start = float(self._work[i]) + added
            gaps.append(Gap(start, start + seconds, self._window(i), ids))
            added += seconds
        return gaps

    def _window(self, last: int) -> slice:
        """The later half of the stretch since the run last changed, by when it has settled."""
        times = self._measured.times
        change = max((time for time in self._measured.changes if time < times[last]), default=0)
        middle = (np.interp(change, times, self._work) + self._work[last]) / 2
        return slice(max(0, min(int(self._work.searchsorted(middle)), last - 1)), last + 1)

    def _slope(self, name: str, window: slice, may_grow: bool) -> float:
        times, values = self._work[window], self._values[name][window]
        if len(times) < 2:
            return 0.0
        if slopes.is_counter(name):
            return slopes.counter_slope(times, values)
        if not (may_grow and slopes.is_amount(name)):
            return 0.0
        own = slopes.growth_slope(name, times, values)
        if name == RESIDENT and name not in self._measured.bounded:
            # A faint leak is lost in resident memory's noise, yet it is resident.
            return max(own, sum(self._slope(each, window, True) for each in self._measured.bounded))
        return own

    def _knots(self, name: str, grows_from: float) -> Floats:
        """Its values at the samples, and at the end of each gap."""
        values, pieces, added, taken = self._values[name], [], 0.0, 0
        for gap in self.gaps:
            last, seconds = gap.window.stop - 1, gap.end - gap.start
            pieces.append(values[taken : last + 1] + added)
            if name == _POSITION and gap.skipped_ids:  # the later samples have them already
                pieces.append(np.array([values[last] + added + gap.skipped_ids]))
            else:
                source = HANDLES if name == _POSITION else name
                added += seconds * self._slope(source, gap.window, gap.start > grows_from)
                pieces.append(np.array([values[last] + added]))
            taken = last + 1
        return np.concatenate(pieces)

    def _true_time(self, measured_time: float) -> float:
        """Of an action, which comes after its sample and after any gap there."""
        sample = int(self._measured.times.searchsorted(measured_time))
        ends = {gap.window.stop - 1: gap.end for gap in self.gaps[:-1]}
        return float(ends.get(sample, self._sample_times[sample]))

    def _boundaries(self, start: float, end: float) -> list[tuple[float, str]]:
        if not self._counter or self._positions is None:
            return []
        inside = (self._times >= start - _ROUNDING) & (self._times <= end + _ROUNDING)
        times, positions = self._times[inside], self._positions[inside]
        found: dict[str, float] = {}
        for span, ids in zip(pairwise(times), pairwise(positions), strict=True):
            for kind, position in self._counter.boundaries_between(*ids).items():
                found.setdefault(kind, float(np.interp(position, ids, span)))
        return [(time, kind) for kind, time in found.items()]

    def _stretches(self) -> list[tuple[float, float]]:
        starts = [0.0, *(gap.end for gap in self.gaps)]
        return list(zip(starts, (gap.start for gap in self.gaps), strict=False))

    def _first_harm(self) -> float | None:
        """The first boundary or armed fault, or else the first action."""
        actions = [(self._true_time(at), label) for at, label in self._measured.annotations]
        harms = [*self.boundaries, *(each for each in actions if each[1].startswith("arm"))]
        return min((time for time, _ in harms or actions), default=None)

    def _held(self) -> Floats:
        return np.asarray(sum(self._series[name] for name in self._measured.bounded))

    def _crash(self) -> tuple[float | None, str | None]:
        held, limit = self._held(), self.memory_limit
        if held[0] >= limit:
            raise BadInputError(
                f"--memory-limit {format_size(limit)} is passed before any fault:"
                f" the healthy process holds {format_size(held[0])}"
            )
        failure = None if _hit_a_lower_limit(self._measured, limit) else self._measured.failure
        if len(over := np.flatnonzero(held >= limit)):
            around = slice(over[0] - 1, over[0] + 1)
            time = float(np.interp(limit, held[around], self._times[around]))
            if not failure or time < self.measured_until:
                return time, OUT_OF_MEMORY
        if self._measured.failure and not failure:
            raise InconclusiveError(
                "the measured run filled its memory too suddenly to show a slope:"
                " give a --memory-limit of 1GiB or less, which needs no projection"
            )
        return (self.measured_until, failure) if failure else (None, None)


def _work_clock(measurement: Measurement) -> Floats:
    """Time counted in handles allocated, so that a busy machine gives the same projection."""
    wall = np.diff(measurement.times)
    if HANDLES in measurement.values:
        worked = np.diff(measurement.values[HANDLES]) / measurement.rates[1:]
        wall = np.where(worked > 0, worked, wall)
    return np.concatenate([[0], np.cumsum(wall)])


def _hit_a_lower_limit(measurement: Measurement, limit: int) -> bool:
    own = measurement.values.get(MEMORY_LIMIT)
    return measurement.failure == OUT_OF_MEMORY and own is not None and own[-1] < limit


def _without_a_false_failure(measurement: Measurement, limit: int) -> dict[str, Floats]:
    """The limit that protects this machine is no part of the incident."""
    values = dict(measurement.values)
    if _hit_a_lower_limit(measurement, limit):
        for name in values:
            if name.startswith(("tensorsoak_state", "tensorsoak_errors", "tensorsoak_events")):
                values[name] = np.append(values[name][:-1], values[name][-2])
    return values
