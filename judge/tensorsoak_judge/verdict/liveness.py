"""Crashes and stalls, from the series that say how a process is doing."""

import signal
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorsoak_judge.model.recording import MIN_DOWN_SAMPLES, Role, Series
from tensorsoak_judge.support.units import format_duration
from tensorsoak_judge.verdict.findings import Kind, Symptom
from tensorsoak_judge.verdict.restarts import reported_restarts

MIN_OUTAGE_SHARE = 0.25
MIN_STALL_SAMPLES = 10
# A silence is sustained when it is this many times as long as any that ended.
LONGER_THAN_EVER = 3.0
# With few ticks to go by, an ordinary wait can be several times the longest yet seen.
FEW_TICKS = 10
MIN_STALL_SHARE = 0.1
ALWAYS_SUSTAINED_SECONDS = 300.0


@dataclass(frozen=True)
class Liveness:
    symptoms: tuple[Symptom, ...]
    idle_since: float | None
    """When the work was cut short by a crash, a stall, or a pause that lasts to the end."""


def read_liveness(series: Sequence[Series]) -> Liveness:
    def having(role: Role) -> list[Series]:
        return [one for one in series if one.role is role and len(one.values)]

    restarts = reported_restarts(series) or []
    crashes = [
        *(_exit(one) for one in having(Role.EXIT_STATUS)),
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
    return Liveness(symptoms, min((end for end in ends if end is not None), default=None))


def _crash(what: str, time: float) -> Symptom:
    return Symptom(Kind.CRASH, f"{what} at {format_duration(time)}", time)


def _exit(exit_status: Series) -> Symptom | None:
    status, time = int(exit_status.values[-1]), float(exit_status.times[-1])
    if status >= 0:
        return _crash(f"the command exited with status {status}", time) if status else None
    names = {known.value: f" ({known.name})" for known in signal.Signals}
    return _crash(f"the command was killed by signal {-status}{names.get(-status, '')}", time)


def _failure(failed: Series) -> Symptom | None:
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
    # An outage that lasts to the end need only be much longer than the earlier ones.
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
    # Time counts only while the counter should have moved, and was being sampled.
    intervals = np.diff(times, prepend=times[0])
    clock = np.cumsum(np.where(excused, 0, np.minimum(intervals, 3 * np.median(intervals))))
    ticks = np.flatnonzero(np.diff(progress.values)) + 1
    last = int(ticks[-1]) if len(ticks) else 0
    silence = clock[-1] - clock[last]
    longest_wait = np.diff(clock[ticks], prepend=0).max(initial=0)
    margin = LONGER_THAN_EVER * (2 if len(ticks) < FEW_TICKS else 1)
    sustained = min(MIN_STALL_SHARE * clock[-1], ALWAYS_SUSTAINED_SECONDS)
    if (~excused[last + 1 :]).sum() < MIN_STALL_SAMPLES:
        return None
    if silence < max(sustained, margin * longest_wait):
        return None
    since = float(times[last])
    what = f"stopped at {format_duration(since)}" if len(ticks) else "never moved"
    return Symptom(Kind.STALL, f"{progress.name} {what}, with no pause or failure reported", since)
