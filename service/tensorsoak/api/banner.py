"""The live page's banner: a pure function of the readings, so that every page shows the same.

Whether memory has leaked is measured against the start of the run, not over a window, so a faint
leak counts as much as a fast one. A leak goes on for as long as its cause is in place or the
surplus keeps rising, so the rests of a lumpy one do not end it, and a patch ends it at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tensorsoak.api import banner_measures as measures
from tensorsoak.api.banner_measures import Reading, Surplus
from tensorsoak.faults.dropped_tensors import DroppedTensors
from tensorsoak.faults.function_cache import FunctionCache
from tensorsoak.faults.model_reload import ModelReload
from tensorsoak.faults.ownerless_handles import OwnerlessHandles
from tensorsoak.faults.stall import Stall
from tensorsoak.runtime.errors import ErrorKind
from tensorsoak.runtime.policy import Policy
from tensorsoak.training.snapshot import Snapshot, State
from tensorsoak.training.words import counted, duration, size

Tone = Literal["good", "warn", "bad"]

WRAP_NOTICE_SECONDS = 30
COLLISION_NOTICE_SECONDS = 600  # longer, because a collision ends the run at once
UNCOLLECTED_SHARE_OF_LIMIT = 0.1
LEAKING_FAULTS = (DroppedTensors.name, OwnerlessHandles.name, FunctionCache.name, ModelReload.name)


@dataclass(frozen=True)
class Banner:
    tone: Tone
    headline: str
    explanation: str
    seconds_until_wrap: float | None
    """Unlike that of the status, it is at the measured rate and allows for a fast-forward."""


class Finding(NamedTuple):
    tone: Tone
    headline: str
    sentence: str


def decide(readings: Sequence[Reading]) -> Banner:
    """From readings that end with the present. The gravest finding gives the headline."""
    snapshot = readings[-1].snapshot
    if snapshot.failure:
        findings = [_failure(snapshot), _collision(snapshot), _leftovers(snapshot)]
    else:
        leak = _leak(readings)
        findings = [
            _standstill(readings),
            leak,
            _collision(snapshot),
            _coming_trouble(readings),
            _armed(readings),
            None if leak else _leftovers(snapshot),
            _uncollected(readings),
        ]
    found = [finding for finding in findings if finding] or [_healthy(readings)]
    sentences = [finding.sentence for finding in found] + _fast_forward(snapshot)
    ids = snapshot.ids_until_wrap
    seconds = None if ids is None else measures.seconds_to_use(ids, readings)
    return Banner(found[0].tone, found[0].headline, " ".join(sentences), seconds)


def _failure(snapshot: Snapshot) -> Finding:
    assert snapshot.failure
    failure = snapshot.failure
    headline = f"Failed at step {failure.step:,}: {failure.kind}"
    if Surplus.of(snapshot).orphans:
        headline += ", after a collision"
    elif failure.kind is ErrorKind.OUT_OF_MEMORY and (causes := _what_took_memory(snapshot)):
        headline += f", from {', '.join(causes)}"
    return Finding("bad", headline, f"{failure.message}.")


def _what_took_memory(snapshot: Snapshot) -> list[str]:
    """A fault may have been disarmed since the failure, but the policy and the counter stay."""
    causes = ["the rollover"] if _rolls_over(snapshot) else []
    causes += _faults_that_leaked(snapshot)
    is_tall = _is_tall(measures.uncollected_bytes(snapshot), snapshot)
    if is_tall or (Surplus.of(snapshot).undisposed and not causes):
        causes.append("uncollected tensors")
    return causes


def _standstill(readings: Sequence[Reading]) -> Finding | None:
    if readings[-1].snapshot.state is State.PAUSED:
        return Finding("warn", "Paused", "No steps are taken. Jumps and fast-forwards still work.")
    if measures.is_stalled(readings):
        sentence = "The service still says that it is running."
        return Finding("bad", "Stalled: no steps are being taken", sentence)
    return None


def _leak(readings: Sequence[Reading]) -> Finding | None:
    snapshot = readings[-1].snapshot
    if not any(Surplus.of(snapshot)):
        return None
    causes = _leaking_faults(snapshot)
    sentences = []
    if _rolls_over(snapshot):
        causes.insert(0, "the rollover")
        sentences.append("IDs have turned negative, and legacy frees only those from 0 up.")
    pace = measures.leak_bytes_per_second(readings)
    if not causes and pace is None:
        return None
    sentences.append(_held(snapshot))
    if pace and pace > 0 and not _standstill(readings):
        room = snapshot.memory_limit_bytes - measures.held_bytes(snapshot)
        sentences.append(f"Memory runs out in about {duration(max(1, round(room / pace)))}.")
    return Finding("bad", f"Leaking: {', '.join(causes) or 'cause unknown'}", " ".join(sentences))


def _leftovers(snapshot: Snapshot) -> Finding | None:
    surplus = Surplus.of(snapshot)
    if not any(surplus):
        return None
    # The rollover leaves unowned tensors. A disarmed finalizer leaves tensors too, but was no leak.
    was_leaking = surplus.unowned or _faults_that_leaked(snapshot)
    headline = "The leak has stopped" if was_leaking else "Memory was left uncollected"
    return Finding("warn", headline, f"{_held(snapshot)} Only a reset frees that.")


def _collision(snapshot: Snapshot) -> Finding | None:
    if not Surplus.of(snapshot).orphans:
        return None
    sentence = "In a collision, an ID was handed out while in use, so its tensor left the table."
    return Finding("bad", "Collided: live is above native", sentence)


def _coming_trouble(readings: Sequence[Reading]) -> Finding | None:
    snapshot = readings[-1].snapshot
    if not (trouble := _next_trouble(snapshot)):
        return None
    seconds = measures.seconds_to_use(trouble.ids, readings)
    is_near = seconds is not None and seconds < trouble.notice_seconds
    if is_near or trouble.ids <= measures.ids_to_forward(snapshot):
        return Finding("warn", trouble.headline, _forecast(trouble, readings))
    return None


def _armed(readings: Sequence[Reading]) -> Finding | None:
    """Damage that no figure shows yet."""
    snapshot = readings[-1].snapshot
    has_leaked = any(Surplus.of(snapshot))
    shown = _leaking_faults(snapshot) if has_leaked else []
    if measures.is_stalled(readings):
        shown.append(Stall.name)
    names = [f"{name} (broken)" for name in _armed_as(snapshot, "broken") if name not in shown]
    if _rolls_over(snapshot) and not has_leaked:
        names.insert(0, "the rollover")
    if not names:
        return None
    listed = ", ".join(names)
    return Finding("warn", f"Armed: {listed}", f"Expect damage from {listed}.")


def _uncollected(readings: Sequence[Reading]) -> Finding | None:
    snapshot = readings[-1].snapshot
    # The peak, so that the banner does not follow each tooth of the saw.
    peak = max(measures.uncollected_bytes(s) for _, s in measures.since_last_event(readings))
    if not _is_tall(peak, snapshot) and not _armed_as(snapshot, "finalizer"):
        return None
    waiting, limit = size(measures.uncollected_bytes(snapshot)), size(snapshot.memory_limit_bytes)
    return Finding(
        "warn",
        "Memory waits for the collector",
        f"Dropped tensors hold {waiting} until the next collection."
        f" Their recent peak is {size(peak)}, and the limit is {limit}.",
    )


def _is_tall(uncollected_bytes: int, snapshot: Snapshot) -> bool:
    return uncollected_bytes > UNCOLLECTED_SHARE_OF_LIMIT * snapshot.memory_limit_bytes


def _healthy(readings: Sequence[Reading]) -> Finding:
    snapshot = readings[-1].snapshot
    sentences = ["An agent is learning CartPole, and every tensor that it makes takes an ID."]
    if cured := _armed_as(snapshot, "fixed"):
        sentences = [f"Armed as fixed, and leaving nothing behind: {', '.join(cured)}."]
    if trouble := _next_trouble(snapshot):
        sentences.append(_forecast(trouble, readings))
    else:
        sentences.append(f"The policy {snapshot.policy} is safe. Reset to legacy to see the leak.")
    return Finding("good", "Healthy: nothing has leaked", " ".join(sentences))


def _fast_forward(snapshot: Snapshot) -> list[str]:
    ids = measures.ids_to_forward(snapshot)
    return [f"A fast-forward has {counted(ids, 'ID')} to go."] if ids else []


class Trouble(NamedTuple):
    """What the counter will run into, `ids` from now."""

    ids: int
    notice_seconds: float
    headline: str
    outcome: str


def _next_trouble(snapshot: Snapshot) -> Trouble | None:
    if snapshot.policy not in (Policy.LEGACY, Policy.WORKAROUND):
        return None
    assert snapshot.next_id is not None and snapshot.ids_until_wrap is not None
    ids = snapshot.ids_until_collision
    if ids is None:  # further off than the trainer looks, there is still the agent's ID 0
        ids = -snapshot.next_id % 2**snapshot.id_bits
    if snapshot.policy is Policy.LEGACY and snapshot.ids_until_wrap < ids:
        outcome = "the ID counter will wrap, and memory will start to leak"
        return Trouble(snapshot.ids_until_wrap, WRAP_NOTICE_SECONDS, "The wrap is coming", outcome)
    outcome = "the counter will reach IDs that are in use, and collide with them"
    return Trouble(ids, COLLISION_NOTICE_SECONDS, "A collision is coming", outcome)


def _forecast(trouble: Trouble, readings: Sequence[Reading]) -> str:
    seconds = measures.seconds_to_use(trouble.ids, readings)
    if seconds is None or _standstill(readings):
        return f"After {counted(trouble.ids, 'more ID')} {trouble.outcome}."
    return f"In {duration(seconds)} {trouble.outcome}."


def _held(snapshot: Snapshot) -> str:
    surplus = Surplus.of(snapshot)
    parts = (
        surplus.undisposed and counted(surplus.undisposed, "undisposed tensor"),
        surplus.unowned and counted(surplus.unowned, "unowned tensor"),
        surplus.orphans and counted(surplus.orphans, "orphan"),
        surplus.function_instances and counted(surplus.function_instances, "function instance"),
        surplus.host_bytes and f"{size(surplus.host_bytes)} on the host",
        surplus.unexplained_bytes and f"{size(surplus.unexplained_bytes)} of native memory",
    )
    held, limit = size(measures.held_bytes(snapshot)), size(snapshot.memory_limit_bytes)
    return f"Held: {held} of {limit}. Leaked: {', '.join(part for part in parts if part)}."


def _leaking_faults(snapshot: Snapshot) -> list[str]:
    return [name for name in _faults_that_leaked(snapshot) if name in _armed_as(snapshot, "broken")]


def _faults_that_leaked(snapshot: Snapshot) -> list[str]:
    faults = snapshot.faults
    return sorted(
        name for name in faults if name in LEAKING_FAULTS and faults[name].has_fired_broken
    )


def _armed_as(snapshot: Snapshot, variant: str) -> list[str]:
    return sorted(
        name
        for name, fault in snapshot.faults.items()
        if fault.parameters and fault.parameters["variant"] == variant
    )


def _rolls_over(snapshot: Snapshot) -> bool:
    return snapshot.policy is Policy.LEGACY and (snapshot.next_id or 0) < 0
