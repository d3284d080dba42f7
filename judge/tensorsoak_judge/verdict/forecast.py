"""When a process's ID counter will wrap, and what that will do under its policy."""

from collections.abc import Sequence

import numpy as np

from tensorsoak_judge.model.recording import Role, Series
from tensorsoak_judge.support.units import format_duration, format_number
from tensorsoak_judge.verdict.findings import Forecast

_INT32_IDS = 2**31
_CENTURY = 100 * 365.25 * 86400


def forecast(process: Sequence[Series]) -> Forecast | None:
    """None if it exports no counter, or the counter stands still."""

    def latest(role: Role) -> Series | None:
        having = (one for one in process if one.role is role and len(one.times))
        return max(having, key=lambda one: one.times[-1], default=None)

    counter, room, info = latest(Role.NEXT_ID), latest(Role.IDS_LEFT), latest(Role.POLICY)
    if not (moving := counter or room) or moving.by_row or len(moving.times) < 2:
        return None
    # Use the median rate, which ignores jumps and wraps.
    every = max(1, len(moving.times) // 20)
    rates = np.abs(np.diff(moving.values[::every]) / np.diff(moving.times[::every]))
    if not (rate := float(np.median(rates[len(rates) // 2 :]))):
        return None
    next_id = float(counter.values[-1]) if counter else None
    left = float(room.values[-1]) if room else _INT32_IDS - float(moving.values[-1])
    policy = info.labels.get("policy") if info else None
    if left <= 0:
        return None  # It is wider than 32 bits.

    def after(ids: float) -> str:
        seconds = ids / rate
        return "in over a century" if seconds > _CENTURY else f"in {format_duration(seconds)}"

    if policy not in (None, "legacy", "workaround"):
        outlook = f"wraps {after(left)}, which is harmless under {policy}"
    elif next_id is not None and next_id < 0:
        outlook = f"has wrapped, and comes round to IDs that are still in use {after(-next_id)}"
    elif policy == "workaround" and next_id is not None:
        outlook = f"wraps {after(left)}, and comes round to IDs in use {after(2 * left + next_id)}"
    else:
        outlook = f"wraps {after(left)}" + ", and under legacy every later handle leaks" * bool(
            policy == "legacy"
        )
    text = f"at {format_number(rate)} IDs a second, the ID counter {outlook}"
    return Forecast(moving.target, left / rate, text)
