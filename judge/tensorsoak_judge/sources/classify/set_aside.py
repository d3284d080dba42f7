"""A series that was left out on a guess must not hide a leak: if it grows, it gets a warning."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tensorsoak_judge.model.recording import (
    DEFAULT_MIN_BYTES,
    UNDECIDED,
    Floats,
    Recording,
    Role,
    Series,
    Unit,
)
from tensorsoak_judge.sources.classify.columns import GUESSED, SECONDARY

_GROWS = "it keeps growing, and may be the leak (--metric or --ignore settles it)"
_DRAINS = "it keeps falling, which may be the leak (--metric or --ignore settles it)"
_MIN_SHARE_OF_LEVEL = 0.01
_FLOOR_QUANTILE = 0.1
_FINE_BLOCKS = 24
_MIN_SHARE_RISING = 0.75
_STANDARD_ERRORS = 4
_MIN_CORRELATION = 0.98


def with_growth_warnings(recording: Recording) -> Recording:
    """Replaces those of an earlier selection, which a saved recording still has."""
    warnings = [w for w in recording.warnings if not w.endswith((UNDECIDED, _GROWS, _DRAINS))]
    memory = [one for one in recording.chosen() if one.role is Role.MEMORY]
    for one in recording.series:
        if one.left_out == UNDECIDED:
            warnings.append(f"{one.name} is not judged: {UNDECIDED}")
        elif one.left_out in (GUESSED, SECONDARY):
            later = one.between(recording.skip)
            if grows(later) and not (one.left_out == SECONDARY and _restates(later, memory)):
                cause = _DRAINS if one.role is Role.FREE_MEMORY else _GROWS
                warnings.append(f"{one.name} is not judged: {cause}")
    return replace(recording, warnings=warnings)


def grows(series: Series) -> bool:
    """A quick screen, which flags nearly every leak and passes noise, a warm-up and one step.

    It errs towards flagging, since that only makes the answer inconclusive. The verdict cannot
    serve here: it would doubt every noisy column, such as a latency or a CPU share.
    """
    used, sizes = series.used, np.abs(series.values)
    if len(used) < 4:
        return len(used) > 1 and bool(used[-1] > used[0])
    level = max(np.quantile(sizes, _FLOOR_QUANTILE), np.median(sizes) / 10)
    threshold = DEFAULT_MIN_BYTES if series.unit is Unit.BYTES else _MIN_SHARE_OF_LEVEL * level
    if np.ptp(used) <= threshold:
        return False
    # Long blocks show slow growth under a daily cycle.
    floors, noise = _floors(used, 4)
    if (np.diff(floors) > max(threshold / 4, noise / 2)).all():
        return True
    floors, noise = _floors(used, min(_FINE_BLOCKS, len(used)))
    return _climbs(floors[len(floors) // 2 - 1 :], max(threshold / 2, noise))


def _floors(values: Floats, count: int) -> tuple[Floats, float]:
    """The low quantile of each of `count` blocks, and how far noise alone may move one."""
    blocks, steps = np.array_split(values, count), np.diff(values)
    # The median deviation of the steps estimates the noise, whatever the slope and the jumps.
    noise = np.median(np.abs(steps - np.median(steps))) / len(blocks[-1]) ** 0.5
    floors = np.array([np.quantile(block, _FLOOR_QUANTILE) for block in blocks])
    return floors, float(_STANDARD_ERRORS * noise)


def _climbs(floors: Floats, least: float) -> bool:
    steps, new_highs = np.diff(floors), np.diff(np.maximum.accumulate(floors))
    least = max(least, 2 * float(np.median(np.abs(steps - np.median(steps)))))
    rises = steps[steps > 0]
    keeps_rising = new_highs.sum() - new_highs.max() > least and floors[-1] > np.median(floors)
    rises_at_the_end = (steps[-2:] > least).all() or steps[-1] > max(4 * least, np.ptp(floors[:-1]))
    rises_between_restarts = (
        len(rises) >= _MIN_SHARE_RISING * len(steps) and np.median(rises) * len(steps) > 3 * least
    )
    return bool(keeps_rising or rises_at_the_end or rises_between_restarts)


def _restates(series: Series, memory: Sequence[Series]) -> bool:
    """Whether a judged series grows in the same shape, so that its verdict covers both."""
    return any(
        np.array_equal(one.times, series.times)
        and one.target == series.target
        and np.ptp(one.values) > 0
        and np.corrcoef(one.values, series.used)[0, 1] >= _MIN_CORRELATION
        and grows(one)
        for one in memory
    )
