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


@dataclass(frozen=True)
class Floor:
    points: Points
    noise: float
    excursions: tuple[Excursion, ...]
    final_surge: float
    """How far the series ends above the floor, in a rise too recent to judge."""


def find_floor(samples: Points, min_growth: float) -> Floor:
    lows, noise = block_lows(samples, min_growth)
    tolerance = tolerance_for(noise, min_growth)
    # A longer one is a decline, which the fit can follow.
    excursions = [
        excursion
        for excursion in find_excursions(lows, tolerance)
        if excursion.seconds < LONGEST_EXCURSION * samples.span
    ]
    floor = lows[_between(lows, excursions, tolerance)]
    widest = max((excursion.seconds for excursion in excursions), default=0.0)
    edge = samples.times[-1] - max(widest, SHORTEST_EDGE * samples.span)
    floor = floor[~_surging(floor, edge, tolerance)]
    if len(floor) >= 8:
        noise = max(noise, roughness(floor))
    return Floor(floor, noise, tuple(excursions), float(lows.values[-1] - floor.values[-1]))


def block_lows(samples: Points, min_growth: float) -> tuple[Points, float]:
    """The lowest sample of each block, and their noise. Blocks widen to swallow a fast sawtooth."""
    best = _lowest_of_blocks(samples, BLOCK_COUNTS[0])
    best_noise = roughness(best)
    for count in BLOCK_COUNTS[1:]:
        if best_noise < min_growth / 8:
            break
        lows = _lowest_of_blocks(samples, count)
        if (noise := roughness(lows)) < SMOOTHER * best_noise:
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


def _lowest_of_blocks(samples: Points, count: int) -> Points:
    if len(samples) <= count:
        return samples
    edges = np.linspace(0, len(samples), count + 1).astype(int)
    lowest = [
        start + int(samples.values[start:stop].argmin())
        for start, stop in zip(edges[:-1], edges[1:], strict=True)  # noqa: RUF007
    ]
    return samples[np.array(lowest)]


def _between(lows: Points, excursions: list[Excursion], tolerance: float) -> Mask:
    """The points between excursions, less those that are the foot of the next one."""
    if not excursions:
        return np.ones(len(lows), dtype=bool)
    keep = np.zeros(len(lows), dtype=bool)
    widest = max(excursion.seconds for excursion in excursions)
    typical = float(np.median([excursion.seconds for excursion in excursions]))
    starts = [0, *(excursion.stop for excursion in excursions)]
    stops = [*(excursion.start for excursion in excursions), len(lows)]
    for start, stop in zip(starts, stops, strict=True):
        if start == stop:
            continue
        gap = lows[start:stop]
        if gap.span > OVERDUE * widest:
            keep[start:stop] = True
        elif gap.span > typical / 2:
            keep[start:stop] = gap.values <= gap.values.min() + tolerance
        else:
            keep[start + gap.values.argmin()] = True
    return keep


def _surging(floor: Points, edge: float, tolerance: float) -> Mask:
    """Points past the edge that rise far faster than the floor did: perhaps a burst, cut short."""
    before = floor[floor.times <= edge]
    if len(before) < 3:
        return np.zeros(len(floor), dtype=bool)
    since = before.times[-1]
    reach = max(floor.times[-1] - since, 1e-9)
    recent_rate = (
        before.values[-1] - np.interp(since - reach, before.times, before.values)
    ) / reach
    allowed = before.values[-1] + 2 * max(recent_rate, 0) * (floor.times - since) + 2 * tolerance
    surging: Mask = (floor.times > edge) & (floor.values > allowed)
    return surging
