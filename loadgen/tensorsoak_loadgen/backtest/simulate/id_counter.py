"""The ID counter as a position that goes on rising where the counter wraps."""

from dataclasses import dataclass

import numpy as np

from tensorsoak_judge.model import Floats
from tensorsoak_loadgen.backtest.simulate.measurement import (
    HANDLES,
    IDS_UNTIL_WRAP,
    NEXT_ID,
    Measurement,
)

WRAP, BACK_AT_ZERO = "wrap", "ID 0 again"
_INT32_HALF = 2.0**31
_ROUNDING_IDS = 64  # a failed allocation may be counted and take no ID


@dataclass(frozen=True)
class IdCounter:
    half: float
    """Half the ID space."""
    positions: Floats
    skips: Floats
    """The IDs that were passed over, and not allocated, between each sample and the next."""

    @property
    def boundary(self) -> float:
        """It wraps at odd multiples of this, and is back at 0 at even ones."""
        return min(self.half, _INT32_HALF)

    def boundaries_between(self, first: float, last: float) -> dict[str, float]:
        """The position of the first of each kind that it reaches."""
        count = first // self.boundary + 1
        reached = (each for each in (count, count + 1) if each * self.boundary <= last)
        return {WRAP if each % 2 else BACK_AT_ZERO: each * self.boundary for each in reached}

    def next_id(self, positions: Floats) -> Floats:
        laps = np.floor((positions + self.half) / (2 * self.half))
        return np.asarray(positions - 2 * self.half * laps)


def read_counter(measurement: Measurement) -> IdCounter | None:
    values = measurement.values
    if NEXT_ID not in values or HANDLES not in values:
        return None
    ids, allocated = values[NEXT_ID], np.diff(values[HANDLES])
    half = ids[0] + values[IDS_UNTIL_WRAP][0] if IDS_UNTIL_WRAP in values else _INT32_HALF
    unexplained = np.diff(ids) - allocated
    # Only a whole lap takes a counter backwards.
    skips = np.where(np.abs(unexplained) < _ROUNDING_IDS, unexplained, unexplained % (2 * half))
    positions = ids[0] + np.concatenate([[0], np.cumsum(allocated + skips)])
    return IdCounter(half, positions, np.maximum(skips, 0))
