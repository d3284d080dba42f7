"""How much growth matters."""

from dataclasses import dataclass

import numpy as np

from tensorsoak_judge.recording import Series, Unit

DEFAULT_MIN_BYTES = 5.0 * 2**20
DEFAULT_MIN_COUNT = 20.0
# For a series with no unit.
LEVEL_OF_BYTES = 1e7
MIN_SHARE_OF_LEVEL = 0.01
MIN_WHOLE_UNITS = 5.0


@dataclass(frozen=True)
class Thresholds:
    min_bytes: float = DEFAULT_MIN_BYTES
    """Less growth than this, over the whole run, is no leak."""
    min_count: float = DEFAULT_MIN_COUNT
    limit: float | None = None
    """For the series in bytes, or if there are none, for the others."""

    def min_growth(self, series: Series) -> float:
        # The fit divides by this, so even a threshold of 0 leaves room for rounding errors.
        return max(self._stated(series), 1e-6 * float(np.abs(series.values).max()), 1e-12)

    def _stated(self, series: Series) -> float:
        if is_in_bytes(series):
            return self.min_bytes
        if series.unit is Unit.COUNT or self.min_count != DEFAULT_MIN_COUNT:
            return self.min_count
        level = abs(float(np.quantile(series.values, 0.1)))
        whole = bool((series.values == np.round(series.values)).all())
        return max(MIN_SHARE_OF_LEVEL * level, MIN_WHOLE_UNITS if whole else 0.0)


def is_in_bytes(series: Series) -> bool:
    if series.unit is Unit.UNKNOWN and len(series.values):
        return bool(np.median(series.values) >= LEVEL_OF_BYTES)
    return series.unit is Unit.BYTES
