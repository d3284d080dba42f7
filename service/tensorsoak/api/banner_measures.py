"""What the banner measures: how much is held for nothing, and how fast things move."""

from collections.abc import Callable, Sequence
from itertools import dropwhile, islice, pairwise, takewhile
from typing import NamedTuple

from tensorsoak.training.snapshot import Snapshot, State

# Empty tables keep some capacity. The host's allowance is less than one leaked model.
NATIVE_SLACK_BYTES = 2**20
HOST_SLACK_BYTES = 2**10
# A table that resizes rises once or twice. A leak goes on.
MIN_RISES = 3
MAX_RISES = 10
FAST_FORWARD_READINGS = 5
STALL_SECONDS = 2.0
# Pacing rests after a step for as long as its IDs are worth, and no step takes this many.
STALL_IDS = 2000
# Steps run in batches, so a shorter span gives no rate.
MIN_RATE_SECONDS = 0.25


class Reading(NamedTuple):
    seconds: float
    """On a monotonic clock."""
    snapshot: Snapshot


class Surplus(NamedTuple):
    """What the agent does not need and no collection will free. All 0 in a healthy run."""

    undisposed: int
    unowned: int
    orphans: int
    function_instances: int
    host_bytes: int
    unexplained_bytes: int
    """Native bytes, when none of the counts accounts for them."""

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Surplus":
        start, uncollected = snapshot.held_at_start, snapshot.uncollected
        counts = (
            max(0, snapshot.logical - start.tensors - uncollected.tensors),
            max(0, snapshot.native - snapshot.logical),
            snapshot.live - snapshot.native,
            snapshot.function_instances,
        )
        host = snapshot.host_bytes - uncollected.host_bytes
        native = snapshot.native_bytes - start.native_bytes
        is_explained = any(counts) or uncollected.tensors or native <= NATIVE_SLACK_BYTES
        return cls(*counts, host if host > HOST_SLACK_BYTES else 0, 0 if is_explained else native)


def held_bytes(snapshot: Snapshot) -> int:
    return snapshot.native_bytes + snapshot.host_bytes


def uncollected_bytes(snapshot: Snapshot) -> int:
    return snapshot.uncollected.native_bytes + snapshot.uncollected.host_bytes


def since_last_event(readings: Sequence[Reading]) -> list[Reading]:
    """Newest first. Whatever starts or stops a leak is an event, so older readings mislead."""

    def last_event(snapshot: Snapshot) -> int:
        return snapshot.events[-1].sequence if snapshot.events else 0

    return _while_same(readings, last_event)


def leak_bytes_per_second(readings: Sequence[Reading]) -> float | None:
    """Measured from rise to rise, so that the rests of a lumpy leak count. None if it is flat."""
    surpluses = ((each, Surplus.of(each.snapshot)) for each in since_last_event(readings))
    risen = (
        reading
        for (reading, after), (_, before) in pairwise(surpluses)
        if any(now > then for now, then in zip(after, before, strict=True))
    )
    rises = list(islice(risen, MAX_RISES))
    if len(rises) < MIN_RISES:
        return None
    return _per_second(rises, lambda snapshot: held_bytes(snapshot) - uncollected_bytes(snapshot))


def is_stalled(readings: Sequence[Reading]) -> bool:
    now = readings[-1]
    still = _while_same(readings, lambda snapshot: (snapshot.step, snapshot.state, snapshot.rate))
    rested = now.seconds - still[-1].seconds
    return now.snapshot.state is State.RUNNING and rested >= _longest_rest(now.snapshot)


def ids_per_second(readings: Sequence[Reading]) -> float:
    """As measured, since the set rate may be out of reach. In a pause, as it was before."""
    rate = readings[-1].snapshot.rate

    def is_running(reading: Reading) -> bool:
        return reading.snapshot.state is State.RUNNING

    at_this_rate = _while_same(readings, lambda snapshot: snapshot.rate)
    running = list(takewhile(is_running, dropwhile(lambda r: not is_running(r), at_this_rate)))
    if not running or is_stalled(readings):
        return 0.0
    since = running[0].seconds - _longest_rest(running[0].snapshot)
    recent = [reading for reading in running if reading.seconds >= since]
    if recent[0].seconds - recent[-1].seconds < MIN_RATE_SECONDS:
        return 0.0
    measured = _per_second(recent, lambda snapshot: snapshot.handles_allocated)
    return min(measured, rate or measured)  # only jitter is above the set rate


def ids_to_forward(snapshot: Snapshot) -> int:
    forward = snapshot.fast_forward
    return forward.ids - forward.done if forward and forward.state == "running" else 0


def seconds_to_use(ids: int, readings: Sequence[Reading]) -> float | None:
    """How long that many IDs last, a fast-forward included. None until the pace is measured."""
    snapshot = readings[-1].snapshot
    seconds = 0.0
    if forwarded := min(ids, ids_to_forward(snapshot)):
        recent = since_last_event(readings)[:FAST_FORWARD_READINGS]
        if not (pace := _per_second(recent, ids_to_forward)):
            return None
        seconds = forwarded / -pace
    if forwarded == ids:
        return seconds
    rate = ids_per_second(readings)
    return seconds + (ids - forwarded) / rate if rate else None


def _longest_rest(snapshot: Snapshot) -> float:
    return max(STALL_SECONDS, STALL_IDS / snapshot.rate if snapshot.rate else 0)


def _while_same(readings: Sequence[Reading], key: Callable[[Snapshot], object]) -> list[Reading]:
    now = key(readings[-1].snapshot)
    return list(takewhile(lambda reading: key(reading.snapshot) == now, reversed(readings)))


def _per_second(newest_first: Sequence[Reading], figure: Callable[[Snapshot], int]) -> float:
    last, first = newest_first[0], newest_first[-1]
    elapsed = last.seconds - first.seconds
    return (figure(last.snapshot) - figure(first.snapshot)) / elapsed if elapsed else 0.0
