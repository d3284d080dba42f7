"""A recording from named columns of text."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tensorsoak_judge.errors import BadInputError
from tensorsoak_judge.importers.cells import Cells
from tensorsoak_judge.importers.clock import Clock, Rows, find_time, is_time_name
from tensorsoak_judge.importers.delimited import MAX_COLUMNS, Table
from tensorsoak_judge.importers.meaning import TARGET_LABELS, to_series
from tensorsoak_judge.importers.numbers import NumberReader, is_number
from tensorsoak_judge.names import join_name, split_name
from tensorsoak_judge.recording import Floats, Note, Recording, Series
from tensorsoak_judge.request import Request

_NAME_KEYS = ("series", "metric", "name", "__name__")


def to_recording(table: Table, options: Request, note: Note) -> Recording:
    if table.columns[0].texts:
        with np.errstate(all="ignore"):
            return _columns(table, options, note)
    if not any(is_time_name(cells.name) for cells in table.columns):
        raise BadInputError("no column holds times, and no row holds numbers")
    return Recording([Series(c.name) for c in table.columns if not is_time_name(c.name)])


def _columns(table: Table, options: Request, note: Note) -> Recording:
    time, others = _split_off_time(table.columns, options.time_column, note)
    numeric = [c for c in others if c.mostly(is_number) or options.choice.includes(c.name)]
    text = [cells for cells in others if cells.sample and cells not in numeric]
    for cells in others:
        if cells.name and not cells.sample and cells not in numeric:
            note(f"{cells.name} is not judged: it is empty")
        elif cells in text and any(sample[0].isdigit() for sample in cells.sample):
            note(f"{cells.name} is not judged: it holds text, such as {cells.sample[0][:40]!r}")
    if not numeric:
        raise BadInputError(f"there is no column of numbers beside the time, {time.name!r}")

    evidence = [*numeric, time] if time.mostly(is_number) else numeric
    numbers = NumberReader(
        evidence, table.delimiter, {"point": ".", "comma": ","}.get(options.decimal or ""), note
    )
    clock = Clock(time, numbers, options.time_unit, options.date_order)
    parsed = [(cells.name, *numbers.read(cells)) for cells in numeric]
    groups = _groups(text, clock)
    if len(groups) * len(parsed) > MAX_COLUMNS:
        raise BadInputError(f"it is over the limit of {MAX_COLUMNS:,} series")

    columns = []
    for labels, rows in groups:
        rows, times = clock.arrange(_without_copies(rows, clock, [p[1] for p in parsed]), note)
        for name, values, unit in parsed:
            name, target = _name_in_group(name, labels, alone=len(parsed) == 1)
            columns.append(Series(name, times, values[rows], unit=unit, target=target))
    start = min(column.times[0] for column in columns)
    # Rounding takes off what subtracting from an epoch time leaves in the last bits.
    columns = _numbered([replace(c, times=np.round(c.times - start, 6)) for c in columns])
    return Recording(to_series(columns, note), clock.date_of(start))


def _split_off_time(
    columns: Sequence[Cells], wanted: str | None, note: Note
) -> tuple[Cells, list[Cells]]:
    """The time column and the others, in the rows that have a time."""
    parts = find_time(columns, wanted, note)
    time, others = parts[-1], [cells for cells in columns if cells not in parts]
    untimed = time.missing_rows()
    if len(untimed) > len(time.texts) / 2:
        raise time.error(min(untimed), "is not a time, nor are most in this column")
    if len(parts) == 2:
        time = replace(time, texts=list(map(" ".join, zip(*(p.texts for p in parts), strict=True))))
    if not untimed:
        return time, others
    note(
        f"rows without a time are left out: {len(untimed):,}, from line {time.lines[min(untimed)]}"
    )
    return time.without(untimed), [cells.without(untimed) for cells in others]


def _groups(text: Sequence[Cells], clock: Clock) -> list[tuple[dict[str, str], Rows]]:
    """The rows of each series, in a file that has a row for each series and time."""
    count = len(clock.seconds)
    keys = [c for c in text if c.name.lower() in (*_NAME_KEYS, *TARGET_LABELS)]
    if not keys and len(np.unique(clock.seconds)) < 0.75 * count:
        keys = [c for c in text if len(set(zip(c.texts, clock.seconds, strict=True))) == count][:1]
    keys = [c for c in keys if c.name.lower() in _NAME_KEYS or len({*map(str.strip, c.texts)}) > 1]
    rows: dict[tuple[str, ...], list[int]] = {}
    for row, values in enumerate(zip(*(map(str.strip, c.texts) for c in keys), strict=True)):
        rows.setdefault(values, []).append(row)
    if not keys or len(rows) > count / 2:
        return [({}, np.arange(count))]
    names = [cells.name.lower() for cells in keys]
    return [(dict(zip(names, key, strict=True)), np.array(found)) for key, found in rows.items()]


def _name_in_group(name: str, labels: dict[str, str], alone: bool) -> tuple[str, str]:
    """The series' name, and its target."""
    labels = dict(labels)
    if alone and name.lower() == "value" and labels:
        key = next((key for key in labels if key in _NAME_KEYS), None)
        name = labels.pop(key) if key else name
    if not labels:
        return name, ""
    metric, own_labels = split_name(name)
    return join_name(metric, own_labels | labels), ",".join(map("=".join, labels.items()))


def _without_copies(rows: Rows, clock: Clock, columns: Sequence[Floats]) -> Rows:
    """Overlapping exports repeat whole rows."""
    if len(np.unique(clock.seconds[rows])) == len(rows):
        return rows
    whole = np.nan_to_num(np.column_stack([clock.seconds, *columns])[rows], nan=-np.inf)
    first = np.sort(np.unique(whole, axis=0, return_index=True)[1])
    # Where the rows of one time differ, equal ones are samples too.
    return rows[first] if len(first) == len(np.unique(whole[:, 0])) else rows


def _numbered(columns: list[Series]) -> list[Series]:
    """Grafana gives the series of several targets the same legend."""
    seen: dict[str, int] = {}
    for i, column in enumerate(columns):
        seen[column.name] = nth = seen.get(column.name, 0) + 1
        if nth > 1:
            metric, labels = split_name(column.name)
            name = join_name(metric, labels | {"column": str(nth)})
            columns[i] = replace(column, name=name, target=column.target or f"column={nth}")
    return columns
