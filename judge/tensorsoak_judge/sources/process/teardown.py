"""Where the work of a process that ended normally gives way to its teardown.

A teardown may rise, as when a result is saved, which is no leak. Or it may fall, as when all is
freed, which would make a leak look like a burst that passed.
"""

import numpy as np

from tensorsoak_judge.model.recording import Floats

# Each is a share of the life, and the most seconds that it may come to.
ALWAYS_TEARDOWN = (0.1, 1.0)
LONGEST_RISE = (0.25, 1800.0)
LONGEST_STEADY_RISE = (0.2, 300.0)
LONGEST_FALL = (0.4, 3600.0)


def climbs(values: Floats, parts: int = 4) -> bool:
    """Whether the floor rises from each part to the next, by a fair share of the whole range."""
    if len(values) < parts:
        return False
    gains = np.diff([part.min() for part in np.array_split(values, parts)])
    return bool(gains.min() > np.ptp(values) / (5 * parts))


def samples_before_teardown(times: Floats, values: Floats, slack: float) -> int:
    """A move of less than `slack` is no sign of one."""

    def start_of(stretch: tuple[float, float]) -> int:
        share, most = stretch
        return int(np.searchsorted(times, times[-1] - min(share * np.ptp(times), most))) + 1

    end = start_of(ALWAYS_TEARDOWN)
    foot = _foot_of_rise(values[:end], start_of(LONGEST_RISE), slack)
    if foot > start_of(LONGEST_STEADY_RISE) or not climbs(values[foot:end]):
        end = foot
    return _top_before_fall(values[:end], start_of(LONGEST_FALL), slack)


def _foot_of_rise(values: Floats, earliest: int, slack: float) -> int:
    """Where the values break away from both the level and the pace that they had before."""
    highs = np.maximum.accumulate(values[:earliest])
    recent = highs[len(highs) // 2 :]
    pace = (recent[-1] - recent[0]) / len(recent)
    # A leak may come in steps, so one more of those is no break.
    step = np.diff(recent).max(initial=0)
    late = values[earliest:]
    above = np.flatnonzero(late > highs[-1] + 2 * pace * np.arange(len(late)) + step + slack)
    return earliest + int(above[0]) if len(above) else len(values)


def _top_before_fall(values: Floats, earliest: int, slack: float) -> int:
    """Where a climb to new heights ended, if much of it was then given back."""
    end = len(values) - int(values[::-1].argmax())
    first_half, second_half = values[: end // 2], values[end // 2 : end]
    if end < earliest or not climbs(second_half, parts=3):
        return len(values)
    gained = values[end - 1] - first_half.max()
    is_new_height = gained > np.ptp(second_half) / 4
    return end if is_new_height and values[end - 1] - values[-1] > slack else len(values)
