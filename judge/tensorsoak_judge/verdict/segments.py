"""Cutting a series at its restarts, and reading the lives together."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tensorsoak_judge.model.recording import Floats
from tensorsoak_judge.verdict.envelope import RECENT, STEP, THIRD
from tensorsoak_judge.verdict.findings import Verdict
from tensorsoak_judge.verdict.growth import MIN_SAMPLES_OF_LEAK, Reading, read_life

# Resident memory seldom falls to less than this share of itself while its process lives.
COLLAPSE = 0.45
# A restart falls back to the first level, give or take this share of the fall.
NEAR_THE_START = 0.1
# A collector's falls are alike. A fall stands alone if no other is this share of it.
ALONE = 0.7
# A second guess at the restarts is this many times as easy to satisfy.
LATITUDE = 2


@dataclass(frozen=True)
class Lives:
    verdict: Verdict
    deciding: Reading | None
    """The life that the verdict rests on. None if no life is long enough to read."""
    leaking: Sequence[Reading] = ()


def read_series(
    times: Floats, values: Floats, restarts: Sequence[float] | None, bar: float, is_collected: bool
) -> Lives:
    """`restarts` is None if nothing but the series itself can tell them.

    A verdict that the odd or the even samples alone would reverse rests on too little.
    """

    def read(rows: slice) -> Lives:
        if len(times[rows]) < MIN_SAMPLES_OF_LEAK:
            return Lives(Verdict.INCONCLUSIVE, None)
        at, kept = _without_dropouts(times[rows], values[rows])
        if restarts is None:
            return _read_unmarked_lives(at, kept, bar, is_collected)
        return _read_lives(at, kept, restarts, bar)

    lives = read(slice(None))
    opposite = {Verdict.LEAK: Verdict.CLEAN, Verdict.CLEAN: Verdict.LEAK}.get(lives.verdict)
    if opposite and any(read(slice(first, None, 2)).verdict is opposite for first in (0, 1)):
        return replace(lives, verdict=Verdict.INCONCLUSIVE)
    return lives


def _without_dropouts(times: Floats, values: Floats) -> tuple[Floats, Floats]:
    """A scrape that caught nothing, or a process as it exits, would pull the whole floor down."""
    before, after = np.append(values[0], values[:-1]), np.append(values[1:], values[-2])
    # After a collector's trough the series climbs from there; after a dropout it is back at once.
    dropped = (
        (values < COLLAPSE * before)
        & (after - values > COLLAPSE * (before - values))
        & (before > 0)
    )
    dropped[0] = False
    if dropped.mean() > STEP / 2 and dropped.sum() > 1:
        dropped[:] = False  # So many are the troughs of a sawtooth.
    end = int(times.searchsorted(times[-1] - STEP * np.ptp(times)))
    peak = end + int(values[end:].argmax())
    later_half = values[len(values) // 2 : peak]
    if len(later_half) and values[-1] < min(COLLAPSE * values[peak], later_half.min()):
        dropped[peak + 1 :] = True
    return (times[~dropped], values[~dropped]) if dropped.any() else (times, values)


def _read_unmarked_lives(times: Floats, values: Floats, bar: float, is_collected: bool) -> Lives:
    """Where nothing but the series tells its restarts. It is clean only if no near guess leaks."""
    likely = [] if is_collected else _guess_restarts(times, values, bar, False, latitude=1)
    lives = _read_lives(times, values, likely, bar, is_guessed=bool(likely))
    if lives.verdict is Verdict.CLEAN:
        for other in ([], _guess_restarts(times, values, bar, is_collected, LATITUDE)):
            if other != likely and _read_lives(times, values, other, bar).verdict is Verdict.LEAK:
                return replace(lives, verdict=Verdict.INCONCLUSIVE)
    return lives


def _guess_restarts(
    times: Floats, values: Floats, bar: float, is_collected: bool, latitude: float
) -> list[float]:
    """A sudden fall to the first level, which is a collapse or stands alone.

    A collected heap collapses all the time, so there only a fall that stands alone may be one.
    """
    falls, near = values[:-1] - values[1:], latitude * NEAR_THE_START

    def falls_to(level: float) -> NDArray[np.bool_]:
        return np.asarray((falls > bar / latitude**0.5) & (values[1:] <= level + near * falls))

    to_the_start = falls_to(values[:3].max())
    collapses = (values[1:] < COLLAPSE * values[:-1]) & (not is_collected)
    # In a loop, later lives may start faster than the first did, and be first seen higher up.
    looping = collapses & falls_to(values[: max(3, round(STEP * len(values)))].max())
    restarts = looping if looping.sum() > 1 else collapses & to_the_start
    alone = falls > (1 - (1 - ALONE) / latitude) * falls.max()
    returns = to_the_start & (falls > latitude * RECENT * falls.max())
    if not restarts.any() and (alone | returns).sum() == 1:
        restarts = to_the_start & alone
    return [float(time) for time in times[1:][restarts]]


def _read_lives(
    times: Floats, values: Floats, restarts: Sequence[float], bar: float, is_guessed: bool = False
) -> Lives:
    cuts = [0, *times.searchsorted(restarts), len(times)]
    lives = [slice(*cut) for cut in pairwise(cuts) if cut[1] - cut[0] >= MIN_SAMPLES_OF_LEAK]
    if not lives:
        return Lives(Verdict.INCONCLUSIVE, None)
    # A leak that is cut in two has only a part of its growth in each life.
    shares = [max(np.ptp(times[life]) / np.ptp(times), THIRD) for life in lives]
    readings = [
        read_life(times[life], values[life], bar * share, is_guessed)
        for life, share in zip(lives, shares, strict=True)
    ]
    if len(readings) == 1:
        leaks = readings[0].verdict is Verdict.LEAK
        return Lives(readings[0].verdict, readings[0], readings * leaks)

    clean = [one for one in readings if one.verdict is Verdict.CLEAN]
    settled = max((_settled_level(one) for one in clean), default=-np.inf) + bar
    longest = max((np.ptp(one.times) for one in clean), default=0.0)
    # A life that is below where another settled, and hardly older, may be only warming up.
    excused = [
        replace(one, verdict=Verdict.INCONCLUSIVE)
        if one.verdict is Verdict.LEAK
        and one.values[-3:].min() <= settled
        and (1 - RECENT) * np.ptp(one.times) <= longest
        else one
        for one in readings
    ]
    if leaking := [one for one in excused if one.verdict is Verdict.LEAK]:
        return Lives(Verdict.LEAK, leaking[0], leaking)
    for one in reversed(excused):
        # An earlier life may end in a burst, but not in one that dwarfs the settled level.
        level = one.floor.lows[-1] if one is excused[-1] else np.median(one.values)
        is_higher = level > settled or one.values[-1] - settled > abs(settled) / COLLAPSE
        if one.verdict is not Verdict.CLEAN and is_higher:
            return Lives(Verdict.INCONCLUSIVE, one)
    return Lives(Verdict.CLEAN, max(clean, key=lambda one: np.ptp(one.times)))


def _settled_level(reading: Reading) -> float:
    lows = reading.floor.lows
    return float(lows[len(lows) // 2 :].max())
