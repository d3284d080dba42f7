"""What each column means to the verdict, from its name, its values and the columns beside it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tensorsoak_judge.model.recording import (
    LEVEL_OF_BYTES,
    SIGNAL_ROLES,
    UNDECIDED,
    Floats,
    Role,
    Series,
    Unit,
)
from tensorsoak_judge.sources.classify import name_patterns
from tensorsoak_judge.sources.classify.known_metrics import known
from tensorsoak_judge.support.printing import Note

COUNTER = "it counts work, which rises by design (--metric includes it)"
BOOKKEEPING = "it is a clock, an index or a setting (--metric includes it)"
MEASURE = "it is neither memory nor a resource (--metric includes it)"
SECONDARY = "the memory in use says more (--metric includes it)"

_PAGE = 4096
# Below this, whole pages could as well be KiB that grow by round MiB.
_LEAST_PAGED_BYTES = 16 << 20
# Beside memory in bytes, a smaller number is more likely to be MiB than bytes.
_LEAST_SIBLING_BYTES = 10_000
# An average of bytes has fractions too, but no process is this small.
_LEAST_AVERAGED_BYTES = 4 << 20
_MOST_BYTES = 1 << 50
_MOST_CHANGES_OF_SETTING = 3
_COUNTS = (Role.LOGICAL, Role.NATIVE, Role.LIVE, Role.RESOURCE)


def classify_columns(columns: Sequence[Series], note: Note) -> list[Series]:
    """A column is a series as it was written: in its `scale`, and NaN where a sample is missing.

    It has a role or a unit only if its format or its cells state one.
    """
    series = _in_bytes_where_evident(list(map(_with_meaning, columns)), note)
    held = [one for one in series if one.role in (Role.MEMORY, Role.NATIVE_BYTES, *_COUNTS)]
    beside_known = any(len(one.values) and not _why_never_judged(one, False) for one in held)
    beside_memory = any(
        _shows_memory_in_use(one) for one in held if not _why_never_judged(one, False)
    )

    def why_left_out(one: Series) -> str:
        if reason := _why_never_judged(one, alone=len(series) == 1):
            return reason
        if beside_memory and _is_secondary(one):
            return SECONDARY
        if (
            beside_known
            and name_patterns.is_work(one.name)
            and not name_patterns.is_counter(one.name)
        ):
            return MEASURE
        if not beside_known or one.role is not Role.OTHER or name_patterns.is_held(one.name):
            return ""
        if len(one.values) < 2 or not _only_rises(one.values):
            return ""
        if _stays_put(one.values):
            return BOOKKEEPING
        # Work is counted from nothing. A level, such as a map's size, starts from what it holds.
        return COUNTER if one.values[0] <= 2 * np.diff(one.values).mean() else UNDECIDED

    return [replace(one, left_out=why_left_out(one)) for one in series]


def _with_meaning(column: Series) -> Series:
    role, unit, scale = column.role, column.unit, column.scale
    present = np.abs(column.values) < 1e80  # Also false for NaN; more overflows when squared.
    times, values = column.times, column.values
    if not present.all():
        times, values = times[present], values[present]
    metric = known(column.name)
    if unit is Unit.UNKNOWN:
        unit = metric.unit if metric else name_patterns.unit_of(column.name)
        if unit is Unit.BYTES:
            scale = metric.scale if metric else name_patterns.bytes_per_unit(column.name) or 1
            if _cannot_be_bytes(values, scale):
                unit, scale = Unit.UNKNOWN, 1
    if role is Role.OTHER and not column.left_out:
        role = metric.role if metric else name_patterns.role_of(column.name, unit is Unit.BYTES)
    # A flag that counts, such as `failed` requests, is no flag.
    if role in (Role.FAILED, Role.PAUSED, Role.UP) and values.max(initial=0) > 1 and not metric:
        role = Role.OTHER
    values = values if scale == 1 else values * scale
    resolution = column.resolution * scale
    return replace(
        column, times=times, values=values, role=role, unit=unit, scale=scale, resolution=resolution
    )


def _cannot_be_bytes(values: Floats, scale: float) -> bool:
    largest = np.abs(values).max(initial=0) * scale
    fractions = scale == 1 and largest < _LEAST_AVERAGED_BYTES and not _are_whole(values)
    return bool(fractions or (scale > 1 and largest > _MOST_BYTES))


def _in_bytes_where_evident(series: list[Series], note: Note) -> list[Series]:
    """Memory whose unit nothing states."""

    def is_unitless(one: Series) -> bool:
        memory = one.role in (Role.MEMORY, Role.FREE_MEMORY, Role.NATIVE_BYTES)
        return memory and one.unit is Unit.UNKNOWN and len(one.values) > 0

    def is_evident(one: Series) -> bool:
        level = np.median(one.values)
        paged = level >= _LEAST_PAGED_BYTES and _are_whole(one.values / _PAGE)
        # Virtual and free memory can be that large in KiB too.
        return bool(paged or (level >= LEVEL_OF_BYTES and not _is_secondary(one)))

    evident = [one for one in series if is_unitless(one) and is_evident(one)]
    if not evident:
        return series
    note(f"{evident[0].name} is read as bytes, as no other unit fits its values (see --unit)")
    return [
        replace(one, unit=Unit.BYTES)
        if is_unitless(one) and one.values.max() >= _LEAST_SIBLING_BYTES
        else one
        for one in series
    ]


def _why_never_judged(series: Series, alone: bool) -> str:
    name = series.name
    if series.left_out or series.role in SIGNAL_ROLES or known(name):
        return series.left_out
    # Node exports gauges that end in _total too, so the values have to agree with the name.
    if (name_patterns.is_work(name) or name_patterns.is_counter(name)) and _only_rises(
        series.values
    ):
        return COUNTER
    if name_patterns.is_measure(name) and not name_patterns.is_bookkeeping(name):
        return MEASURE
    if alone or series.role in _COUNTS:
        return ""
    is_capacity = series.role is Role.MEMORY and "capacity" in name_patterns.words_of(name)
    if is_capacity and not _stays_put(series.values):
        return ""  # A capacity that keeps changing is memory that was taken.
    return BOOKKEEPING if name_patterns.is_bookkeeping(name) or _keeps_count_or_time(series) else ""


def _shows_memory_in_use(series: Series) -> bool:
    """Swap, a column of zeros and a machine's total stay as they are while a process leaks."""
    if series.role is not Role.MEMORY or not series.values.any() or _is_secondary(series):
        return False
    words = name_patterns.words_of(series.name)
    return "swap" not in words and not ("total" in words and np.ptp(series.values) == 0)


def _is_secondary(series: Series) -> bool:
    """It restates the memory in use, or moves for other reasons too."""
    if series.unit in (Unit.PERCENT, Unit.RATIO) or series.role is Role.FREE_MEMORY:
        return True
    return series.role is Role.MEMORY and (
        name_patterns.is_virtual(series.name) or name_patterns.is_change(series.name)
    )


def _keeps_count_or_time(series: Series) -> bool:
    steps = np.diff(series.values)
    if series.role is not Role.OTHER or series.unit is not Unit.UNKNOWN or len(steps) < 2:
        return False
    if series.values.min() in (0, 1) and (np.all(steps == 1) or np.all(steps == -1)):
        return True
    starts = (series.values / per_second - series.times for per_second in (1, 1000))
    return any(1e9 < start[0] < 4e9 and np.ptp(start) <= 2 for start in starts)


def _stays_put(values: Floats) -> bool:
    """As a setting does, which somebody may change now and then."""
    changes = np.count_nonzero(np.diff(values))
    return bool(changes <= min(_MOST_CHANGES_OF_SETTING, len(values) / 10))


def _only_rises(values: Floats) -> bool:
    """A counter falls only at a restart, and then to near nothing."""
    steps = np.diff(values)
    falls = steps < 0
    return not np.any(falls & (values[1:] > -steps)) and falls.sum() <= max(1, len(steps) / 10)


def _are_whole(values: Floats) -> bool:
    return bool((values == np.round(values)).all())
