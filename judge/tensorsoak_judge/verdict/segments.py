"""Cutting a series at its restarts, and reading the segments together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from tensorsoak_judge.model.recording import Floats
from tensorsoak_judge.verdict.findings import Verdict
from tensorsoak_judge.verdict.growth import MIN_SAMPLES_OF_LEAK, Segment, read_segment
from tensorsoak_judge.verdict.restarts import COLLAPSE, Restarts, without_dropouts

# A segment holds only a part of a leak, so it gets its share of the threshold, but at least this.
LEAST_SHARE = 0.3
# A segment may be warming up until it is this many times as long as one that settled.
WARM_UP_MARGIN = 1.25


@dataclass(frozen=True)
class Reading:
    verdict: Verdict
    deciding: Segment | None = None
    """The segment that the verdict rests on. None if none is long enough to read."""
    leaking: Sequence[Segment] = ()


def read_series(times: Floats, values: Floats, restarts: Restarts, threshold: float) -> Reading:
    """A verdict that the odd or the even samples alone would reverse is inconclusive."""

    def read(rows: slice) -> Reading:
        if len(times[rows]) < MIN_SAMPLES_OF_LEAK:
            return Reading(Verdict.INCONCLUSIVE)
        samples = without_dropouts(times[rows], values[rows])
        reading = _read_segments(*samples, restarts.times, threshold, restarts.are_guessed)
        others = (_read_segments(*samples, cuts, threshold) for cuts in restarts.alternatives)
        if reading.verdict is Verdict.CLEAN and any(one.leaking for one in others):
            return replace(reading, verdict=Verdict.INCONCLUSIVE)
        return reading

    reading = read(slice(None))
    opposite = {Verdict.LEAK: Verdict.CLEAN, Verdict.CLEAN: Verdict.LEAK}.get(reading.verdict)
    if opposite and any(read(slice(first, None, 2)).verdict is opposite for first in (0, 1)):
        return replace(reading, verdict=Verdict.INCONCLUSIVE)
    return reading


def _read_segments(
    times: Floats, values: Floats, cuts: Sequence[float], threshold: float, guessed: bool = False
) -> Reading:
    parts = [slice(*ends) for ends in pairwise([0, *times.searchsorted(cuts), len(times)])]
    segments = [
        read_segment(times[part], values[part], threshold * share, guessed)
        for part in parts
        if len(times[part]) >= MIN_SAMPLES_OF_LEAK
        for share in [max(np.ptp(times[part]) / np.ptp(times), LEAST_SHARE)]
    ]
    if not segments:
        return Reading(Verdict.INCONCLUSIVE)
    if len(segments) == 1:
        leaks = segments[0].verdict is Verdict.LEAK
        return Reading(segments[0].verdict, segments[0], segments * leaks)

    clean = [one for one in segments if one.verdict is Verdict.CLEAN]
    settled = max((_settled_level(one) for one in clean), default=-np.inf) + threshold
    longest = max((np.ptp(one.times) for one in clean), default=0.0)
    # A segment that is below where another settled, and hardly older, may be only warming up.
    excused = [
        replace(one, verdict=Verdict.INCONCLUSIVE)
        if one.verdict is Verdict.LEAK
        and one.values[-3:].min() <= settled
        and np.ptp(one.times) <= WARM_UP_MARGIN * longest
        else one
        for one in segments
    ]
    if leaking := [one for one in excused if one.verdict is Verdict.LEAK]:
        return Reading(Verdict.LEAK, leaking[0], leaking)
    for one in reversed(excused):
        # An earlier segment may end in a burst, but not in one that dwarfs the settled level.
        level = one.envelope.lows[-1] if one is excused[-1] else np.median(one.values)
        is_higher = level > settled or one.values[-1] - settled > abs(settled) / COLLAPSE
        if one.verdict is not Verdict.CLEAN and is_higher:
            return Reading(Verdict.INCONCLUSIVE, one)
    return Reading(Verdict.CLEAN, max(clean, key=lambda one: np.ptp(one.times)))


def _settled_level(segment: Segment) -> float:
    lows = segment.envelope.lows
    return float(lows[len(lows) // 2 :].max())
