"""Whether one life of a process is still growing at its end."""

from dataclasses import dataclass

import numpy as np

from tensorsoak_judge.model.recording import Floats
from tensorsoak_judge.verdict.envelope import BLOCKS, RECENT, STEP, THIRD, Floor, find_floor
from tensorsoak_judge.verdict.findings import Verdict
from tensorsoak_judge.verdict.trend import (
    climbs,
    gain,
    late_rise,
    least_quarterly_rise,
    repeated_gain,
    usual_rise,
)

# With fewer samples a flat series proves nothing, though a plain climb does.
MIN_SAMPLES, MIN_SAMPLES_OF_LEAK = 20, 6
# A rise within this share of a life is one step, and one step is no leak.
SLOW_STEP = 0.075
# A leak ends with at least this share of its average pace, and a warm-up with next to none.
PACE = 0.25
# Each step of a buffer that doubles is at least this many times the one before.
DOUBLING = 1.75
# A series that swings widely has an uncertain floor, by this share of its deepest fall.
SWING_SHARE = 0.3
# Allocators take memory in steps of about the least growth, so a late rise must be this much more.
LATE_RISE = 1.5

_HALF, _LATER, _LAST_THIRD = 0.5, 1 - 2 * RECENT, 1 - THIRD


@dataclass(frozen=True)
class Reading:
    verdict: Verdict
    times: Floats
    values: Floats
    """The samples that were read: a life, or the last of it for a runaway."""
    floor: Floor


def read_life(times: Floats, values: Floats, bar: float, is_guessed: bool = False) -> Reading:
    """`bar` is the least growth that matters. `is_guessed` if only a fall shows the restarts."""
    # Under long teeth the floor rests on a few troughs, each sampled up to one climb too high.
    long_teeth = find_floor(times, values, bar).falls[round(STEP * min(BLOCKS, len(times))) + 1]
    slack = float(np.clip(np.median(np.diff(values[len(values) // 2 :])), 0, long_teeth))
    bar += slack
    floor = find_floor(times, values, bar)
    is_few = len(times) < MIN_SAMPLES
    grows = _climbs_plainly(floor, bar) if is_few else _grows(floor, bar, slack)
    # The fall that ends a burst can pass for a restart.
    may_be_a_burst = is_guessed and not _is_spread(floor.troughs, THIRD)
    if grows and not _came_round(floor, bar) and not may_be_a_burst:
        return Reading(Verdict.LEAK, times, values, floor)
    if runaway := _runaway(times, values, bar):
        return runaway
    is_open = is_few or grows or _may_still_grow(floor, bar) or _surges(times, values, bar)
    return Reading(Verdict.INCONCLUSIVE if is_open else Verdict.CLEAN, times, values, floor)


def _grows(floor: Floor, bar: float, slack: float) -> bool:
    is_spread = _is_spread(floor.line, THIRD) or _is_spread(floor.troughs, THIRD)
    goes_on = (
        (_keeps_pace(floor) and is_spread)
        or _climbs_steadily(floor, _LAST_THIRD, bar)
        # It climbs in stairs, and the last third may hold only one.
        or (_climbs_steadily(floor, _LATER, bar) and _is_spread(floor.peaks, _LATER))
    )
    # This asks for only a part of the bar, which must still cover all of the slack.
    floor_climbs = climbs(floor.line, THIRD, bar + slack, SLOW_STEP)
    repeats = (floor_climbs and goes_on) or _doubles(floor, bar)
    matters = gain(floor.line, THIRD) > bar
    return repeats and matters and _is_higher(floor, bar) and not _fell_back(floor, bar)


def _keeps_pace(floor: Floor) -> bool:
    """A warm-up has late sequels, but they are small beside it. A leak may come in large steps."""
    troughs = floor.troughs
    whole = gain(troughs, 0)
    return (
        gain(troughs, THIRD) > _HALF * (1 - THIRD) * whole
        and gain(troughs, _LAST_THIRD) > PACE * THIRD * whole
    )


def _climbs_steadily(floor: Floor, since: float, bar: float) -> bool:
    """A leak may be small beside the warm-up too, and then shows by never letting up."""
    is_dying_away = gain(floor.peaks, 1 - _HALF / 2) <= PACE * gain(floor.peaks, _HALF)
    return _band_climbs(floor, since, bar, SLOW_STEP) and not is_dying_away


def _is_spread(curve: Floats, since: float) -> bool:
    """A busy spell leaves most of its growth within a tenth of the life."""
    return repeated_gain(curve, since, RECENT / 2) > THIRD * gain(curve, since)


def _doubles(floor: Floor, bar: float) -> bool:
    """A buffer that doubles takes one step in each doubling of its age."""
    eighth, quarter, half = (gain(floor.line, share) for share in (1 / 8, 1 / 4, 1 / 2))
    first, second = eighth - quarter, quarter - half
    return half > DOUBLING * second and second > DOUBLING * first and first > bar / 2


def _band_climbs(floor: Floor, since: float, bar: float, step: float) -> bool:
    return climbs(floor.troughs, since, bar, step) and climbs(floor.peaks, since, bar, step)


def _is_higher(floor: Floor, bar: float) -> bool:
    """A floor also grows as dips get shallower. A cycle or an outage can sway the usual level."""
    return usual_rise(floor.lows) > bar / 2 or _band_climbs(floor, _HALF, bar, SLOW_STEP)


def _fell_back(floor: Floor, bar: float) -> bool:
    """Its last third dips below the third before, so the rise since then only makes up for that."""
    middle, last = (round(share * len(floor.lows)) for share in (1 - 2 * THIRD, _LAST_THIRD))
    return bool(floor.lows[last:].min() < floor.lows[middle:last].min() - bar / 2)


def _came_round(floor: Floor, bar: float) -> bool:
    """It took long to come down to its floor, and is now only back where it began."""
    is_back = floor.lows[-1] - floor.lows[0] < bar + SWING_SHARE * floor.falls[1]
    return bool(is_back and floor.blocks[0] >= RECENT * len(floor.lows))


def _climbs_plainly(floor: Floor, bar: float) -> bool:
    """Few samples show a leak only if it rises again and again, up to the last of them."""
    steps = np.diff(floor.lows)[1:]  # The first sample may be of a process that is starting up.
    is_even = steps.min() > max(steps.mean() / 2, bar / len(steps))
    rises = (np.diff(floor.levels) > STEP * np.ptp(floor.levels)).sum() >= MIN_SAMPLES_OF_LEAK - 2
    is_recent = floor.blocks[-1] >= (1 - RECENT) * len(floor.lows) - 1
    goes_on = is_recent and (_keeps_pace(floor) or _climbs_steadily(floor, _LATER, bar))
    return bool(is_even or (rises and goes_on and repeated_gain(floor.line, 0, SLOW_STEP) >= bar))


def _runaway(times: Floats, values: Floats, bar: float) -> Reading | None:
    """A day of calm, then a minute to the limit: the end, read closer and closer."""
    first = int(times.searchsorted(times[-1] - RECENT * np.ptp(times)))
    while len(times) - first >= MIN_SAMPLES_OF_LEAK and first:
        # So brief a rise must dwarf all before it, or it may be a burst.
        least = max(bar, np.abs(values[:first]).max() / 2, _deepest_fall(values[:first]))
        if np.ptp(values[first:]) < least:
            break
        floor = find_floor(times[first:], values[first:], least)
        if _climbs_plainly(floor, least):
            return Reading(Verdict.LEAK, times[first:], values[first:], floor)
        first += (len(times) - first + 1) // 2
    return None


def _may_still_grow(floor: Floor, bar: float) -> bool:
    """Any sign of growth that falls short of a leak."""
    line, far = floor.line, 2 * LATE_RISE * bar
    rise = max(repeated_gain(floor.troughs, _HALF, RECENT / 2), late_rise(floor.lows))
    if rise > LATE_RISE * (bar + SWING_SHARE * floor.falls[1]):
        return True
    return _is_higher(floor, bar) and (
        _band_climbs(floor, _LAST_THIRD, bar / 2, SLOW_STEP)
        or _band_climbs(floor, _LATER, bar, 1 / BLOCKS)
        or (_keeps_pace(floor) and gain(line, THIRD) > far)
        # Dips or swings hide it from the floor.
        or least_quarterly_rise(floor.lows) > bar
        # It takes steps, and the next may not be due yet.
        or (gain(line, _HALF) > THIRD * gain(line, 0) and repeated_gain(line, 0, SLOW_STEP) > bar)
    )


def _surges(times: Floats, values: Floats, bar: float) -> bool:
    """Its last samples are far above anything before its last fifth."""
    earlier = values[: max(1, times.searchsorted(times[-1] - RECENT * np.ptp(times)))]
    return bool(np.median(values[-3:]) - earlier.max() > LATE_RISE * bar + _deepest_fall(earlier))


def _deepest_fall(values: Floats) -> float:
    return float((np.maximum.accumulate(values) - values).max())
