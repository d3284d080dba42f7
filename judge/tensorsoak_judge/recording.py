"""What every source makes, and the verdict reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

Note = Callable[[str], None]
"""Tells the user something."""
Floats = NDArray[np.float64]


class Role(StrEnum):
    LOGICAL = "logical"
    NATIVE = "native"
    LIVE = "live"
    NATIVE_BYTES = "native_bytes"
    MEMORY = "memory"
    """Resident memory, a heap, or any other bytes on the host."""
    OTHER = "other"

    # These tell a crash or a stall, and are not themselves judged for leaks.
    PROGRESS = "progress"
    FAILED = "failed"
    PAUSED = "paused"
    START_TIME = "start_time"
    UP = "up"


class Unit(StrEnum):
    BYTES = "bytes"
    COUNT = "count"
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


@dataclass(frozen=True)
class Recording:
    """Its fields, and those of a series, are the keys of the saved description."""

    __pydantic_config__: ClassVar = {"arbitrary_types_allowed": True}

    series: Sequence[Series]
    started_at: datetime | None = None
    """When its clock reads 0. It has a zone only if the source had one."""
    notes: Sequence[str] = ()
    """What was left out or assumed."""
