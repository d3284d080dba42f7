"""What a short real run showed. The projection reads nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tensorsoak_judge.model import Floats
from tensorsoak_judge.sources import RESIDENT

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
    failure: str | None = None
    """The kind of failure that the last sample shows."""
    misses: Sequence[str] = ()
    """What the scenario meant to happen, and was not seen to."""

    def with_baseline(self, size: float) -> "Measurement":
        """The same run, in a process that holds `size` bytes while it is healthy."""
        healthy = self.times <= (self.annotations[0][0] if self.annotations else np.inf)
        healthy[0] = True
        values = dict(self.values)
        for names in (self.bounded, [RESIDENT] * (RESIDENT in values)):
            if names:
                own = sum(values[name][healthy][-1] for name in names)
                values[names[-1]] = values[names[-1]] + round(size - own)
        return replace(self, values=values)
