"""What can be told of a stretch that is too short for a verdict: does it rise, and how?"""

import numpy as np

from tensorsoak_judge.model.recording import BRIEF_SECONDS, Floats
from tensorsoak_judge.verdict.envelope import lasting_minimum

# A warm-up's later rise is at most this share of its earlier one.
SLOWING = 0.6


def steepest_rise(times: Floats, kept: Floats, seconds: float) -> tuple[int, int]:
    """The first and last index of the greatest rise within so long, or between two samples."""
    ends = np.maximum(times.searchsorted(times + seconds, "right") - 1, np.arange(len(times)) + 1)
    ends = np.minimum(ends, len(times) - 1)
    first = int((kept[ends] - kept).argmax())
    return first, int(ends[first])


def without_rise(values: Floats, first: int, last: int) -> Floats:
    """As if it had stayed level from `first` to `last`."""
    kept = lasting_minimum(values)
    return np.asarray(values - (np.clip(kept, kept[first], kept[last]) - kept[first]))


def sustained_rise(times: Floats, values: Floats, steps: int = 2) -> float:
    """What it gained and kept, without so many quick steps, such as a start-up and a result."""
    kept = lasting_minimum(values)
    for _ in range(steps):
        kept = without_rise(kept, *steepest_rise(times, kept, BRIEF_SECONDS / 2))
    return float(kept[-1] - kept[0])


def slows_down(values: Floats) -> bool:
    if len(values) < 3:
        return False
    first, middle, last = (float(part.mean()) for part in np.array_split(values, 3))
    return last - middle < SLOWING * (middle - first)
