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
GUESSED = "it does not seem to be memory or a resource (--metric includes it)"

_PAGE = 4096
# Smaller multiples of the page size could be KiB that grow by whole MiB.
_MIN_PAGED_BYTES = 16 << 20
# Beside memory in bytes, a smaller number is more likely to be MiB than bytes.
_MIN_SIBLING_BYTES = 10_000
# Fractional values can be averaged bytes, but not below this size: no process is so small.
_MIN_AVERAGED_BYTES = 4 << 20
_MAX_BYTES = 1 << 50
_COUNTS = (Role.LOGICAL, Role.NATIVE, Role.LIVE, Role.RESOURCE)
_HELD = (Role.MEMORY, Role.NATIVE_BYTES, *_COUNTS)


def classify_columns(columns: Sequence[Series], note: Note) -> list[Series]:
    """Gives each column its role and unit, and the reason if it is not to be judged.

    A column comes as it was written: in its `scale`, NaN where a sample is missing, and with a
    role or a unit only if its format or its cells state one.

    A column that is left out for an ambiguous name, or for the columns beside it, is SECONDARY,
    GUESSED or UNDECIDED, so that its growth still keeps the verdict from being clean.
    """
    series = _in_bytes_where_evident(list(map(_with_role_and_unit, columns)), note)
    reasons = [_why_never_judged(one, alone=len(series) == 1) for one in series]
    held = [
        (column, one)
        for column, one, reason in zip(columns, series, reasons, strict=True)
        if one.role in _HELD and len(one.values) and not reason
    ]
    beside_memory = any(_shows_memory_in_use(one) for _, one in held)
    # If no header names memory or a resource, the headers may be legends, such as pods' names.
    may_be_legends = len(series) > 1 and not any(
        column.role in _HELD or name_patterns.names_what_is_held(column.name) for column, _ in held
    )

    def why_left_out(column: Series, one: Series, reason: str) -> str:
        if may_be_legends and not column.left_out and _may_be_a_level(one, reason):
            return GUESSED
        is_by_name = reason in (COUNTER, MEASURE) or one.role is Role.PROGRESS
        is_size = one.unit is Unit.BYTES
        if is_by_name and not column.left_out and name_patterns.may_be_held(one.name, is_size):
            return GUESSED
        if reason == COUNTER and name_patterns.may_be_memory(one.name):
            return GUESSED  # An exporter may have declared a gauge to be a counter.
        if reason or one.role in SIGNAL_ROLES:
            return reason
        if beside_memory and _is_secondary(one):
            return SECONDARY
        if not held or one.role is not Role.OTHER or name_patterns.is_held(one.name):
            return ""
        if len(one.values) > 1 and _only_rises(one.values):
            return BOOKKEEPING if _is_set_by_hand(one.values) else UNDECIDED
        is_work = name_patterns.is_work(one.name) and not name_patterns.is_counter(one.name)
        return GUESSED if is_work else ""

    left_out = map(why_left_out, columns, series, reasons)
    return [replace(one, left_out=reason) for one, reason in zip(series, left_out, strict=True)]


def _with_role_and_unit(column: Series) -> Series:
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
    # A flag is 0 or 1, so a `failed` column that goes higher counts something.
    is_flag = role is Role.UP or (role in (Role.FAILED, Role.PAUSED) and not metric)
    if is_flag and values.max(initial=0) > 1:
        role = Role.OTHER
    values = values if scale == 1 else values * scale
    resolution = column.resolution * scale
    return replace(
        column, times=times, values=values, role=role, unit=unit, scale=scale, resolution=resolution
    )


def _cannot_be_bytes(values: Floats, scale: float) -> bool:
    largest = np.abs(values).max(initial=0) * scale
    fractions = scale == 1 and largest < _MIN_AVERAGED_BYTES and not _are_whole(values)
    return bool(fractions or (scale > 1 and largest > _MAX_BYTES))


def _in_bytes_where_evident(series: list[Series], note: Note) -> list[Series]:
    """Sets the unit of memory whose unit is not stated, where its values can only be bytes."""

    def is_unitless(one: Series) -> bool:
        memory = one.role in (Role.MEMORY, Role.FREE_MEMORY, Role.NATIVE_BYTES)
        return memory and one.unit is Unit.UNKNOWN and len(one.values) > 0

    def is_evident(one: Series) -> bool:
        level = np.median(one.values)
        paged = level >= _MIN_PAGED_BYTES and _are_whole(one.values / _PAGE)
        # Virtual and free memory can be that large in KiB too.
        return bool(paged or (level >= LEVEL_OF_BYTES and not _is_secondary(one)))

    evident = [one for one in series if is_unitless(one) and is_evident(one)]
    if not evident:
        return series
    note(f"{evident[0].name} is read as bytes, as no other unit fits its values (see --unit)")

    def is_in_bytes(one: Series) -> bool:
        # A part of a process may be tiny. A small resident size is more likely to be in KiB.
        least = _MIN_SIBLING_BYTES if name_patterns.is_part(one.name) else _MIN_PAGED_BYTES
        return is_unitless(one) and bool(one.values.max() >= least)

    return [replace(one, unit=Unit.BYTES) if is_in_bytes(one) else one for one in series]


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
    if name_patterns.is_setting(name):
        is_taken = series.role is Role.MEMORY and "capacity" in name_patterns.words_of(name)
        if _is_set_by_hand(series.values):
            return BOOKKEEPING
        # A capacity that keeps changing is memory that was taken, as by a growing buffer.
        return "" if is_taken else GUESSED
    if name_patterns.is_bookkeeping(name) or _is_epoch_time(series):
        return GUESSED if series.unit is Unit.BYTES else BOOKKEEPING
    return ""


def _may_be_a_level(series: Series, reason: str) -> bool:
    """Whether only its name excludes it, though it starts above zero, as memory does."""
    if not (reason or series.role in SIGNAL_ROLES) or len(series.values) < 2:
        return False
    is_certain = known(series.name) or name_patterns.is_counter(series.name)
    is_flag = series.role in SIGNAL_ROLES and series.values.max() <= 1
    if is_certain or is_flag or _is_epoch_time(series) or _is_set_by_hand(series.values):
        return False
    return not starts_from_zero(series.values)


def starts_from_zero(values: Floats) -> bool:
    """Whether the first value is within two average steps of zero."""
    return bool(values[0] <= 2 * np.abs(np.diff(values)).mean())


def _shows_memory_in_use(series: Series) -> bool:
    """Swap, a column of zeros and a machine's total stay as they are while a process leaks."""
    if series.role is not Role.MEMORY or not series.values.any() or _is_secondary(series):
        return False
    words = name_patterns.words_of(series.name)
    return "swap" not in words and not ("total" in words and np.ptp(series.values) == 0)


def _is_secondary(series: Series) -> bool:
    """A share, a delta, or free or virtual memory: each says less than the memory in use."""
    if series.unit in (Unit.PERCENT, Unit.RATIO) or series.role is Role.FREE_MEMORY:
        return True
    return series.role is Role.MEMORY and name_patterns.is_virtual_or_change(series.name)


def _is_epoch_time(series: Series) -> bool:
    """Seconds or milliseconds since 1970 that keep pace with the clock."""
    if series.role is not Role.OTHER or series.unit is not Unit.UNKNOWN or len(series.times) < 3:
        return False
    starts = (series.values / per_second - series.times for per_second in (1, 1000))
    return any(1e9 < start[0] < 4e9 and np.ptp(start) <= 2 for start in starts)


def _is_set_by_hand(values: Floats) -> bool:
    """It is constant, or changes once in a long file."""
    return bool(np.count_nonzero(np.diff(values)) <= min(1, len(values) / 10))


def _only_rises(values: Floats) -> bool:
    """Whether it rises as a counter does, falling only to near zero at a few restarts."""
    steps = np.diff(values)
    falls = steps < 0
    return not np.any(falls & (values[1:] > -steps)) and falls.sum() <= max(1, len(steps) / 10)


def _are_whole(values: Floats) -> bool:
    return bool((values == np.round(values)).all())
