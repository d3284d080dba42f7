"""Which column is the clock, if any is. A name alone is no evidence: the values must advance."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tensorsoak_judge.model.labels import suggest
from tensorsoak_judge.model.recording import Floats, Role, Series
from tensorsoak_judge.sources.classify import name_patterns
from tensorsoak_judge.sources.files.cells import Cells, TextTable
from tensorsoak_judge.sources.files.clock import UNIT_WORDS, RowClock, is_duration, read_clock
from tensorsoak_judge.sources.files.dates import is_date_or_clock
from tensorsoak_judge.sources.files.numbers import NumberReader, is_number
from tensorsoak_judge.sources.request import Request
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.support.printing import Note

_TIME_WORDS = {"t", "ts", "time", "timestamp", "date", "datetime", "elapsed", "uptime", "zeit"}
_TIME_WORDS |= {"datum", "fecha", "tiempo", "temps", "runtime", "clock"}
_QUALIFIERS = {"unix", "epoch", "utc", "local", "wall", "sample", "stamp", "since", "start", "in"}
# With one of these words, as in `cpu_time`, a time is a duration and not the clock.
_DURATION_WORDS = {
    "cpu",
    "gc",
    "user",
    "sys",
    "system",
    "pause",
    "response",
    "step",
    "batch",
    "avg",
    "mean",
}
_MAX_SHARE_BACKWARDS = 0.1


def is_time_name(name: str) -> bool:
    words = set(name_patterns.words_of(name))
    return bool(words - _QUALIFIERS) and words <= _TIME_WORDS | _QUALIFIERS | UNIT_WORDS.keys()


def find_clock(
    table: TextTable, numbers: NumberReader, request: Request, note: Note
) -> tuple[RowClock, list[Cells]]:
    """The clock and the other columns, without the rows that have no time."""
    stated = request.time_column or table.clock
    stuck = None
    for parts in _candidates(table.columns, stated, bool(request.time_unit)):
        time = parts[-1]
        timed = np.flatnonzero(time.filled)
        if len(timed) < len(time) / 2:
            raise time.error(
                int(np.setdiff1d(range(len(time)), timed)[0]), "is not a time, nor are most here"
            )
        if len(parts) == 2:
            time = replace(time, joined="\n".join(map(" ".join, zip(*parts, strict=True))))
        clock = read_clock(time.split([timed])[0], numbers, request, table.day)
        assert clock.times is not None
        ticks = len(np.unique(clock.times))
        if len(timed) > 1 and (ticks == 1 or (request.interval and ticks < len(timed) / 2)):
            stuck = stuck or parts[-1]
        elif stated or clock.has_days or _advances(clock.times):
            if request.interval:
                raise BadInputError(
                    f"--interval is for a file with no clock, and this has {time.name!r}"
                )
            if left_out := len(time) - len(timed):
                line = np.setdiff1d(time.lines, time.lines[timed])[0]
                note(f"rows without a time are left out: {left_out:,}, from line {line}")
            if clock.assumption:
                note(clock.assumption)
            return clock, [c.split([timed])[0] for c in table.columns if c not in parts]

    first = table.columns[0]
    if not table.has_header and len(table.columns) > 1 and first.mostly(lambda text: text == "0"):
        stuck = stuck or first
    if stuck and not request.interval:
        raise stuck.error(
            1 % len(stuck), "is the time of every row: export finer times, or add --interval"
        )
    if request.time_unit and not stuck:
        raise BadInputError("--time-unit is for a clock, and none was found: see --time-column")
    others = [cells for cells in table.columns if cells is not stuck]
    if index := next((cells for cells in others if _counts_down(cells, numbers)), None):
        note(f"the newest row is taken to be first, since {index.name!r} counts down")
    return RowClock(interval=request.interval, newest_first=index is not None), others


def _candidates(
    columns: Sequence[Cells], stated: str | None, has_unit: bool
) -> Iterator[list[Cells]]:
    """Possible clocks, likeliest first. Each is one column, or a date and a time of day."""
    if stated is not None:
        if not (found := [cells for cells in columns if cells.name == stated]):
            near = suggest(stated, (cells.name for cells in columns))
            raise BadInputError(f"there is no column {stated} for --time-column; {near}")
        yield found[:1]
        return
    dates = [c for c in columns if c.mostly(is_date_or_clock)]
    days = [c for c in dates if not c.mostly(lambda text: re.search(r":|\d{6}", text))]
    clocks = [c for c in dates if c.mostly(lambda text: re.match(r"\d+:\d\d", text))]
    if days and clocks:
        yield [days[0], clocks[0]]

    def rank(cells: Cells) -> int | None:
        words = set(name_patterns.words_of(cells.name))
        if cells in days:
            return 4
        if cells in dates:
            return 0 if is_time_name(cells.name) else None if words & _DURATION_WORDS else 2
        if is_time_name(cells.name) and (cells.mostly(is_number) or cells.mostly(is_duration)):
            return 1 if words & _TIME_WORDS else 3
        has_role = name_patterns.role_of(cells.name) is not Role.OTHER
        if words & _DURATION_WORDS or has_role or name_patterns.may_be_memory(cells.name):
            return None
        in_words = words & _TIME_WORDS and cells.mostly(is_number)
        if in_words or _are_epochs(cells) or cells.mostly(_is_duration_with_unit):
            return 5
        # With --time-unit the user says that there is a clock.
        is_first = cells is columns[0] and len(columns) > 1
        return 6 if has_unit and is_first and cells.mostly(is_number) else None

    ranked = [(place, i) for i, cells in enumerate(columns) if (place := rank(cells)) is not None]
    yield from ([columns[i]] for _, i in sorted(ranked))


def _is_duration_with_unit(text: str) -> bool:
    return is_duration(text) and not is_number(text)  # `200m` may be millicores


def _are_epochs(cells: Cells) -> bool:
    """Evenly spaced epoch seconds or milliseconds after 2014. Sizes are seldom so regular."""
    if not all(re.fullmatch(r"(1[4-9]|2[01])\d{8}(\d{3}|\.\d*)?", text) for text in cells.sample):
        return False
    steps = np.diff(np.unique(np.array(cells.sample, float)))
    unnamed = re.fullmatch(r"column \d+", cells.name) and cells.name != "column 1"
    if unnamed or len(steps) < 2:
        return False
    per_row = (
        np.median(steps) * len(cells.sample) / len(cells) / 1000 ** (float(cells.sample[0]) > 1e11)
    )
    return bool(per_row <= 3600 and np.median(np.abs(steps / np.median(steps) - 1)) < 0.1)


def _advances(times: Floats) -> bool:
    """A clock runs one way, or is shuffled but evenly spaced. Durations are neither."""
    steps = np.diff(times)
    back, ahead = sorted((np.sum(steps < 0), np.sum(steps > 0)))
    if back <= _MAX_SHARE_BACKWARDS * (back + ahead) or times.min() > 1e9:
        return True
    ticks, counts = np.unique(times, return_counts=True)
    gaps = np.diff(ticks)
    return bool(np.ptp(counts) <= 1 and np.mean(np.abs(gaps / np.median(gaps) - 1) < 0.1) > 0.9)


def _counts_down(cells: Cells, numbers: NumberReader) -> bool:
    """An index that falls shows that the newest row is first."""
    if not (name_patterns.is_index(cells.name) and cells.mostly(str.isdigit) and len(cells) > 2):
        return False
    return bool((np.diff(numbers.read(cells, Series(cells.name)).values) < 0).all())
