"""A series' floor: the level that it never gives back.

A sawtooth, a burst and a daily cycle are all *excursions*: stretches above a level to which the
series later returns. What is left when they are taken out is the floor, and only that can leak.
"""

from dataclasses import dataclass

import numpy as np

from tensorsoak_judge.verdict.points import Mask, Points, block_lows, roughness

# A final climb this many times as long as any excursion is not one more of them.
OVERDUE = 1.5
MIN_TEETH = 3
MANY_TEETH = 14
# A trough that this many blocks stay above is floor, and not a dip between two bursts.
HELD_BLOCKS = 4
# Shares of the run.
SHORTEST_EDGE = 0.07
LONGEST_EXCURSION = 0.4


@dataclass(frozen=True)
class Excursion:
    start: int
    stop: int
    """The first point that is back on the floor."""
    seconds: float
    height: float

    @property
    def blocks(self) -> int:
        """Unlike `seconds`, not lengthened by an outage."""
        return self.stop - self.start


@dataclass(frozen=True)
class Floor:
    points: Points
    noise: float
    excursions: tuple[Excursion, ...]
    may_step: Mask
    """For each gap between points: whether the samples in it allow that the floor jumped."""
    beyond: Points
    """The block lows from the floor's last point on: an excursion not yet over, or a new leak."""

    @property
    def tallest_excursion(self) -> float:
        return max((excursion.height for excursion in self.excursions), default=0.0)


def find_floor(samples: Points, min_growth: float) -> Floor:
    lows, noise = block_lows(samples, min_growth)
    tolerance = tolerance_for(noise, min_growth)
    excursions = _passing_excursions(lows, tolerance)
    trough_noise = _trough_noise(samples, lows, excursions)
    if 2 * trough_noise > tolerance:
        # Teeth ran together wherever a trough was scraped high.
        tolerance = 2 * trough_noise
        excursions = _passing_excursions(lows, tolerance)
    floor = _without_final_excursion(
        lows[_between(lows, excursions, tolerance)], samples, lows, excursions, tolerance
    )
    if len(floor) >= 8:
        # Crowded excursions inflated the first estimate, and hid the troughs' own scatter.
        own = roughness(floor)
        noise = float(np.clip(noise, own, 2 * own))
    noise = max(noise, trough_noise)
    beyond = lows[lows.times >= floor.times[-1]]
    return Floor(floor, noise, tuple(excursions), _may_step(samples, floor), beyond)


def tolerance_for(noise: float, min_growth: float) -> float:
    """How far above the floor a point may lie and still be on it."""
    return max(3.5 * noise, min_growth / 2)


def find_excursions(lows: Points, tolerance: float) -> list[Excursion]:
    given_back = lows.values - np.minimum.accumulate(lows.values[::-1])[::-1]
    edges = np.flatnonzero(np.diff(given_back > tolerance, prepend=False))
    excursions = []
    for start, stop in edges.reshape(-1, 2).tolist():
        height = float(given_back[start:stop].max())
        if height > 2 * tolerance:
            seconds = float(lows.times[stop] - lows.times[max(start - 1, 0)])
            excursions.append(Excursion(start, stop, seconds, height))
    return excursions


def _passing_excursions(lows: Points, tolerance: float) -> list[Excursion]:
    """A long one that never left the floor is a decline, which the fit can follow."""
    return [
        excursion
        for excursion in find_excursions(lows, tolerance)
        if excursion.seconds < LONGEST_EXCURSION * lows.span or _is_tooth(lows, excursion)
    ]


def _may_step(samples: Points, floor: Points) -> Mask:
    bounds = np.searchsorted(samples.times, floor.times)
    jumps = np.maximum.reduceat(np.diff(samples.values, append=0)[: bounds[-1] + 1], bounds)[:-1]
    narrow = np.diff(floor.times) < SHORTEST_EDGE * samples.span
    possible: Mask = narrow | (jumps > 0.4 * np.diff(floor.values))
    return possible


def _is_tooth(lows: Points, excursion: Excursion) -> bool:
    """Whether it climbs from the floor to a top near its end."""
    values = lows.values[excursion.start : excursion.stop]
    return bool(excursion.start > 0 and values[-2:].max() - values[0] > 0.7 * excursion.height)


def _trough_noise(samples: Points, lows: Points, excursions: list[Excursion]) -> float:
    """A scrape misses the bottom of a tooth by up to the climb between two scrapes."""
    climbs = []
    for excursion in excursions:
        start, stop = np.searchsorted(samples.times, lows.times[[excursion.start, excursion.stop]])
        climbs.append(np.median(np.diff(samples.values[start : stop + 1])))
    # A few troughs can line up by chance, so they are trusted less.
    share = 0.7 if len(excursions) < MANY_TEETH else 0.35
    return share * float(np.median(climbs)) if climbs else 0.0


def _between(lows: Points, excursions: list[Excursion], tolerance: float) -> Mask:
    """The points between excursions, less those that are the foot of the next one."""
    if not excursions:
        return np.ones(len(lows), dtype=bool)
    starts = [0, *(excursion.stop for excursion in excursions)]
    stops = [*(excursion.start for excursion in excursions), len(lows)]
    tall = min(excursion.height for excursion in excursions) > 5 * tolerance
    crowded = _are_crowded(excursions) and (tall or len(excursions) >= MIN_TEETH)
    longest = max(excursion.seconds for excursion in excursions)
    if crowded and len(excursions) > 1:
        longest = max(longest, float(np.median(np.diff(lows.times[starts[1:]]))))
    keep = np.zeros(len(lows), dtype=bool)
    for start, stop in zip(starts, stops, strict=True):
        if start == stop:
            continue
        gap = lows[start:stop]
        if gap.span > OVERDUE * longest:
            keep[start:stop] = True
        elif crowded and start > 0:
            keep[start + gap.values.argmin()] = True
        else:
            keep[start:stop] = gap.values <= gap.values.min() + tolerance
            keep[start:stop] &= not crowded or np.arange(len(gap)) <= _last_lowest(gap)
    return keep


def _last_lowest(points: Points) -> int:
    return len(points) - 1 - int(points.values[::-1].argmin())


def _are_crowded(excursions: list[Excursion]) -> bool:
    """Whether they come one upon another, so that the floor shows only in their troughs."""
    away = sum(excursion.blocks + 1 for excursion in excursions)
    return away > 0.55 * (excursions[-1].stop + 1 - excursions[0].start)


def _without_final_excursion(
    floor: Points, samples: Points, lows: Points, excursions: list[Excursion], tolerance: float
) -> Points:
    """The run may have ended during an excursion, which then looks like floor."""
    widest = max((excursion.seconds for excursion in excursions), default=0.0)
    edge = samples.times[-1] - max(widest, SHORTEST_EDGE * samples.span)
    if excursions:
        after = lows[excursions[-1].stop :]
        trough = int(after.values.argmin())
        held = len(after) - trough > HELD_BLOCKS and not _are_crowded(excursions)
        if held or _is_sawtooth(samples, lows, excursions):
            edge = max(edge, after.times[trough])
        elif len(after) <= 2 and len(floor) > 4:
            # It ended on the way down, perhaps still short of the floor.
            floor = floor[floor.times < after.times[0]]
    return floor[~_surging(floor, edge, tolerance)]


def _is_sawtooth(samples: Points, lows: Points, excursions: list[Excursion]) -> bool:
    """Whether the excursions come one upon another, and the last ends in a full, sudden fall."""
    few = len(excursions) < MIN_TEETH and not _is_tooth(lows, excursions[-1])
    if few or not _are_crowded(excursions):
        return False
    ends = np.searchsorted(
        samples.times, lows.times[[excursions[-1].stop - 1, excursions[-1].stop]]
    )
    fall = -np.diff(samples.values[ends[0] : ends[1] + 1]).min()
    return bool(fall > 0.7 * np.median([one.height for one in excursions]))


def _surging(floor: Points, edge: float, tolerance: float) -> Mask:
    """Points past the edge that rise far faster than the floor did: perhaps a burst, cut short."""
    before = floor[floor.times <= edge]
    if len(before) < 3:
        return np.zeros(len(floor), dtype=bool)
    since, level = before.times[-1], before.values[-1]
    reach = max(floor.times[-1] - since, 1e-9)
    rate = max(level - np.interp(since - reach, before.times, before.values), 0) / reach
    surging: Mask = floor.values > level + 2 * rate * (floor.times - since) + 2 * tolerance
    return surging & (floor.times > edge)
