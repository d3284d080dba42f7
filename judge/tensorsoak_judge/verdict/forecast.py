"""When a process's ID counter will wrap, and what that will do under its policy."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tensorsoak_judge.model.recording import Role, Series
from tensorsoak_judge.support.units import format_number
from tensorsoak_judge.verdict import wording
from tensorsoak_judge.verdict.findings import Forecast

_INT32_IDS = 2**31
_CENTURY = 100 * 365.25 * 86400


def forecast_wrap(process: Sequence[Series]) -> Forecast | None:
    """None if it exports no counter, or the counter stands still."""
    counter, room = _latest(process, Role.NEXT_ID), _latest(process, Role.IDS_LEFT)
    moving = counter or (room and replace(room, values=-room.values))
    if not moving or moving.by_row or len(moving.times) < 2 or not (rate := usual_rate(moving)):
        return None
    next_id = float(counter.values[-1]) if counter else None
    left = float(room.values[-1]) if room else _INT32_IDS - float(moving.values[-1])
    policy = _policy(process)
    if left <= 0:
        return None  # It is wider than 32 bits.

    outlook, to_collision = f"wraps {time_left(left / rate, moving)}", None
    if policy not in (None, "legacy", "workaround"):
        outlook += f", which is harmless under {policy}"
    elif next_id is not None and next_id < 0:
        to_collision = -next_id / rate
        outlook = "has wrapped, and comes round to IDs that are still in use"
    elif policy == "workaround" and next_id is not None:
        to_collision = (2 * left + next_id) / rate
        outlook += ", and comes round to IDs in use"
    elif policy == "legacy":
        outlook += ", and under legacy every later handle leaks"
    if to_collision:
        outlook += f" {time_left(to_collision, moving)}"
    text = f"at {format_number(rate)} IDs a second, the ID counter {outlook}"
    return Forecast(moving.target, left / rate, text, seconds_to_collision=to_collision)


def has_rolled_over(process: Sequence[Series]) -> bool:
    """Its IDs are negative, under the policy that then leaks every handle."""
    if any(one.traced and one.traced.has_rolled_over for one in process):
        return True
    counter = _latest(process, Role.NEXT_ID)
    return bool(counter and counter.values[-1] < 0 and _policy(process) in (None, "legacy"))


def _latest(process: Sequence[Series], role: Role) -> Series | None:
    having = (one for one in process if one.role is role and len(one.times))
    return max(having, key=lambda one: one.times[-1], default=None)


def _policy(process: Sequence[Series]) -> str | None:
    info = _latest(process, Role.POLICY)
    return info.labels.get("policy") if info else None


def usual_rate(counter: Series) -> float:
    """Of the later half. The median ignores jumps, and a fall is a wrap or a restart."""
    every = max(1, len(counter.times) // 20)
    steps, gaps = np.diff(counter.values), np.diff(counter.times)
    starts = np.arange(0, len(steps), every)
    gained, took = (np.add.reduceat(part * (steps >= 0), starts) for part in (steps, gaps))
    gained, took = gained[took > 0], took[took > 0]
    if not len(took):
        return 0.0
    later = slice(len(took) // 2, None)
    # A counter that seldom ticks has a median of 0.
    return float(np.median(gained[later] / took[later]) or gained[later].sum() / took[later].sum())


def time_left(seconds: float, series: Series) -> str:
    return "in over a century" if seconds > _CENTURY else f"in {wording.length(seconds, series)}"
