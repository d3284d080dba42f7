"""How much growth matters, and what the limit bounds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tensorsoak_judge.model.recording import DEFAULT_MIN_BYTES, LEVEL_OF_BYTES, Role, Series, Unit
from tensorsoak_judge.model.tracing import Pool
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.support.units import parse_rate, parse_size

DEFAULT_MIN_COUNT = 20.0
DEFAULT_MIN_SITE_BYTES = 512.0 * 1024
# A sampled site must grow by this many standard errors of its estimate.
SAMPLING_ERRORS = 3
# A series with no unit is judged by its growth relative to its level.
MIN_SHARE_OF_LEVEL = 0.01
MIN_WHOLE_UNITS = 5.0


@dataclass(frozen=True)
class Thresholds:
    min_bytes: float | None = None
    """Less growth than this, over the whole run, is no leak."""
    min_count: float | None = None
    limit: float | None = None
    """For the series in bytes, or if there are none, for the others."""
    bounded: Role | None = None
    """The only role that the limit bounds, where that is known."""
    max_rate: float | None = None
    """The budget of the series in bytes, in bytes a second."""

    @classmethod
    def of(cls, *amounts: float | str | None, max_rate: float | str | None = None) -> "Thresholds":
        """The first fields in order, each a number or a size such as "2GiB"."""
        try:
            sizes: list[Any] = [parse_size(one) if isinstance(one, str) else one for one in amounts]
            rate = parse_rate(max_rate) if isinstance(max_rate, str) else max_rate
        except ValueError as error:
            raise BadInputError(str(error)) from None
        if rate is not None and not 0 < rate < np.inf:
            raise BadInputError(f"max_rate must be above 0, in bytes a second, not {rate}")
        return replace(cls(*sizes), max_rate=rate)

    def min_growth(self, series: Series) -> float:
        # A threshold of 0 would take a rounding error for growth.
        least = 1e-6 * (largest := float(np.abs(series.values).max())) + 1e-12
        if series.site:
            least += SAMPLING_ERRORS * (largest * series.site.step) ** 0.5
        return max(self._stated(series), series.resolution, least)

    def limit_for(self, series: Series, beside_bytes: bool) -> float | None:
        if self.bounded:
            return self.limit if series.role is self.bounded else None
        if series.unit is Unit.BYTES or self.limit is None:
            return self.limit
        # A limit a thousand times above the series is in another unit than it.
        comparable = series.unit is Unit.COUNT or self.limit < 1000 * series.values.max(initial=0)
        return self.limit if comparable and not beside_bytes else None

    def _stated(self, series: Series) -> float:
        if self.min_bytes is not None and may_be_bytes(series):
            return self.min_bytes
        if series.unit is Unit.BYTES:
            is_exact = series.traced and series.traced.pool in (Pool.SITE, Pool.BUFFERS)
            return DEFAULT_MIN_SITE_BYTES if is_exact else DEFAULT_MIN_BYTES
        if self.min_count is not None and series.unit in (Unit.COUNT, Unit.UNKNOWN):
            return self.min_count
        if series.unit is Unit.COUNT:
            return DEFAULT_MIN_COUNT
        # A series that starts from nothing is measured against a tenth of where it gets to.
        sizes = np.abs(series.values)
        level = max(float(np.quantile(sizes, 0.1)), float(np.median(sizes)) / 10)
        whole = series.unit is Unit.UNKNOWN and bool((sizes == np.round(sizes)).all())
        # No unit of memory is smaller than a byte, so growth that matters in bytes always does.
        return min(max(MIN_SHARE_OF_LEVEL * level, whole * MIN_WHOLE_UNITS), DEFAULT_MIN_BYTES)


DEFAULTS = Thresholds()


def may_be_bytes(series: Series) -> bool:
    if series.unit is Unit.UNKNOWN and len(series.values):
        return bool(np.median(series.values) >= LEVEL_OF_BYTES)
    return series.unit is Unit.BYTES
