"""Cutting a series at its restarts, and reading the segments together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise

import numpy as np

from tensorsoak_judge.model.recording import Floats, Series
from tensorsoak_judge.verdict.envelope import find_envelope, lasting_minimum
from tensorsoak_judge.verdict.findings import Verdict
from tensorsoak_judge.verdict.growth import MIN_SAMPLES, MIN_SAMPLES_OF_LEAK, Segment, read_segment
from tensorsoak_judge.verdict.restarts import COLLAPSE, Restarts, settle_restarts, without_dropouts
from tensorsoak_judge.verdict.rises import slows_down

# A segment holds only a part of a leak, so it gets its share of the threshold, but at least this.
LEAST_SHARE = 0.3
# A segment may be warming up until it is this many times as old as another was.
WARM_UP_MARGIN = 1.25


@dataclass(frozen=True)
class Reading:
    verdict: Verdict
    deciding: Segment | None = None
    """The segment that the verdict rests on. None if none is long enough to read."""
    leaking: Sequence[Segment] = ()
    warning: str = ""
    """Why it is inconclusive, if that is not the deciding segment's own shape."""
    is_whole: bool = False
    """The deciding segment is the whole series, and is long enough to show health."""


class SeriesReader:
    """Reads a series, a part of it, or other values at its times, always with its own restarts."""

    def __init__(self, series: Series, threshold: float, process: Sequence[Series] = ()) -> None:
        self._series, self._threshold = series, threshold

        @cache
        def restarts(first: int, step: int) -> Restarts:
            rows = slice(first, None, step)
            part = replace(series, times=series.times[rows], values=series.values[rows])
            return settle_restarts(part, threshold, process)

        self._restarts = restarts

    def read(self, values: Floats | None = None, end: int | None = None, step: int = 1) -> Reading:
        """A verdict that the odd or the even samples alone would reverse is inconclusive."""
        values = self._series.used if values is None else values
        reading = self._read(values, 0, end, step)
        opposite = {Verdict.LEAK: Verdict.CLEAN, Verdict.CLEAN: Verdict.LEAK}.get(reading.verdict)
        halves = (self._read(values, first, end, 2 * step) for first in (0, step))
        if opposite and any(half.verdict is opposite for half in halves):
            return replace(reading, verdict=Verdict.INCONCLUSIVE)
        return reading

    def _read(self, values: Floats, first: int, end: int | None, step: int) -> Reading:
        times = self._series.times[first:end:step]
        if len(times) < MIN_SAMPLES_OF_LEAK:
            return Reading(Verdict.INCONCLUSIVE)
        restarts, samples = (
            self._restarts(first, step),
            without_dropouts(times, values[first:end:step]),
        )
        reading = _read_segments(*samples, restarts.times, self._threshold, restarts.are_guessed)
        for cuts in restarts.alternatives if reading.verdict is Verdict.CLEAN else ():
            if _read_segments(*samples, cuts, self._threshold).leaking:
                warning = _MAY_RESTART if cuts else _STEPS_UP
                return replace(reading, verdict=Verdict.INCONCLUSIVE, warning=warning)
        return reading


_MAY_RESTART = (
    "climbs and falls back, which is a leak if the falls are restarts: record the start time"
    " beside it, or run it for longer"
)
_STEPS_UP = (
    "is level between restarts, but ends higher after each: look for what outlives a restart"
)


def _read_segments(
    times: Floats, values: Floats, cuts: Sequence[float], threshold: float, guessed: bool = False
) -> Reading:
    def read(part: slice) -> Segment:
        at, kept = times[part], values[part]
        if len(at) < MIN_SAMPLES_OF_LEAK:
            return Segment(Verdict.INCONCLUSIVE, at, kept, find_envelope(at, kept, threshold))
        share = max(np.ptp(at) / np.ptp(times), LEAST_SHARE)
        return read_segment(at, kept, threshold * share, guessed)

    ends = np.unique([0, *times.searchsorted(cuts), len(times)])
    segments = [read(slice(*pair)) for pair in pairwise(ends)]
    clean = [one for one in segments if one.verdict is Verdict.CLEAN]
    settled = max((_settled_level(one) for one in clean), default=-np.inf) + threshold
    longest = max((np.ptp(one.times) for one in clean), default=0.0)
    # A segment that is below where another settled, and hardly older, may be only warming up.
    leaking = [
        one
        for one in segments
        if one.verdict is Verdict.LEAK
        and (one.values[-3:].min() > settled or np.ptp(one.times) > WARM_UP_MARGIN * longest)
    ]
    if leaking:
        return Reading(Verdict.LEAK, leaking[0], leaking)
    if not clean:
        last = max(reversed(segments), key=lambda one: len(one.times) >= MIN_SAMPLES_OF_LEAK)
        if len(last.times) < MIN_SAMPLES_OF_LEAK:
            return Reading(Verdict.INCONCLUSIVE)
        return Reading(
            Verdict.INCONCLUSIVE, last, is_whole=len(last.times) == len(times) >= MIN_SAMPLES
        )
    warm_up = WARM_UP_MARGIN * max(_warm_up_seconds(one, threshold) for one in clean)
    for one in reversed(segments):
        if one.verdict is Verdict.CLEAN:
            continue
        # An earlier segment may end in a burst, but not in one that dwarfs the settled level.
        level = one.envelope.lows[-1] if one is segments[-1] else np.median(one.values)
        is_higher = level > settled or one.values[-1] - settled > abs(settled) / COLLAPSE
        is_open = one is segments[-1] or one.verdict is Verdict.LEAK or len(one.times) < MIN_SAMPLES
        rises = is_open and one.values[-1] - one.values.min() > threshold
        warms_up = slows_down(one.values) or np.ptp(one.times) <= warm_up
        if is_higher or (rises and not warms_up):
            return Reading(Verdict.INCONCLUSIVE, one)
    return Reading(Verdict.CLEAN, max(clean, key=lambda one: np.ptp(one.times)))


def _settled_level(segment: Segment) -> float:
    lows = segment.envelope.lows
    return float(lows[len(lows) // 2 :].max())


def _warm_up_seconds(segment: Segment, threshold: float) -> float:
    kept = lasting_minimum(segment.values)
    level = np.median(kept[len(kept) // 2 :])
    return float(segment.times[kept.searchsorted(level - threshold / 2)] - segment.times[0])
