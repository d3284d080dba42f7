"""What readers see of the trainer. Every figure in one snapshot is from between the same steps."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from tensorsoak.runtime.errors import ErrorKind
from tensorsoak.runtime.policy import Policy
from tensorsoak.training.events import Event, EventKind

STEP_SECONDS_BOUNDS = (1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 1e-3, 2.5e-3, 1e-2, 5e-2, 0.25)


class State(StrEnum):
    RUNNING = "running"
    PAUSED = "paused"
    FAILED = "failed"


@dataclass(frozen=True)
class Failure:
    kind: Annotated[ErrorKind, Field(description="The class of error")]
    message: Annotated[str, Field(description="The details, for people")]
    step: Annotated[int, Field(description="The step that failed")]


@dataclass(frozen=True)
class FastForwardProgress:
    ids: Annotated[int, Field(description="How many were asked for")]
    done: Annotated[int, Field(description="How many have been allocated")]
    state: Annotated[
        Literal["running", "finished", "cancelled", "failed"],
        Field(description="Whether it goes on, or how it ended"),
    ]


class FaultState(NamedTuple):
    parameters: Mapping[str, object] | None
    """None unless it is armed."""
    fired: int
    """In this run."""
    fired_ever: int
    expires_in_seconds: float | None = None
    has_fired_broken: bool = False
    """In this run."""


NEVER_ARMED = FaultState(None, 0, 0)


class Holding(NamedTuple):
    tensors: int = 0
    native_bytes: int = 0
    host_bytes: int = 0


class Snapshot(NamedTuple):
    state: State
    failure: Failure | None
    policy: Policy
    rate: float | None
    seed: int
    id_bits: int
    memory_limit_bytes: int
    step: int
    mean_return: float
    weight_norm: float
    next_id: int | None
    ids_until_wrap: int | None
    seconds_until_wrap: float | None
    ids_until_collision: int | None
    """None if no ID in use is near, or if the policy skips such IDs."""
    wraps: int
    handles_per_second: float
    logical: int
    native: int
    live: int
    native_bytes: int
    host_bytes: int
    function_instances: int
    held_at_start: Holding
    """What the agent held before its first step, which is all that it needs."""
    uncollected: Holding
    """What armed faults hold until their next collection."""
    fast_forward: FastForwardProgress | None
    faults: Mapping[str, FaultState]
    """Those that were ever armed."""

    # These outlive a reset.
    handles_allocated: int
    step_counts: tuple[int, ...]
    """Steps by duration: one count for each of STEP_SECONDS_BOUNDS, then one for the rest."""
    step_seconds: float
    errors: Mapping[ErrorKind, int]
    event_totals: Mapping[EventKind, int]
    events: tuple[Event, ...]

    @property
    def last_sequence(self) -> int:
        return self.events[-1].sequence if self.events else 0
