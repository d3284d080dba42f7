"""A recording from named columns of text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tensorsoak_judge.model.labels import join_name, split_name
from tensorsoak_judge.model.recording import UNDECIDED, Floats, Recording, Role, Series, Unit
from tensorsoak_judge.sources.classify import name_patterns
from tensorsoak_judge.sources.classify.columns import (
    BOOKKEEPING,
    classify_columns,
    starts_from_zero,
)
from tensorsoak_judge.sources.classify.containers import join_containers, link_restart_counts
from tensorsoak_judge.sources.classify.metrics import target_of
from tensorsoak_judge.sources.classify.set_aside import grows
from tensorsoak_judge.sources.files.cells import MAX_COLUMNS, Cells, Rows, TextTable
from tensorsoak_judge.sources.files.clock import RowClock
from tensorsoak_judge.sources.files.clock_column import find_clock, is_time_name
from tensorsoak_judge.sources.files.keys import (
    METRIC_KEYS,
    count_interleaved,
    find_keys,
    find_separating_key,
    group_rows,
)
from tensorsoak_judge.sources.files.numbers import NumberReader, is_number
from tensorsoak_judge.sources.request import Request
from tensorsoak_judge.support.errors import BadInputError, FormError
from tensorsoak_judge.support.printing import Note

Group = tuple[dict[str, str], Rows]
"""The labels and the rows of one process, or of one metric."""

_VALUE = "value"
_SIZE = re.compile(r"[\d.,]+ ?[KMGT]i?B\b")
_MIN_ROWS = 3
_MAX_SHARE_UNTIMED = 0.1
_MIN_PILE = 5


def to_recording(table: TextTable, request: Request, note: Note) -> Recording:
    if not len(table.columns[0]):
        if not any(map(is_time_name, table.names)):
            raise FormError("no row holds numbers")
        return Recording([Series(name) for name in table.names if not is_time_name(name)])
    numbers = NumberReader(table, request.decimal, note)
    clock, others = find_clock(table, numbers, request, note)
    named = [cells for cells in others if cells.name in (table.keys or ())]
    keys = find_keys(others, clock.times) if table.keys is None else named
    readings = [_blank_if_unwanted(c, numbers, request) for c in others if c not in keys]
    numeric = _numeric(readings, request, note)
    memories = (c for c in numeric if c.sample and name_patterns.role_of(c.name) is Role.MEMORY)
    memory = next(memories, numeric[-1])
    levels = numbers.read(memory, Series(memory.name, unit=Unit.BYTES)).values
    words = [cells for cells in readings if cells not in numeric]
    if table.keys is None and not keys and (key := find_separating_key(words, levels)):
        keys = [key]
    groups = _within_limit(_groups(keys, levels, clock, note), len(numeric), levels, note)

    arranged: list[tuple[Floats, list[Series]]] = []
    parts = zip(*(cells.split([rows for _, rows in groups]) for cells in numeric), strict=True)
    for (labels, rows), part in zip(groups, parts, strict=True):
        alone = len(part) == 1
        read = [numbers.read(c, _describe(c.name, labels, alone, table, request)) for c in part]
        kept = _without_duplicate_rows(rows, clock, [column.values for column in read])
        ordered, times = clock.arrange(rows[kept], note)
        order = slice(None) if np.array_equal(ordered, rows) else rows.searchsorted(ordered)
        arranged.append((times, [replace(c, values=c.values[order]) for c in read]))

    start = min(times[0] for times, _ in arranged)
    columns = []
    for times, read in arranged:
        # Rounding removes the floating-point error of subtracting two epoch times.
        elapsed = np.round(times - start, 6)
        columns += [replace(c, times=elapsed, by_row=clock.by_row) for c in read]
    series = classify_columns(_with_unique_names(columns), note)
    if table.judges_all:
        series = [replace(one, left_out="") for one in series]
    warnings = [*_warnings_on_order(series[0], clock), *_warnings_on_untimed(table, memory)]
    warnings += _warnings_on_processes(
        [one for one in series if not request.selection.excludes(one.name)]
    )
    recording = Recording(series, clock.date_of(start), warnings=warnings)
    if keys or clock.by_row:
        recording = link_restart_counts(recording)
    else:  # Grafana's legends may hold a container's labels.
        recording = join_containers(recording, request.selection.excludes)
    if table.judges_all or numeric[0].name != table.names[0]:
        return recording
    return _check_first_column(recording, table, clock, request)


def _blank_if_unwanted(cells: Cells, numbers: NumberReader, request: Request) -> Cells:
    """Empties a column that --ignore names if it cannot be parsed, so that it is no error."""
    try:
        if request.selection.ignores(cells.name):
            numbers.read(cells, Series(cells.name))
    except BadInputError:
        return replace(cells, joined="\n" * (len(cells) - 1))
    return cells


def _numeric(columns: Sequence[Cells], request: Request, note: Note) -> list[Cells]:
    numeric = []
    for cells in columns:
        is_named = request.selection.includes(cells.name) or request.selection.ignores(cells.name)
        if cells.mostly(is_number) or is_named:
            numeric.append(cells)
        elif not cells.sample:
            if cells.name:
                note(f"not judged, as it is empty: {cells.name}")
        elif any(map(is_number, cells.sample)) or cells.mostly(_starts_with_digits):
            shown = next(text for text in cells.sample if not is_number(text))[:40]
            # Dropping memory or a resource with only a note could make a leaking file clean.
            role = name_patterns.role_of(cells.name, is_size=bool(_SIZE.match(shown)))
            is_level = role is Role.MEMORY or (role is Role.RESOURCE and "/" in shown)
            if is_level and not request.selection.excludes(cells.name):
                raise FormError(
                    f"{cells.name} holds {shown!r}, which is not one number"
                    " (--ignore leaves it out)"
                )
            note(f"not judged, as it holds text such as {shown!r}: {cells.name}")
    if not numeric:
        raise FormError("it has no column of numbers to judge")
    return numeric


def _starts_with_digits(text: str) -> bool:
    return any(map(str.isdigit, text[:3]))


def _groups(keys: Sequence[Cells], levels: Floats, clock: RowClock, note: Note) -> list[Group]:
    groups: list[Group] = []
    for labels, rows in group_rows(keys, len(levels)):
        # A key may stand for several processes, as a command's name does for its workers.
        times = None if clock.times is None else clock.times[rows]
        if (count := count_interleaved(levels[rows], times)) == 1:
            groups.append((labels, rows))
            continue
        note(f"the rows are read as {count} series that take turns, since no column names them")
        groups += [(labels | {"turn": str(i + 1)}, rows[i::count]) for i in range(count)]
    return groups


def _within_limit(groups: list[Group], columns: int, levels: Floats, note: Note) -> list[Group]:
    """To fit the limit, drops the short-lived processes whose memory never changed."""
    if len(groups) * columns <= MAX_COLUMNS:
        return groups
    kept = [g for g in groups if len(g[1]) >= _MIN_ROWS or np.ptp(levels[g[1]]) > 0]
    if not 0 < len(kept) * columns <= MAX_COLUMNS:
        raise BadInputError(f"it is over the limit of {MAX_COLUMNS:,} series")
    dropped = len(groups) - len(kept)
    note(f"not judged, with under {_MIN_ROWS} rows and no change: {dropped:,} series")
    return kept


def _describe(
    name: str, labels: dict[str, str], alone: bool, table: TextTable, request: Request
) -> Series:
    """The series' name and target, and what its format and the user say of it."""
    labels = dict(labels)
    if alone and name.lower() == _VALUE:
        name = next((labels.pop(key) for key in METRIC_KEYS if key in labels), name)
    column = table.known(name) or Series(name)
    if labels:
        metric, own_labels = split_name(name)
        name = join_name(metric, own_labels | labels)
    target = ",".join(map("=".join, labels.items())) or target_of(name)
    unit, scale = request.selection.unit_of(name) or (column.unit, column.scale)
    return replace(column, name=name, target=target, unit=unit, scale=scale)


def _without_duplicate_rows(rows: Rows, clock: RowClock, columns: Sequence[Floats]) -> Rows | slice:
    """Overlapping exports repeat whole rows."""
    if clock.times is None or len(np.unique(clock.times[rows])) == len(rows):
        return slice(None)
    whole = np.nan_to_num(np.column_stack([clock.times[rows], *columns]), nan=-np.inf)
    first = np.sort(np.unique(whole, axis=0, return_index=True)[1])
    # If any rows of one time differ, the clock is coarse, and equal rows are real samples.
    return first if len(first) == len(np.unique(whole[:, 0])) else slice(None)


def _with_unique_names(columns: list[Series]) -> list[Series]:
    """Grafana gives the series of several targets the same legend."""
    seen: dict[str, int] = {}
    for i, column in enumerate(columns):
        seen[column.name] = nth = seen.get(column.name, 0) + 1
        if nth > 1:
            metric, labels = split_name(column.name)
            name = join_name(metric, labels | {"column": str(nth)})
            columns[i] = replace(column, name=name, target=column.target or f"column={nth}")
    return columns


def _warnings_on_order(first: Series, clock: RowClock) -> Iterator[str]:
    if clock.times is not None or first.role is not Role.OTHER or len(first.values) < _MIN_ROWS:
        return
    if name_patterns.is_work(first.name) and (np.diff(first.values) < 0).all():
        yield f"{first.name} only falls, so the newest row may be first: see --time-column"


def _warnings_on_untimed(table: TextTable, timed: Cells) -> Iterator[str]:
    """`timed` is the memory column, without the rows that have no time."""
    if len(timed) < len(table.columns[0]):
        whole = next(cells for cells in table.columns if cells.name == timed.name)
        lost = whole.filled.sum() - timed.filled.sum()
        if lost > _MAX_SHARE_UNTIMED * whole.filled.sum():
            yield f"{lost:,} samples of {timed.name} have no time, and are not judged"


def _warnings_on_processes(series: Sequence[Series]) -> Iterator[str]:
    """Processes that pile up are a leak, though the memory of each is flat."""
    times = {one.target: one.times for one in series if "pid" in one.labels and len(one.times)}
    if len(times) < _MIN_PILE or series[0].by_row:
        return
    starts, ends = (np.sort([own[i] for own in times.values()]) for i in (0, -1))
    # The last round of samples may have reached only some of the processes.
    moments = np.linspace(starts[0], ends[-1], 100, endpoint=False)
    alive = starts.searchsorted(moments, "right") - ends.searchsorted(moments)
    if alive[-1] - alive[0] >= _MIN_PILE and grows(Series("", moments, alive.astype(float))):
        yield f"processes pile up, from {alive[0]} to {alive[-1]}: --only judges some of them"


def _check_first_column(
    recording: Recording, table: TextTable, clock: RowClock, request: Request
) -> Recording:
    """A first column of unknown kind that only rises may be an index, a clock or the leak."""
    first, *rest = recording.series
    is_unknown = first.role is Role.OTHER and first.left_out in ("", UNDECIDED)
    steps = np.diff(first.values)
    if not (is_unknown and rest and len(steps) and (steps > 0).all()):
        return recording
    is_level = name_patterns.is_held(first.name) or name_patterns.may_be_memory(first.name)
    if is_level or request.selection.includes(first.name):
        return recording
    is_index = starts_from_zero(first.values) and (not table.has_header or (steps == 1).all())
    if not is_index and clock.times is not None:
        return recording
    recording = replace(recording, series=[replace(first, left_out=BOOKKEEPING), *rest])
    if is_index or request.selection.excludes(first.name):
        return recording
    warning = (
        f"{first.name} only rises: name it with --time-column if it is the time, or else --metric"
    )
    return replace(recording, warnings=[*recording.warnings, warning])
