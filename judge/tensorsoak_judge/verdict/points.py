"""Samples, thinned to the lowest of each block, and their noise."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tensorsoak_judge.recording import Floats

Mask = NDArray[np.bool_]

BLOCK_COUNTS = (64, 45, 32, 23, 16)
# Fewer blocks blur the onset, so they must be this much smoother to be worth it.
SMOOTHER = 0.6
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


def roughness(points: Points) -> float:
    """The standard deviation of noise, from how far points lie off their neighbours' line."""
    if len(points) < 3:
        return 0.0
    times, values = points.times, points.values
    share = (times[1:-1] - times[:-2]) / (times[2:] - times[:-2])
    off_line = values[1:-1] - (1 - share) * values[:-2] - share * values[2:]
    spread = np.sqrt(1 + share**2 + (1 - share) ** 2)
    return MAD_TO_SIGMA * float(np.median(np.abs(off_line) / spread))


def _block_noise(lows: Points) -> float:
    # An idle first half must not hide how rough the second is.
    whole, late = roughness(lows), roughness(lows[len(lows) // 2 :])
    return late if late > 2 * whole else whole


def _lowest_of_blocks(samples: Points, count: int) -> Points:
    if len(samples) <= count:
        return samples
    edges = np.linspace(0, len(samples), count + 1).astype(int)
    lowest = [start + int(samples.values[start:stop].argmin()) for start, stop in pairwise(edges)]
    return samples[np.array(lowest)]
