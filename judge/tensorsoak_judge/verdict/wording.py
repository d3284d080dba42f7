"""Amounts, rates and times, in a series' own terms."""

import math

import numpy as np

from tensorsoak_judge.model.recording import Series, Unit
from tensorsoak_judge.support.units import format_duration, format_number, format_size

_PERIODS = (("s", 1), ("min", 60), ("h", 3600), ("d", 86400))


def quantity(value: float, series: Series) -> str:
    if series.unit is Unit.BYTES:
        return format_size(value)
    return format_number(value) + (" percentage points" if series.unit is Unit.PERCENT else "")


def amount(value: float, series: Series) -> str:
    """With no unit to go by, it is also given as a share of where the series began."""
    start = float(np.median(series.values[:3]))
    if series.unit is not Unit.UNKNOWN or not 0 < value < 100 * start:
        return quantity(value, series)
    return f"{format_number(value)} ({format_number(100 * value / start)}%)"


def rate(per_second: float | None, series: Series) -> str:
    """Per the shortest period in which it amounts to something."""
    if per_second is None or not math.isfinite(per_second):
        return ""
    least = 1024 if series.unit is Unit.BYTES else 1
    if series.by_row:
        return f"{quantity(per_second, series)}/row"
    name, seconds = next((p for p in _PERIODS if abs(per_second) * p[1] >= least), _PERIODS[-1])
    return f"{quantity(per_second * seconds, series)}/{name}"


def hourly(per_second: float, series: Series) -> str:
    """As budgets are written, so that the two can be compared."""
    return rate(per_second, series) if series.by_row else f"{quantity(3600 * per_second, series)}/h"


def moment(time: float, series: Series) -> str:
    return f"row {time + 1:,.0f}" if series.by_row else format_duration(time)


def length(span: float, series: Series) -> str:
    return f"{span:,.0f} rows" if series.by_row else format_duration(span)
