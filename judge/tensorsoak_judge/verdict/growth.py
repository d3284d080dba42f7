"""Whether one life of a process is still growing at its end."""

from dataclasses import dataclass

import numpy as np

from tensorsoak_judge.recording import Floats
from tensorsoak_judge.verdict.findings import Verdict
from tensorsoak_judge.verdict.floor import BLOCKS, RECENT, STEP, Floor, find_floor, lasting_minimum
from tensorsoak_judge.verdict.trend import (
    THIRD,
    envelope_climbs,
    top_rise,
    usual_levels,
    usual_rise,
)

# With fewer samples a flat series proves nothing, though a plain climb does.
MIN_SAMPLES, MIN_SAMPLES_OF_LEAK = 20, 6
# Steady growth has half of itself in its later half, and a warm-up has next to none.
PACE = 0.35
# The same, once the largest step is set aside, which is mostly a late one.
PACE_WITHOUT_STEP = 0.25
# Steps are still coming until the wait is this many times the longest between them.
PATIENCE = 1.5
# Growth of this many times the least that matters is no swing, whatever fell before.
FAR = 4
# A series that swings widely has an uncertain floor, by this share of its slow swings.
SWING_SHARE = 0.3
# Clean means that even this share of each demand is not met, so no near miss is clean.
MARGIN = 0.5
# Allocators take memory in steps of about the least growth, so a last one must be this much more.
LATE_RISE = 1.5
# Troughs and peaks climb evenly if the least of their climbs is this share of the greatest.
EVEN = 0.4


@dataclass(frozen=True)
class Reading:
    verdict: Verdict
    times: Floats
    values: Floats
    """The samples that were read: a life, or the last of it for a runaway."""
    floor: Floor
    since: int = 0
    """The block from which a leak grows."""


def read_life(times: Floats, values: Floats, bar: float) -> Reading:
    """`bar` is the least growth that matters."""
    # Under long teeth the floor rests on a few troughs, each sampled up to one climb too high.
    long_teeth = find_floor(times, values, bar).falls[round(STEP * min(BLOCKS, len(times))) + 1]
    bar += float(np.clip(np.median(np.diff(values[len(values) // 2 :])), 0, long_teeth))
    floor = find_floor(times, values, bar)
    is_few, since = len(times) < MIN_SAMPLES, _growing_since(floor, bar)
    if is_few:
        leaks = since is not None and _climbs_plainly(floor)
    else:
        grows = (since is not None and _goes_on(floor, bar)) or _climbs_far(floor, bar)
        is_higher = usual_rise(floor) > MARGIN * bar  # A floor also grows as dips get shallower.
        leaks = (grows and is_higher) or _climbs_evenly(times, values, floor, bar)
    if leaks and not _came_round(floor, bar):
        return Reading(Verdict.LEAK, times, values, floor, since or int(floor.blocks[0]))
    if runaway := _runaway(times, values, bar):
        return runaway
    is_level = not is_few and since is None and not _may_still_grow(times, values, floor, bar)
    return Reading(Verdict.CLEAN if is_level else Verdict.INCONCLUSIVE, times, values, floor)


def _growing_since(floor: Floor, bar: float, strictness: float = 1.0) -> int | None:
    """The first block from which the floor has grown by more than one step, and keeps doing so.

    With a `strictness` under 1 it finds near misses too.
    """
    count, blocks, levels = len(floor.lows), floor.blocks, floor.levels
    step = max(1, round(STEP * count))
    # Each of these holds, for each block, a figure of the stretch from there to the end.
    growth = levels[-1] - levels
    middle = (blocks + blocks[-1]) / 2
    later = levels[-1] - np.interp(middle, blocks, levels)
    reach = np.maximum(blocks.searchsorted(blocks + step, "right") - 1, np.arange(len(blocks)) + 1)
    steps = levels[np.minimum(reach, len(blocks) - 1)] - levels
    largest = np.maximum.accumulate(steps[::-1])[::-1]
    later_largest = largest[blocks.searchsorted(middle, "right") - 1]

    uncertainty = SWING_SHARE * floor.falls[round(RECENT * count)]
    matters = growth - largest >= strictness * (bar + uncertainty)
    keeps_pace = later >= PACE * np.maximum(strictness * growth, bar)
    repeats = later - later_largest >= PACE_WITHOUT_STEP * np.maximum(
        strictness * (growth - largest), bar
    )
    if strictness < 1:  # A near miss that is lost in the series' own swings is no sign of growth.
        repeats &= later >= strictness * SWING_SHARE * floor.falls[1]
    repeats[0] |= _doubles(floor)
    grows = matters & keeps_pace & repeats
    for start in np.flatnonzero(grows & (blocks <= (1 - RECENT + STEP) * count)):
        tenths = blocks[
            levels.searchsorted(levels[start] + growth[start] * np.arange(0.05, 1, 0.1))
        ]
        wait = blocks[-1] - tenths[-1]
        if wait <= max(RECENT * count, PATIENCE * np.diff(tenths).max()) * (2 - strictness):
            return int(blocks[start])
    return None


def _doubles(floor: Floor) -> bool:
    """A buffer that doubles takes one late step, and took one like it in the first half."""
    shares = floor.blocks[0] + np.ptp(floor.blocks) * np.array([0.25, 0.5, 1])
    quarter, half, whole = np.interp(shares, floor.blocks, floor.levels) - floor.levels[0]
    return bool(whole - half >= PACE * whole and half - quarter >= PACE_WITHOUT_STEP * half)


def _goes_on(floor: Floor, bar: float) -> bool:
    """A warm-up may have late sequels. A leak is more than one slow step, and is not at rest."""
    count = len(floor.lows)
    later = np.interp(np.arange(count // 2, count), floor.blocks, floor.levels)
    tenth = round(2 * STEP * count)
    rest = np.ptp(later) - (later[tenth:] - later[:-tenth]).max()
    end = lasting_minimum(floor.lows)[round((1 - RECENT + STEP) * count) :]
    return bool((rest >= MARGIN * bar and np.ptp(end) > STEP * bar) or _doubles(floor))


def _climbs_far(floor: Floor, bar: float, strictness: float = 1.0) -> bool:
    """A collector's deep falls keep most of a leak out of the floor, so this reads the lows.

    It leaves out the first third, as a warm-up, and a last step, which may yet be given back.
    """
    count, far = len(floor.lows), strictness * FAR * bar
    step, third = max(1, round(STEP * count)), round(THIRD * count)
    kept = lasting_minimum(floor.lows)[third : count - step + 1]
    growth, later = np.ptp(kept), np.ptp(kept[1 - third :])
    # The floor must have grown too, and before its last rise, or this may be one long tooth.
    floor_growth = floor.levels[-2:].min() - np.interp(third, floor.blocks, floor.levels)
    return bool(
        growth - (kept[step:] - kept[:-step]).max() > far
        and later > max(far / 2, strictness * PACE_WITHOUT_STEP * growth)
        and (top_rise(floor) > strictness * bar or usual_rise(floor) > far)
        and floor_growth > bar
    )


def _climbs_evenly(times: Floats, values: Floats, floor: Floor, bar: float) -> bool:
    """Under a wide cycle the floor is uncertain, but the whole band is seen to climb."""
    climbs = envelope_climbs(times, values)
    return bool(climbs.min() > max(THIRD * bar, EVEN * climbs.max()) and np.ptp(floor.levels) > bar)


def _climbs_plainly(floor: Floor) -> bool:
    """Few samples show a leak only if it rises again and again, up to the last of them."""
    rises = np.diff(floor.levels) > STEP * np.ptp(floor.levels)
    is_recent = floor.blocks[-1] >= (1 - RECENT) * len(floor.lows) - 1
    return bool(rises.sum() >= MIN_SAMPLES_OF_LEAK - 2 and is_recent)


def _came_round(floor: Floor, bar: float) -> bool:
    """It took long to come down to its floor, and is now only back where it began."""
    is_back = floor.lows[-1] - floor.lows[0] < bar + SWING_SHARE * floor.falls[1]
    return bool(is_back and floor.blocks[0] >= RECENT * len(floor.lows))


def _runaway(times: Floats, values: Floats, bar: float) -> Reading | None:
    """A day of calm, then a minute to the limit: the end, read closer and closer."""
    first = int(times.searchsorted(times[-1] - RECENT * np.ptp(times)))
    while len(times) - first >= MIN_SAMPLES_OF_LEAK and first:
        # So brief a rise must dwarf all before it, or it may be a burst.
        least = max(bar, MARGIN * np.abs(values[:first]).max(), _deepest_fall(values[:first]))
        if np.ptp(values[first:]) < least:
            break
        floor = find_floor(times[first:], values[first:], least)
        if (since := _growing_since(floor, least)) is not None and _climbs_plainly(floor):
            return Reading(Verdict.LEAK, times[first:], values[first:], floor, since)
        first += (len(times) - first + 1) // 2
    return None


def _may_still_grow(times: Floats, values: Floats, floor: Floor, bar: float) -> bool:
    """Any sign of growth that falls short of a leak."""
    count = len(floor.lows)
    usual, rise, climbs = usual_levels(floor), usual_rise(floor), envelope_climbs(times, values)
    late_rise = usual[-1] - usual[: -round(RECENT * count)].max()
    is_away = floor.blocks[-1] < (1 - THIRD) * count
    nearly = _growing_since(floor, bar, MARGIN) is not None or _climbs_far(floor, bar, MARGIN)
    earlier = values[: max(1, times.searchsorted(times[-1] - RECENT * np.ptp(times)))]
    return bool(
        (nearly and rise > 0)
        or (is_away and rise > MARGIN * bar)  # long away from its floor, and higher
        or late_rise > LATE_RISE * bar + SWING_SHARE * floor.falls[1]
        or (climbs.min() > THIRD * bar and climbs[-2:].min() > bar)  # troughs and peaks still climb
        or np.median(values[-3:]) - earlier.max() > bar + _deepest_fall(earlier)  # a last surge
    )


def _deepest_fall(values: Floats) -> float:
    return float((np.maximum.accumulate(values) - values).max())
