"""Which column of a CSV file is the time, and the order that it puts the rows in."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo

import numpy as np
from numpy.typing import NDArray

from tensorsoak_judge.errors import BadInputError
from tensorsoak_judge.importers.cells import Cells
from tensorsoak_judge.importers.dates import DAY, is_date_or_clock, read_dates
from tensorsoak_judge.importers.meaning import role_of, words_of
from tensorsoak_judge.importers.numbers import NumberReader, is_number
from tensorsoak_judge.names import suggest
from tensorsoak_judge.recording import Floats, Note, Role
from tensorsoak_judge.units import parse_duration

Rows = NDArray[np.intp]

SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
_UNIT_WORDS = {
    word: SECONDS_IN[words.split()[0]]
    for words in (
        "ns nanos nanoseconds",
        "us µs micros microseconds",
        "ms msec millis milliseconds",
        "s sec secs second seconds",
        "min mins minute minutes",
        "h hr hrs hour hours",
        "d day days",
    )
    for word in words.split()
}
_TIME_WORDS = {"t", "ts", "time", "timestamp", "date", "datetime", "elapsed", "uptime", "zeit"}
_QUALIFIERS = {"unix", "epoch", "utc", "local", "wall", "sample", "stamp", "since", "start", "in"}
# Epoch times of this century, by their least magnitude.
_EPOCHS = ((1e17, 1e-9), (1e14, 1e-6), (1e11, 1e-3))
_FIRST_EPOCH_SECOND = 1e8
_HOUR = 3600
_MAX_ROWS_AT_ONE_TIME = 100


def find_time(columns: Sequence[Cells], wanted: str | None, note: Note) -> list[Cells]:
    """The time column, or a date column and a clock column."""
    if wanted is not None:
        if found := [cells for cells in columns if cells.name == wanted]:
            return found[:1]
        near = suggest(wanted, (cells.name for cells in columns))
        raise BadInputError(f"there is no column {wanted} for --time-column; {near}")
    dates = [c for c in columns if c.mostly(is_date_or_clock)]
    days = [c for c in dates if not c.mostly(lambda text: re.search(r":|\d{6}", text))]
    clocks = [c for c in dates if c.mostly(lambda text: re.match(r"\d+:\d\d", text))]
    if days and clocks:
        return [days[0], clocks[0]]
    numbers = [c for c in columns if c.mostly(is_number) or c.mostly(_is_duration)]
    named = [c for c in columns if is_time_name(c.name) and (c in dates or c in numbers)]
    # A constant, such as the day of the export, is no clock.
    candidates = [c for c in (*named, *dates) if len(set(c.sample)) > 1] or named or dates
    if candidates:
        return [min(candidates, key=lambda cells: cells in days)]
    if len(numbers) > 1 and role_of(numbers[0].name) is Role.OTHER:
        note(f"{numbers[0].name!r} is taken for the time (see --time-column and --time-unit)")
        return numbers[:1]
    names = ", ".join(repr(cells.name) for cells in columns[:6])
    raise BadInputError(f"none of the columns ({names}) holds times: name one with --time-column")


class Clock:
    """The time of each row, in seconds."""

    def __init__(
        self, cells: Cells, numbers: NumberReader, unit: str | None, date_order: str | None
    ) -> None:
        self._cells = cells
        self._is_local = self._is_time_of_day = self._is_dated = False
        self._zone: tzinfo | None = UTC
        stated = SECONDS_IN[unit] if unit else None
        if cells.mostly(is_date_or_clock):
            dates = read_dates(cells, date_order, stated)
            self.seconds, self._zone, self._is_dated = dates.seconds, dates.zone, dates.is_dated
            self._is_local = dates.has_days and not dates.zone
            self._is_time_of_day = not dates.has_days
        elif cells.mostly(_is_duration):
            self.seconds = np.array([_duration(text) for text in cells.texts])
        else:
            values = numbers.read(cells)[0]
            self.seconds = values * (stated or self._unit(values))
            self._is_dated = 1e9 < self.seconds.min() < 4e9
        if not (usable := np.abs(self.seconds) < 1e12).all():
            raise cells.error(int(np.argmin(usable)), "is not a time")

    def date_of(self, seconds: float) -> datetime | None:
        if not self._is_dated:
            return None
        return datetime.fromtimestamp(seconds, self._zone or UTC).replace(tzinfo=self._zone)

    def arrange(self, rows: Rows, note: Note) -> tuple[Rows, Floats]:
        """These rows from the oldest to the newest, and their strictly rising times."""
        steps = np.diff(self.seconds[rows])
        if np.sum(steps < 0) > np.sum(steps > 0):
            rows = rows[::-1]
        times = self._undo_clock_changes(rows, note)
        steps = np.diff(times)
        falls = np.flatnonzero(steps < -5 * _usual(steps))
        # Sorting suits shuffled rows, but would weave two runs that each start at 0 into one.
        if 0 < len(falls) <= len(steps) / 10 and times.max() < _FIRST_EPOCH_SECOND:
            raise self._cells.error(
                rows[falls[0] + 1], "goes back in time: judge each run alone, or sort the rows"
            )
        order = np.argsort(times, kind="stable")
        return rows[order], self._spread_repeats(rows[order], times[order], note)

    def _unit(self, values: Floats) -> float:
        finite = values[np.isfinite(values)]
        middle = float(np.median(finite)) if len(finite) else 0.0
        if middle > _FIRST_EPOCH_SECOND * 10 and finite.min() > middle / 2:
            return next((unit for least, unit in _EPOCHS if middle > least), 1.0)
        for word in words_of(self._cells.name):
            if word in _UNIT_WORDS:
                return _UNIT_WORDS[word]
        if 36_000 < middle < 73_000 and np.ptp(finite) < 1000 and _usual(np.diff(finite)) < 0.05:
            raise self._cells.error(
                0, "may be a spreadsheet's day number: add --time-unit d, or --time-unit s"
            )
        return 1.0

    def _undo_clock_changes(self, rows: Rows, note: Note) -> Floats:
        times = self.seconds[rows]
        steps = np.diff(times)
        usual = _usual(steps)
        if self._is_time_of_day:
            times[1:] += DAY * np.cumsum(steps < -DAY / 2)
        if not self._is_local or np.sum(steps < 0) > max(1, len(steps) / 10):
            return times
        # Clocks change in the small hours of a weekend. Day 0 was a Thursday.
        at_night = (times[:-1] % DAY < 4 * _HOUR) | (times[:-1] % DAY >= 23 * _HOUR)
        back = at_night & (steps < 0) & (np.abs(steps + _HOUR - usual) <= min(5 * usual, 900))
        sunday = times[1:] // DAY % 7 == 3
        ahead = at_night & sunday & (np.abs(steps - _HOUR - usual) < min(usual / 2, 900))
        for row in rows[1:][back]:
            note(f"line {self._cells.lines[row]}: read as the clocks going back an hour")
        for row in rows[1:][ahead]:
            note(f"line {self._cells.lines[row]}: read as an hour's gap, but may be a clock change")
        times[1:] += _HOUR * np.cumsum(back)
        return times

    def _spread_repeats(self, rows: Rows, times: Floats, note: Note) -> Floats:
        """A spreadsheet may drop the seconds, which leaves several samples on each minute."""
        ticks, first, counts = np.unique(times, return_index=True, return_counts=True)
        if len(ticks) == len(times):
            return times
        if len(ticks) == 1 or counts.max() > _MAX_ROWS_AT_ONE_TIME:
            raise self._cells.error(
                rows[first[counts.argmax()] + 1],
                f"is the time of {counts.max():,} rows: export finer times, or see --time-column",
            )
        line = self._cells.lines[rows[first[np.argmax(counts > 1)] + 1]]
        note(f"line {line} repeats a time: such rows are spread evenly up to the next time")
        position = np.arange(len(times)) - np.repeat(first, counts)
        room = np.minimum(np.append(np.diff(ticks), np.inf), _usual(np.diff(ticks)))
        spread: Floats = times + position * np.repeat(room / counts, counts)
        return spread


def _usual(steps: Floats) -> float:
    moving = np.abs(steps[steps != 0])
    return float(np.median(moving)) if len(moving) else 0.0


def is_time_name(name: str) -> bool:
    words = set(words_of(name))
    return bool(words - _QUALIFIERS) and words <= _TIME_WORDS | _QUALIFIERS | _UNIT_WORDS.keys()


def _duration(text: str) -> float:
    try:
        return parse_duration(text)
    except ValueError:
        return np.nan


def _is_duration(text: str) -> bool:
    return text[-1:].isalpha() and text[-1:].islower() and not np.isnan(_duration(text))
