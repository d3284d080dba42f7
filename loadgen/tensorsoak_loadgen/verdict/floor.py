"""A series' floor: the level that it never gives back.

A sawtooth, a burst and a daily cycle are all *excursions*: stretches above a level to which the
series later returns. What is left when they are taken out is the floor, and only that can leak.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tensorsoak_loadgen.series import Floats

Mask = NDArray[np.bool_]

BLOCK_COUNTS = (64, 45, 32, 23, 16)
# Fewer blocks blur the onset, so they must be this much smoother to be worth it.
SMOOTHER = 0.6
# A final climb this many times as long as any excursion is not one more of them.
OVERDUE = 1.5
MIN_TEETH = 3
SHORTEST_EDGE = 0.07
LONGEST_EXCURSION = 0.4
MAD_TO_SIGMA = 1.4826


@dataclass(frozen=True)
class Points:
    times: Floats
    values: Floats

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, which: slice | Mask | NDArray[np.intp]) -> "Points":
        return Points(self.times[which], self.values[which])

    @property
    def span(self) -> float:
        return float(self.times[-1] - self.times[0])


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
    final_surge: float
    """How far the series ends above the floor, in a rise too recent to judge."""


def find_floor(samples: Points, min_growth: float) -> Floor:
    lows, noise = block_lows(samples, min_growth)
    tolerance = tolerance_for(noise, min_growth)
    # A long one that never left the floor is a decline, which the fit can follow.
    excursions = [
        excursion
        for excursion in find_excursions(lows, tolerance)
        if excursion.seconds < LONGEST_EXCURSION * samples.span or _is_tooth(lows, excursion)
    ]
    floor = lows[_between(lows, excursions, tolerance)]
    widest = max((excursion.seconds for excursion in excursions), default=0.0)
    edge = samples.times[-1] - max(widest, SHORTEST_EDGE * samples.span)
    if _is_sawtooth(samples, lows, excursions):
        # Its last trough is as good as any other.
        last_stop = excursions[-1].stop
        edge = max(edge, lows.times[last_stop + lows.values[last_stop:].argmin()])
    floor = floor[~_surging(floor, edge, tolerance)]
    noise = max(noise, _trough_noise(samples, lows, excursions))
    if len(floor) >= 8:
        noise = max(noise, roughness(floor))
    surge = float(lows.values[-1] - floor.values[-1])
    return Floor(floor, noise, tuple(excursions), _may_step(samples, floor), surge)


def without_dropouts(samples: Points, min_growth: float) -> Points:
    """One bad scrape far below its neighbours would make all before it an excursion."""
    values = samples.values
    depth = np.minimum(values[:-2], values[2:]) - values[1:-1]
    usual = np.quantile(np.abs(np.diff(values)), 0.9)
    return samples[~np.pad(depth > max(min_growth, 5 * usual), 1)]


def block_lows(samples: Points, min_growth: float) -> tuple[Points, float]:
    """The lowest sample of each block, and their noise. Blocks widen to swallow a fast sawtooth."""
    best = _lowest_of_blocks(samples, BLOCK_COUNTS[0])
    best_noise = _block_noise(best)
    for count in BLOCK_COUNTS[1:]:
        if best_noise < min_growth / 8:
            break
        lows = _lowest_of_blocks(samples, count)
        if (noise := _block_noise(lows)) < SMOOTHER * best_noise:
            best, best_noise = lows, noise
    return best, best_noise


def tolerance_for(noise: float, min_growth: float) -> float:
    """How far above the floor a point may lie and still be on it."""
    return max(3.5 * noise, min_growth / 2)


def roughness(points: Points) -> float:
    """The noise's σ, from how far each point lies off the line through its neighbours."""  # noqa: RUF002
    if len(points) < 3:
        return 0.0
    times, values = points.times, points.values
    share = (times[1:-1] - times[:-2]) / (times[2:] - times[:-2])
    off_line = values[1:-1] - (1 - share) * values[:-2] - share * values[2:]
    spread = np.sqrt(1 + share**2 + (1 - share) ** 2)
    return MAD_TO_SIGMA * float(np.median(np.abs(off_line) / spread))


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


def _block_noise(lows: Points) -> float:
    # An idle first half must not hide how rough the second is.
    whole, late = roughness(lows), roughness(lows[len(lows) // 2 :])
    return late if late > 2 * whole else whole


def _may_step(samples: Points, floor: Points) -> Mask:
    bounds = np.searchsorted(samples.times, floor.times)
    jumps = np.maximum.reduceat(np.diff(samples.values, append=0)[: bounds[-1] + 1], bounds)[:-1]
    narrow = np.diff(floor.times) < SHORTEST_EDGE * samples.span
    possible: Mask = narrow | (jumps > 0.4 * np.diff(floor.values))
    return possible


def _lowest_of_blocks(samples: Points, count: int) -> Points:
    if len(samples) <= count:
        return samples
    edges = np.linspace(0, len(samples), count + 1).astype(int)
    lowest = [
        start + int(samples.values[start:stop].argmin())
        for start, stop in zip(edges[:-1], edges[1:], strict=True)  # noqa: RUF007
    ]
    return samples[np.array(lowest)]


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
    return 0.7 * float(np.median(climbs)) if climbs else 0.0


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


def _is_sawtooth(samples: Points, lows: Points, excursions: list[Excursion]) -> bool:
    """Whether the excursions come one upon another, and the last ends in a full, sudden fall."""
    if len(excursions) < MIN_TEETH or not _are_crowded(excursions):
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
