"""The end of a process that exited by itself, which may save a result or free its memory."""

import numpy as np

from tensorsoak_judge.model.recording import BRIEF_SECONDS, Floats
from tensorsoak_judge.verdict.envelope import deepest_fall, lasting_minimum
from tensorsoak_judge.verdict.rises import steepest_rise, without_rise
from tensorsoak_judge.verdict.trend import LAST_QUARTER, LAST_TWO_FIFTHS, LATER_HALF, index_at

# A rise is one step if this share of all the growth in the later half is within it.
ONE_STEP = 0.85
# However short the run, a step takes no more than this share of it.
LONGEST_STEP = 0.12


def without_last_step(times: Floats, values: Floats, threshold: float) -> Floats | None:
    """None unless the last quarter has one brief step. Any other growth stays in the values."""
    start, kept = index_at(times, LAST_QUARTER) - 1, lasting_minimum(values)
    seconds = min(BRIEF_SECONDS, LONGEST_STEP * float(np.ptp(times)))
    first, last = (start + i for i in steepest_rise(times[start:], kept[start:], seconds))
    step, growth = kept[last] - kept[first], kept[-1] - kept[index_at(times, LATER_HALF)]
    is_step = step > threshold and step >= min(ONE_STEP * growth, growth - threshold / 2)
    return without_rise(values, first, last) if is_step else None


def release_index(times: Floats, values: Floats, threshold: float) -> int | None:
    """Where a late fall begins that is far deeper than any before it, and that lasts."""
    later = index_at(times, LATER_HALF)
    halfway = (values[later:].max() + values[-1]) / 2
    below = len(values) - int((values[::-1] >= halfway).argmax())
    # A slow fall began as long before its halfway point as it went on after it.
    start = max(later, below - 1 - int((np.diff(values[below - 1 :]) < 0).sum()))
    top = below - 1 - int(values[start:below][::-1].argmax())
    fall = values[top] - values[top:].min()
    is_deep = fall > max(threshold, 2 * deepest_fall(values[later : top + 1]))
    if is_deep and top >= index_at(times, LAST_TWO_FIFTHS):
        return top + 1
    # The last sample may have caught it as it exited, and would pass for a trough.
    return len(values) - 1 if values[-2] - values[-1] > threshold else None
