"""What every source makes, and the verdict reads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

Floats = NDArray[np.float64]

UNDECIDED = "it only rises, and may count work or be the leak (--metric or --ignore settles it)"
"""While a series is left out for this reason, the rest cannot be called clean."""


class Role(StrEnum):
    LOGICAL = "logical"
    NATIVE = "native"
    LIVE = "live"
    NATIVE_BYTES = "native_bytes"
    MEMORY = "memory"
    """Resident memory, a heap, or any other bytes on the host."""
    FREE_MEMORY = "free_memory"
    """It is judged by its fall."""
    RESOURCE = "resource"
    """A count of descriptors, threads or the like."""
    OTHER = "other"
    """Of unknown kind."""

    # These tell a crash or a stall, and are not themselves judged for leaks.
    PROGRESS = "progress"
    FAILED = "failed"
    PAUSED = "paused"
    START_TIME = "start_time"
    UP = "up"

    # These give the forecast of a wrap.
    NEXT_ID = "next_id"
    IDS_LEFT = "ids_left"
    POLICY = "policy"


SIGNAL_ROLES = frozenset(
    {Role.PROGRESS, Role.FAILED, Role.PAUSED, Role.START_TIME, Role.UP}
    | {Role.NEXT_ID, Role.IDS_LEFT, Role.POLICY}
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

    def between(self, start: float, end: float = math.inf) -> "Series":
        inside = slice(self.times.searchsorted(start), self.times.searchsorted(end, "right"))
        return replace(self, times=self.times[inside], values=self.values[inside])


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

    def chosen(self) -> list[Series]:
        """What the verdict reads. A failure counts even during the warm-up."""
        return [
            series if series.role is Role.FAILED else series.between(self.skip)
            for series in self.series
            if not series.left_out
        ]
