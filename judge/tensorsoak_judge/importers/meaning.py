"""What a column means to the verdict, told from its name. Every source goes through here."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tensorsoak_judge.known_metrics import known
from tensorsoak_judge.names import split_name
from tensorsoak_judge.recording import Note, Role, Series, Unit
from tensorsoak_judge.units import size_unit

TARGET_LABELS = ("cluster", "namespace", "job", "instance", "host", "pod", "container")

_COUNTED = r"(.*_)?{0}_(tensors|handles)(_count)?|{0}(_count)?"
_ROLES = (
    (Role.LOGICAL, _COUNTED.format("logical") + "|num_tensors"),
    (Role.NATIVE, _COUNTED.format("native")),
    (Role.LIVE, _COUNTED.format("live")),
    (Role.NATIVE_BYTES, r"(.*_)?native_bytes"),
    (Role.PROGRESS, r"(.*tensorsoak_|train_|training_|global_)?steps(_total)?"),
    (Role.FAILED, r"failed"),
    (Role.PAUSED, r"paused"),
    (Role.START_TIME, r"(.*_)?start_time(_seconds)?"),
    (Role.UP, r"up"),
)
_MEMORY_WORDS = {"rss", "vmrss", "pss", "uss", "vsz", "heap", "mem", "memory", "resident"}
_COUNT_WORDS = {"count", "tensors", "handles", "fds", "threads", "goroutines", "objects"}
_RATIO_WORDS = {"percent", "pct", "ratio", "seconds"}
_BOOKKEEPING = re.compile(
    r"|unnamed_\d+|i|n|no|nr|idx|index|row|line|seq|tick|step|epoch|iter(ation)?|sample"
    r"|(row|line|sample|record)_(no|number|index)|(.*_)?p?id|ids_until_wrap"
    r"|(.*_)?(time|timestamp|ts|date|datetime|elapsed|uptime|epoch|unix)(_(m?s|sec|seconds))?"
    r"|tensorsoak_(ids_until_wrap|memory_limit_bytes|episode_return|info|state|faults?_.*)"
)
_COUNTER = re.compile(r".*_(total|sum|bucket)|.*_seconds_count")
# No process fits in less, so such numbers are KiB or MiB under a header that does not say so.
_LEAST_PROCESS_BYTES = 4 << 20


def words_of(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", split_name(name)[0])
    return re.findall(r"[^\W_]+", spaced.lower())


def bytes_per_unit(name: str) -> int | None:
    """As a name states it: `rss (MiB)`, `rss_mb`, `heap_bytes`."""
    for word in reversed(words_of(name)):
        word = re.sub(r"^([kmgt])(?:ilo|ega|iga|era|[ie]bi()|)bytes$", _abbreviate, word)
        if word in ("byte", "bytes") or re.fullmatch(r"[kmgt](i|i?b)", word):
            return size_unit(word)
    return 1 if re.search(r"[(\[]B[)\]]", name) else None


def role_of(name: str) -> Role:
    words = words_of(name)
    if words[-2:] == ["tensorsoak", "state"]:
        state = split_name(name)[1].get("state", "")
        return {"failed": Role.FAILED, "paused": Role.PAUSED}.get(state, Role.OTHER)
    if "native" in words and "logical" in words:
        return Role.OTHER  # An expression of both, such as their gap.
    for role, pattern in _ROLES:
        if re.fullmatch(pattern, "_".join(words)):
            return role
    if bytes_per_unit(name):
        return Role.NATIVE_BYTES if words[0] == "native" else Role.MEMORY
    is_ratio = "%" in name or _RATIO_WORDS.intersection(words)
    if _MEMORY_WORDS.intersection(words) and not (is_ratio or _COUNT_WORDS.intersection(words)):
        return Role.MEMORY
    return Role.OTHER


def describe(name: str) -> Series:
    """From the name alone, for a probe."""
    return _series(Series(name), print)


def to_series(columns: Sequence[Series], note: Note) -> list[Series]:
    """A column is a series with NaN for missing samples, and a unit only if its cells had one."""
    kept = []
    for series in (_series(column, note) for column in columns):
        what = _rises_by_design(series, alone=len(columns) == 1)
        reason = f"it looks like {what} (--metric includes it)" if what else ""
        kept.append(replace(series, left_out=reason))
    return kept


def _abbreviate(match: re.Match[str]) -> str:
    return match[1] + ("b" if match[2] is None else "ib")


def _series(column: Series, note: Note) -> Series:
    in_bytes = column.unit is Unit.BYTES
    scale = 1 if in_bytes else bytes_per_unit(column.name)
    role = role_of(column.name)
    if in_bytes and role is Role.OTHER:
        role = Role.MEMORY
    elif in_bytes and role is Role.NATIVE:
        role = Role.NATIVE_BYTES
    metric = None if in_bytes else known(column.name)
    if metric:
        role, scale = metric.role, int(metric.scale) if metric.unit is Unit.BYTES else None
    with np.errstate(over="ignore"):
        values = column.values * (scale or 1)
    present = np.abs(values) < 1e100  # Also false for NaN; larger numbers overflow when squared.
    values = values[present]

    unit = Unit.UNKNOWN
    if metric:
        unit = metric.unit
    elif scale or (role is Role.MEMORY and values.max(initial=0) >= _LEAST_PROCESS_BYTES):
        unit = Unit.BYTES
    elif role is Role.MEMORY and values.any():
        note(f"{column.name} is too small to be bytes: name its unit, as in '{column.name} (MiB)'")
    elif role in (Role.LOGICAL, Role.NATIVE, Role.LIVE, Role.PROGRESS) or (
        _COUNT_WORDS.intersection(words_of(column.name))
    ):
        unit = Unit.COUNT

    labels = split_name(column.name)[1]
    target = column.target or ",".join(f"{k}={labels[k]}" for k in TARGET_LABELS if k in labels)
    return Series(column.name, column.times[present], values, role, unit, target, scale or 1)


def _rises_by_design(series: Series, alone: bool) -> str | None:
    if series.role not in (Role.OTHER, Role.MEMORY):
        return None
    name, steps = "_".join(words_of(series.name)), np.diff(series.values)
    # A counter falls only at a restart. Node exports gauges that end in _total too.
    if _COUNTER.fullmatch(name) and not np.any((steps < 0) & (series.values[1:] > -steps)):
        return "a counter"
    if alone:
        return None
    if _BOOKKEEPING.fullmatch(name) and (name or series.name.strip() in ("", "#")):
        return "a clock, an index or a setting"
    if series.unit is not Unit.UNKNOWN or len(steps) < 2:
        return None
    if (
        np.all(np.abs(steps) == 1)
        and series.values.min() in (0, 1)
        and abs(steps.sum()) == len(steps)
    ):
        return "a row number"
    for per_second in (1, 1000):
        since_epoch = series.values / per_second - series.times
        if 1e9 < since_epoch[0] < 4e9 and np.ptp(since_epoch) <= 1:
            return "a clock"
    return None
