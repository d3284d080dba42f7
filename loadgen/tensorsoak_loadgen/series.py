"""A measured series, and what it means to the verdict."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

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
    times: Floats
    """Rising seconds since the first sample of the source. A missing sample is left out."""
    values: Floats
    """Finite, and in bytes where `unit` says so."""
    role: Role = Role.OTHER
    unit: Unit = Unit.UNKNOWN
    target: str = ""
    """Series of one process share this. Only they are compared with each other."""


class BadInputError(Exception):
    """A source or a scenario cannot be used. The message names the place and the cause."""
