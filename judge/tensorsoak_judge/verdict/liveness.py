"""Crashes and stalls, from the series that say how a process is doing."""

import re
import signal
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorsoak_judge.model.recording import Role, Series
from tensorsoak_judge.support.units import format_duration
from tensorsoak_judge.verdict.findings import Kind, Symptom

EXIT_STATUS = "command_exit_status"
"""The name of a failure series that holds a command's status, or the negative of its signal."""
# Exporters derive the start time from the boot time, which moves with the clock.
START_TIME_JITTER_SECONDS = 1.5
MIN_DOWN_SAMPLES = 3
MIN_OUTAGE_SHARE = 0.25
MIN_STALL_SAMPLES = 10
# A silence is sustained when it is this many times as long as any that ended.
LONGER_THAN_EVER = 3.0
# With few ticks to go by, an ordinary wait can be several times the longest yet seen.
FEW_TICKS = 10
MIN_STALL_SHARE = 0.1
ALWAYS_SUSTAINED_SECONDS = 300.0


@dataclass(frozen=True)
class Vitals:
    symptoms: tuple[Symptom, ...]
    restarts: tuple[float, ...] | None
    """None if the process exports no start time, no counter and no pid."""
    idle_since: float | None
    """When the work was cut short by a crash, a stall, or a pause that lasts to the end."""


def read_vitals(series: Sequence[Series]) -> Vitals:
    def having(role: Role) -> list[Series]:
        return [one for one in series if one.role is role and len(one.values)]

    start_times = having(Role.START_TIME)
    restarts = sorted({time for one in start_times for time in _restarts(one)})
    crashes = [
        *(_failure(one) for one in having(Role.FAILED)),
        *(_crash("the process restarted", time) for time in restarts[:1]),
        *(_outage(one) for one in having(Role.UP) if not restarts),
    ]
    excuses = having(Role.PAUSED) + having(Role.FAILED)
    stalls = [_stall(one, excuses) for one in having(Role.PROGRESS)]
    # While one counter moves, the process works.
    stall = stalls[0] if stalls and all(stalls) else None
    crash = min(filter(None, crashes), key=lambda symptom: symptom.onset or 0.0, default=None)
    symptoms = tuple(filter(None, (crash, stall)))
    ends = [symptom.onset for symptom in symptoms]
    ends += [_final_stretch(one, 1) for one in having(Role.PAUSED)]
    if not start_times:
        # A counter starts again with its process.
        restarts = sorted({time for one in having(Role.PROGRESS) for time in _resets(one)})
    has_pid = any(re.search(r"\bpid=", f"{one.name} {one.target}") for one in series)
    return Vitals(
        symptoms,
        tuple(restarts) if start_times or having(Role.PROGRESS) or has_pid else None,
        min((end for end in ends if end is not None), default=None),
    )


def _crash(what: str, time: float) -> Symptom:
    return Symptom(Kind.CRASH, f"{what} at {format_duration(time)}", time)


def _restarts(start_time: Series) -> list[float]:
    changed = np.abs(np.diff(start_time.values)) > START_TIME_JITTER_SECONDS
    return [float(time) for time in start_time.times[1:][changed]]


def _resets(progress: Series) -> list[float]:
    return [float(time) for time in progress.times[1:][np.diff(progress.values) < 0]]


def _exit(status: int) -> str:
    if status > 0:
        return f"the command exited with status {status}"
    names = {known.value: f" ({known.name})" for known in signal.Signals}
    return f"the command was killed by signal {-status}{names.get(-status, '')}"


def _failure(failed: Series) -> Symptom | None:
    if failed.name == EXIT_STATUS and failed.values[-1]:
        return _crash(_exit(int(failed.values[-1])), float(failed.times[-1]))
    times = failed.times[failed.values >= 1]
    return _crash("the service reported a failure", float(times[0])) if len(times) else None


def _final_stretch(flag: Series, value: int) -> float | None:
    """Since when the flag has had this value, if it ends with it."""
    other = np.flatnonzero(flag.values != value)
    first = other[-1] + 1 if len(other) else 0
    return float(flag.times[first]) if first < len(flag.times) else None


def _outage(up: Series) -> Symptom | None:
    answered = np.flatnonzero(up.values != 0)
    if not len(answered):
        return None
    missed = np.diff(answered, append=len(up.values)) - 1
    needed = np.full(len(missed), MIN_OUTAGE_SHARE * len(up.values))
    # An outage that has not ended need only stand out from those that did.
    needed[-1] = min(needed[-1], LONGER_THAN_EVER * missed[:-1].max(initial=0))
    sustained = answered[missed >= np.maximum(needed, MIN_DOWN_SAMPLES)]
    if not len(sustained):
        return None
    return _crash("the target stopped answering", float(up.times[sustained[0] + 1]))


def _stall(progress: Series, excuses: Sequence[Series]) -> Symptom | None:
    times = progress.times
    excused = np.zeros(len(times), dtype=bool)
    for flag in excuses:
        excused |= np.interp(times, flag.times, flag.values) > 0
    # This clock runs only while the counter should, and was seen to.
    intervals = np.diff(times, prepend=times[0])
    clock = np.cumsum(np.where(excused, 0, np.minimum(intervals, 3 * np.median(intervals))))
    ticks = np.flatnonzero(np.diff(progress.values)) + 1
    last = int(ticks[-1]) if len(ticks) else 0
    silence = clock[-1] - clock[last]
    longest_wait = np.diff(clock[ticks], prepend=0).max(initial=0)
    patience = LONGER_THAN_EVER * (2 if len(ticks) < FEW_TICKS else 1)
    sustained = min(MIN_STALL_SHARE * clock[-1], ALWAYS_SUSTAINED_SECONDS)
    if (~excused[last + 1 :]).sum() < MIN_STALL_SAMPLES:
        return None
    if silence < max(sustained, patience * longest_wait):
        return None
    since = float(times[last])
    what = f"stopped at {format_duration(since)}" if len(ticks) else "never moved"
    return Symptom(Kind.STALL, f"{progress.name} {what}, with no pause or failure reported", since)
