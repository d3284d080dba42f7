"""What a short real run showed. The projection reads nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tensorsoak_judge.model import Floats

HANDLES = "tensorsoak_handles_allocated_total"
NEXT_ID = "tensorsoak_next_id"
IDS_UNTIL_WRAP = "tensorsoak_ids_until_wrap"
MEMORY_LIMIT = "tensorsoak_memory_limit_bytes"


@dataclass(frozen=True)
class Measurement:
    times: Floats
    values: Mapping[str, Floats]
    """Every series of the page, at each of `times`. NaN where it was absent."""
    rates: Floats
    """The handles a second that each sample stands for. NaN leaves the wall clock as it was."""
    bounded: Sequence[str]
    """The series whose sum the memory limit bounds."""
    annotations: Sequence[tuple[float, str]] = ()
    changes: Sequence[float] = ()
    """When the run's behaviour may have changed. No slope is fitted across one of these."""
    armed_at: float | None = None
    failure: str | None = None
    """The kind of failure that the last sample shows."""
    misses: Sequence[str] = ()
    """What the scenario meant to happen, and was not seen to."""
