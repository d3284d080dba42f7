"""Where a series restarted: from what its process exports, or else from how it falls."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tensorsoak_judge.model.recording import Floats, Role, Series, Unit
from tensorsoak_judge.verdict.growth import MIN_SAMPLES_OF_LEAK
from tensorsoak_judge.verdict.trend import LAST_MOMENT, index_at

# Exporters derive the start time from the boot time, which moves with the clock.
START_TIME_JITTER_SECONDS = 1.5
# Resident memory seldom falls to less than this share of itself while its process lives.
COLLAPSE = 0.45
# A restart falls back to the first level, give or take this share of the fall.
NEAR_THE_START = 0.1
# A collector's falls are alike. A fall stands alone if no other is this share of it.
ALONE = 0.7
# A smaller share of the deepest fall is noise, wherever it ends.
SMALL_FALL = 0.2
# A second guess at the restarts is this many times as easy to satisfy.
LATITUDE = 2
# If a larger share of the samples are dropouts, they are the troughs of a sawtooth.
MOST_DROPOUTS = 0.025


@dataclass(frozen=True)
class Restarts:
    times: Sequence[float] = ()
    are_guessed: bool = False
    alternatives: Sequence[Sequence[float]] = ()
    """Other ways to cut the series. It is clean only if none of them shows a leak."""


def settle_restarts(series: Series, threshold: float, process: Sequence[Series] = ()) -> Restarts:
    """`process` holds the series of the same target."""
    known = reported_restarts(process) if series.restarts is None else series.restarts
    if known is not None:
        # Growth can outlive a restart, so the uncut series is read too.
        return Restarts(known, alternatives=[()] if known else [])
    times, values = without_dropouts(series.times, series.used)
    falls = values[:-1] - values[1:]
    is_collected = series.is_collected or series.unit is Unit.COUNT
    # A progress counter also resets at an epoch, and may survive a restart, so it only confirms.
    resets = [time for one in process if one.role is Role.PROGRESS for time in _resets(one)]
    confirmed = np.isin(np.arange(1, len(times)), times.searchsorted(resets)) & (falls > threshold)
    guessed = _falls_to_the_start(values, threshold, 1) & (not is_collected)
    possible = _falls_to_the_start(values, threshold, LATITUDE)
    # A collected heap collapses all the time, but a few collapses may as well be restarts.
    if is_collected and possible.sum() >= MIN_SAMPLES_OF_LEAK:
        possible[:] = False
    likely, other = (tuple(times[1:][cuts]) for cuts in (guessed | confirmed, possible))
    alternatives = [cuts for cuts in ((), other) if cuts != likely]
    return Restarts(likely, bool((guessed & ~confirmed).any()), alternatives)


def reported_restarts(process: Sequence[Series]) -> list[float] | None:
    """None if the process exports neither its start time nor a count of its restarts."""
    least_changes = {Role.START_TIME: START_TIME_JITTER_SECONDS, Role.RESTART_COUNT: 0}
    found = [
        one.times[1:][np.abs(np.diff(one.values)) > least_changes[one.role]]
        for one in process
        if one.role in least_changes and len(one.values)
    ]
    return np.unique(np.concatenate(found)).tolist() if found else None


def without_dropouts(times: Floats, values: Floats) -> tuple[Floats, Floats]:
    """A scrape that caught nothing, or a process as it exits, would pull the envelope down."""
    before, after = np.append(values[0], values[:-1]), np.append(values[1:], values[-2])
    # After a collection the series climbs from its trough. After a dropout it is back at once.
    dropped = (
        (values < COLLAPSE * before)
        & (after - values > COLLAPSE * (before - values))
        & (before > 0)
    )
    dropped[0] = False
    if dropped.mean() > MOST_DROPOUTS and dropped.sum() > 1:
        dropped[:] = False
    end = index_at(times, LAST_MOMENT)
    peak = end + int(values[end:].argmax())
    later_half = values[len(values) // 2 : peak]
    if len(later_half) and values[-1] < min(COLLAPSE * values[peak], later_half.min()):
        dropped[peak + 1 :] = True
    return (times[~dropped], values[~dropped]) if dropped.any() else (times, values)


def _resets(progress: Series) -> Floats:
    return progress.times[1:][np.diff(progress.values) < 0]


def _falls_to_the_start(values: Floats, threshold: float, latitude: float) -> NDArray[np.bool_]:
    """For each step: is it a sudden fall to the first level, and a collapse or the only one?"""
    falls, near = values[:-1] - values[1:], latitude * NEAR_THE_START

    def falls_to(level: float) -> NDArray[np.bool_]:
        is_deep = falls > threshold / latitude**0.5
        return np.asarray(is_deep & (values[1:] <= level + near * falls))

    to_the_start = falls_to(values[:3].max())
    collapses = values[1:] < COLLAPSE * values[:-1]
    # In a crash loop, later starts may be faster than the first, and so be first seen higher up.
    looping = collapses & falls_to(values[: max(3, round(len(values) / 20))].max())
    restarts = looping if looping.sum() > 1 else collapses & to_the_start
    alone = falls > (1 - (1 - ALONE) / latitude) * falls.max()
    returns = to_the_start & (falls > latitude * SMALL_FALL * falls.max())
    if not restarts.any() and (alone | returns).sum() == 1:
        restarts = to_the_start & alone
    return np.asarray(restarts)
