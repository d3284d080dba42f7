"""Amounts and times for the clauses of a finding."""

from tensorsoak_loadgen.series import Series
from tensorsoak_loadgen.verdict.thresholds import is_in_bytes


def amount(value: float, series: Series) -> str:
    if not is_in_bytes(series):
        return _number(value)
    for unit, size in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if abs(value) >= size:
            return f"{_number(value / size)} {unit}"
    return f"{value:.0f} B"


def duration(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{_number(seconds / length)} {unit}"
    return f"{_number(round(seconds, 1))} s"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
