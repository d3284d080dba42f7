"""Which rows belong together, in a file that has a row for each process and time."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from tensorsoak_judge.model.recording import Floats, Role
from tensorsoak_judge.sources.classify import name_patterns
from tensorsoak_judge.sources.files.cells import Cells, Rows
from tensorsoak_judge.sources.files.numbers import is_number

METRIC_KEYS = ("series", "metric", "name", "__name__")
_OWNERS = frozenset(
    ("cluster", "namespace", "job", "instance", "host", "hostname", "node", "pod", "container")
) | {"service", "app", "process", "proc", "command", "cmd", "comm", "worker", "rank", "replica"}
_NUMBERED = _OWNERS | {"gpu", "device", "index", "id", "shard", "uuid"}
_QUALIFIERS = {"name", "id", "index", "idx", "k8s", "kubernetes"}
# If a larger share of the rows repeat a time, some column must tell their series apart.
_MAX_SHARE_REPEATED = 0.25
_MAX_INTERLEAVED = 16
_LONG_COLUMN = 100_000
_MIN_SEPARATION = 3


def find_keys(columns: Sequence[Cells], times: Floats | None) -> list[Cells]:
    """The columns that are named as keys, and others if they explain the times that repeat."""
    keys = named = [cells for cells in columns if _is_named_key(cells)]
    if times is None:
        return named
    ticks = np.unique(times, return_inverse=True)[1]
    while (repeats := _share_repeated(ticks, keys)) > _MAX_SHARE_REPEATED:
        others = [cells for cells in columns if cells not in keys and _may_be_key(cells)]
        shares = {cells: _share_repeated(ticks, [*keys, cells]) for cells in others}
        if min(shares.values(), default=1) > repeats - _MAX_SHARE_REPEATED / 2:
            return named
        # Of two that do as well, the one with fewer values is the key, and the other a reading.
        keys = [*keys, min(others, key=lambda cells: (shares[cells], len(cells.coded[0])))]
    return keys


def find_separating_key(columns: Sequence[Cells], values: Floats) -> Cells | None:
    """A text column that splits the values into series far smoother than the whole.

    It finds processes that were sampled at different moments, so that no time repeats.
    """
    for cells in columns:
        if cells.mostly(is_number) or not _has_few_values(cells):
            continue
        order = np.argsort(codes := cells.coded[1], kind="stable")
        own = np.abs(np.diff(values[order]))[np.diff(codes[order]) == 0]
        if _MIN_SEPARATION * _mean(own) < _mean(np.abs(np.diff(values))):
            return cells
    return None


def group_rows(keys: Sequence[Cells], count: int) -> list[tuple[dict[str, str], Rows]]:
    """The labels and the rows of each series, in the order of their first rows."""
    codes = _combined(np.zeros(count, np.intp), keys)
    order = np.argsort(codes, kind="stable")
    groups = sorted(np.split(order, np.flatnonzero(np.diff(codes[order])) + 1), key=lambda g: g[0])
    labels = ["_".join(cells.name.lower().split()).replace(".", "_") for cells in keys]

    def labels_of(row: int) -> dict[str, str]:
        return {name: c.coded[0][c.coded[1][row]] for name, c in zip(labels, keys, strict=True)}

    return [(labels_of(rows[0]), rows) for rows in groups]


def count_interleaved(values: Floats, times: Floats | None) -> int:
    """How many processes take turns in rows that have no key, as GPUs do in nvidia-smi's.

    Such rows come in bunches, and each value is far closer to the one N rows up than to the last.
    """
    lags = range(2, min(_MAX_INTERLEAVED, len(values) // 6) + 1)
    if not lags or np.isnan(values).any():
        return 1
    if times is not None:
        is_bunched = np.abs(np.diff(times)) <= np.ptp(times) / len(times) / 5
        if is_bunched.mean() < 0.4:
            return 1

    def change(lag: int) -> float:
        return float(np.mean(np.abs(values[lag:] - values[:-lag])))

    return next((lag for lag in lags if 10 * change(lag) < change(1)), 1)


def _mean(values: Floats) -> float:
    present = values[~np.isnan(values)]
    return float(present.mean()) if len(present) else np.nan


def _is_named_key(cells: Cells) -> bool:
    words = set(name_patterns.words_of(cells.name))
    subject = words - _QUALIFIERS or words
    numeric = cells.mostly(is_number)
    if cells.name.lower() in METRIC_KEYS and not numeric:
        return _has_few_values(cells)
    if not subject or not subject <= _NUMBERED | {"pid"} or not _has_few_values(cells):
        return False
    values, codes = cells.coded
    if len(values) == 1 or "pid" in subject or not numeric:
        return len(values) > 1
    # `gpu` may be an index or a load. An index is whole, and its values are about equally common.
    counts = np.bincount(codes)
    takes_turns = np.mean(np.diff(codes) != 0) > 0.5 or words & _QUALIFIERS
    return all(map(str.isdigit, values)) and counts.min() > counts.max() / 2 and bool(takes_turns)


def _may_be_key(cells: Cells) -> bool:
    if cells.mostly(is_number) and not (
        cells.mostly(str.isdigit) and name_patterns.role_of(cells.name) is Role.OTHER
    ):
        return False
    return _has_few_values(cells)


def _has_few_values(cells: Cells) -> bool:
    if len(cells) > _LONG_COLUMN and len(set(islice(cells, _LONG_COLUMN))) > _LONG_COLUMN / 2:
        return False  # Decided from the first rows, since encoding a long column is slow.
    return 0 < len(cells.coded[0]) <= max(1, len(cells) / 2) and bool(cells.sample)


def _share_repeated(ticks: Rows, keys: Sequence[Cells]) -> float:
    return float(1 - (_combined(ticks, keys).max() + 1) / len(ticks))


def _combined(codes: Rows, keys: Sequence[Cells]) -> Rows:
    for cells in keys:
        codes = np.unique(codes * len(cells.coded[0]) + cells.coded[1], return_inverse=True)[1]
    return codes
