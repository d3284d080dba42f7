"""The lower envelope of a series: the level that it never gives back."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tensorsoak_judge.model.recording import Floats

# Enough to place a leak that starts in the last fifth, and few enough that each holds a trough.
BLOCKS = 40
# The share of a segment that may be warm-up, whatever its shape.
WARM_UP = 0.3


@dataclass(frozen=True)
class Envelope:
    lows: Floats
    """The least sample in each of the equal blocks of time."""
    highs: Floats
    """The greatest."""
    blocks: NDArray[np.intp]
    """The blocks in which the series comes down to its envelope, or the envelope rises."""
    levels: Floats
    """The envelope in each of those."""
    falls: Floats
    """By a number of blocks: the deepest fall from a level that had been held for so long."""

    @property
    def line(self) -> Floats:
        """The envelope in every block."""
        return np.interp(np.arange(len(self.lows)), self.blocks, self.levels)

    @property
    def troughs(self) -> Floats:
        """What has been kept so far. Unlike `line`, it counts a final rise in full."""
        return lasting_minimum(self.lows)

    @property
    def peaks(self) -> Floats:
        """The high-water mark, without the peaks of the warm-up, which may never be met again."""
        first = round(WARM_UP * len(self.highs))
        return np.append(self.highs[:first], np.maximum.accumulate(self.highs[first:]))

    @property
    def swing(self) -> float:
        """The deepest fall from one block to a later one."""
        return float(self.falls[1])


def find_envelope(times: Floats, values: Floats, tolerance: float) -> Envelope:
    """A final rise counts only as far as it exceeds the earlier rises that were given back."""
    edges = np.linspace(times[0], times[-1], min(BLOCKS, len(times)), endpoint=False)
    starts = times.searchsorted(edges)
    lows, highs = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    falls = _deepest_falls(lows)
    kept = lasting_minimum(lows)
    may_fall = np.where(_are_troughs(lows, tolerance), 0, falls[len(lows) : 0 : -1])
    trusted = np.maximum.accumulate(np.maximum(kept - may_fall, kept[0]))
    blocks = np.flatnonzero(
        (lows <= trusted + tolerance) | (np.diff(trusted, prepend=kept[0]) > tolerance)
    )
    return Envelope(lows, highs, blocks, trusted[blocks], falls)


def lasting_minimum(values: Floats) -> Floats:
    """At each sample, the least of it and all that follow."""
    return np.minimum.accumulate(values[::-1])[::-1]


def deepest_fall(values: Floats) -> float:
    return float((np.maximum.accumulate(values) - values).max())


def _are_troughs(lows: Floats, tolerance: float) -> NDArray[np.bool_]:
    """A block that has just fallen as far as any earlier fall has no more to give back."""
    fifth = round(len(lows) / 5)
    recent = np.maximum(np.arange(len(lows))[:, None] - np.arange(fifth + 1), 0)
    drops = lows[recent].max(axis=1) - lows
    before = np.append(np.zeros(fifth), np.maximum.accumulate(drops))[: len(lows)]
    return np.asarray((np.abs(drops - before) <= tolerance / 2) & (before > tolerance))


def _deepest_falls(lows: Floats) -> Floats:
    # A run that begins above its envelope began part of the way through a cycle. The rise that
    # came before the first sample is taken to mirror the first fall.
    first_fall = lows[: lows.argmin() + 1]
    levels = np.concatenate([first_fall[np.flatnonzero(first_fall >= lows[0])[-1] :][::-1], lows])
    # A row for each first block, and a column for each number of blocks.
    last = np.minimum(np.arange(len(levels))[:, None] + np.arange(len(lows) - 1), len(levels) - 1)
    held = np.minimum.accumulate(levels[last], axis=1)
    after = np.append(lasting_minimum(levels), np.inf)[last + 1]
    return np.concatenate([[0], (held - after).max(axis=0, initial=0), [0]])
