"""What every source makes, and the verdict reads."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from tensorsoak_judge.model.counter import CounterType
from tensorsoak_judge.model.labels import split_name
from tensorsoak_judge.model.tracing import AllocationSite, Traced

Floats = NDArray[np.float64]

DEFAULT_MIN_BYTES = 5.0 * 2**20
"""Less growth than this is no leak, unless the user says otherwise."""
LEVEL_OF_BYTES = 1e8
"""Memory above this is in bytes: in KiB, the next unit up, it would be 95 GiB."""
BRIEF_SECONDS = 2.0
"""A start-up, or the saving of a result, may take this long. A longer rise is growth."""
MIN_DOWN_SAMPLES = 3
"""So many failed samples in a row tell an outage from a hiccup."""

UNDECIDED = "it only rises, and may count work or be the leak (--metric or --ignore settles it)"
"""While a series is left out for this reason, the rest cannot be called clean."""


_LASTING_LABELS = ("program", "container", "file", "function")


class Role(StrEnum):
    LOGICAL = "logical"
    NATIVE = "native"
    LIVE = "live"
    NATIVE_BYTES = "native_bytes"
    MEMORY = "memory"
    """Resident memory, a heap, or any other bytes on the host."""
    FREE_MEMORY = "free_memory"
    """It is judged by its fall."""
    PSS = "pss"
    """A tree's memory, with each shared page counted once."""
    SITE = "site"
    """What one place in the code has allocated, and is still live."""
    RESOURCE = "resource"
    """A count of descriptors, threads or the like."""
    OTHER = "other"
    """Of unknown kind."""

    # These tell a crash or a stall, and are not themselves judged for leaks.
    PROGRESS = "progress"
    FAILED = "failed"
    PAUSED = "paused"
    START_TIME = "start_time"
    RESTART_COUNT = "restart_count"
    EXIT_STATUS = "exit_status"
    """A command's status, or the negative of the signal that killed it."""
    UP = "up"

    # These give the forecast of a wrap.
    COUNTER = "counter"
    NEXT_ID = "next_id"
    IDS_LEFT = "ids_left"
    POLICY = "policy"


SIGNAL_ROLES = frozenset(
    {Role.PROGRESS, Role.FAILED, Role.PAUSED, Role.START_TIME, Role.UP}
    | {Role.RESTART_COUNT, Role.EXIT_STATUS, Role.COUNTER, Role.NEXT_ID, Role.IDS_LEFT, Role.POLICY}
)


class Unit(StrEnum):
    BYTES = "bytes"
    COUNT = "count"
    RATIO = "ratio"
    PERCENT = "percent"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Series:
    name: str
    """As Prometheus writes it. It is parsed once, into `metric` and `labels`."""
    times: Floats = field(default_factory=lambda: np.empty(0))
    """Rising seconds since the first sample of the source. A missing sample is left out."""
    values: Floats = field(default_factory=lambda: np.empty(0))
    """Finite, and in bytes where `unit` says so."""
    role: Role = Role.OTHER
    unit: Unit = Unit.UNKNOWN
    target: str = ""
    """Series of one process share this. Only they are compared with each other."""
    scale: float = 1.0
    """Bytes in the unit that the source wrote, which samples.csv keeps."""
    resolution: float = 0.0
    """The least change that its rounded cells can show."""
    by_row: bool = False
    """The source has no clock, and `times` count rows."""
    left_out: str = ""
    """Why it is not judged, if it is not."""
    is_collected: bool = False
    """It holds garbage until a collector runs, so a sudden fall is no sign of a restart."""
    restarts: tuple[float, ...] | None = None
    """When its process restarted, if its source knows."""
    baseline: str = ""
    """The name of a series that is part of this one, and that is taken off before judging."""
    is_total: bool = False
    """It sums several processes, which may have series of their own."""
    is_child: bool = False
    """Its process was started by the one that is watched."""
    has_exited: bool = False
    """Its process ended by itself, and may have saved a result or freed its memory first."""
    heap_sizing: float = 0.0
    """The bytes that its runtime may take in its first minutes, just to size its heap."""
    is_on_gpu: bool = False
    worker: str = ""
    """Which of the processes that run its program it is, such as "rank 1"."""
    breakdown: Mapping[str, int] = field(default_factory=dict)
    """Of a count: what it has gained most of, such as sockets."""
    counter: CounterType | None = None
    traced: Traced | None = None
    metric: str = field(init=False, default="")
    labels: Mapping[str, str] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        for name, value in zip(("metric", "labels"), split_name(self.name), strict=True):
            object.__setattr__(self, name, value)

    @property
    def used(self) -> Floats:
        """The values, turned so that a leak rises."""
        return -self.values if self.role is Role.FREE_MEMORY else self.values

    @property
    def site(self) -> AllocationSite | None:
        return self.traced.site if self.traced else None

    @property
    def identity(self) -> tuple[str, ...]:
        """What it shares with the same series of another worker, pod or run."""
        return self.metric, *(self.labels.get(label, "") for label in _LASTING_LABELS)

    def between(self, start: float, end: float = math.inf) -> "Series":
        inside = slice(self.times.searchsorted(start), self.times.searchsorted(end, "right"))
        return replace(self, times=self.times[inside], values=self.values[inside])


def end_of_start_up(times: Floats) -> float:
    """For a process that is seen from its start."""
    return float(times[0] + min(BRIEF_SECONDS, np.ptp(times) / 10))


@dataclass(frozen=True)
class Recording:
    """Its fields, and those of a series, are the keys of the saved description."""

    __pydantic_config__: ClassVar = {"arbitrary_types_allowed": True}

    series: Sequence[Series]
    started_at: datetime | None = None
    """When its clock reads 0. It has a zone only if the source had one."""
    notes: Sequence[str] = ()
    """What the source left out or assumed."""
    warnings: Annotated[Sequence[str], Field(alias="doubts")] = ()
    """Why the samples may be incomplete. With any, the verdict is never clean."""
    skip: float = 0.0
    """The warm-up that is not judged."""
    span: float = 0.0
    """How long a time was asked for, where targets come and go within it."""
    command: str = ""
    """The command that was run, without the arguments that may be secrets."""
    is_traced: bool = False
    """It was run with --where."""

    def chosen(self) -> list[Series]:
        """What the verdict reads. A failure counts even during the warm-up."""
        return [
            series if series.role in (Role.FAILED, Role.EXIT_STATUS) else series.between(self.skip)
            for series in self.series
            if not series.left_out
        ]
