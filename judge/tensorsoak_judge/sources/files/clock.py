"""The time of each row, and the order that it puts the rows in."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo

import numpy as np

from tensorsoak_judge.model.recording import Floats, Series
from tensorsoak_judge.sources.classify.name_patterns import words_of
from tensorsoak_judge.sources.files.cells import Cells, Rows
from tensorsoak_judge.sources.files.dates import DAY, is_date_or_clock, read_dates
from tensorsoak_judge.sources.files.numbers import NumberReader
from tensorsoak_judge.sources.request import Request
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.support.printing import Note
from tensorsoak_judge.support.units import SECONDS_IN, parse_duration

UNIT_WORDS = {word: unit for word, unit in SECONDS_IN.items() if word not in ("m", "w")}
"""As they stand in a column's name, where `m` and `w` may be any unit."""
# The smallest epoch time of this century in ns, µs and ms, each with its unit in seconds.
_EPOCHS = ((1e17, 1e-9), (1e14, 1e-6), (1e11, 1e-3))
_FIRST_EPOCH_SECOND = 1e8
_HOUR = 3600
_SPREADSHEET_1970 = 25_569
_MAX_ROWS_AT_ONE_TIME = 100


@dataclass(frozen=True)
class RowClock:
    cells: Cells | None = None
    times: Floats | None = None
    """Each row's time in seconds. None if the file has no clock."""
    interval: float | None = None
    newest_first: bool = False
    has_unit: bool = True
    """False if the unit is unknown, so that the times give only the order of the rows."""
    has_days: bool = False
    zone: tzinfo | None = None
    epoch: float | None = None
    """What to add to a time for seconds since 1970, if the date is known."""
    assumption: str = ""

    @property
    def by_row(self) -> bool:
        return not self.interval if self.times is None else not self.has_unit

    def date_of(self, seconds: float) -> datetime | None:
        if self.epoch is None or not 0 < seconds + self.epoch < 1e11:
            return None
        return datetime.fromtimestamp(seconds + self.epoch, self.zone or UTC).replace(
            tzinfo=self.zone
        )

    def arrange(self, rows: Rows, note: Note) -> tuple[Rows, Floats]:
        """These rows from the oldest to the newest, and their strictly rising times."""
        if self.times is None or self.cells is None:
            times = np.arange(len(rows), dtype=float) * (self.interval or 1.0)
            return rows[::-1] if self.newest_first else rows, times
        steps = np.diff(self.times[rows])
        if np.sum(steps < 0) > np.sum(steps > 0):
            rows = rows[::-1]
        times = self._undo_clock_changes(self.times[rows], self.cells.lines[rows], note)
        steps = np.diff(times)
        falls = np.flatnonzero(steps < -5 * _median_step(steps))
        # Sorting mends shuffled rows, but would interleave two runs that each start at 0.
        if 0 < len(falls) <= len(steps) / 10 and times.max() < _FIRST_EPOCH_SECOND:
            raise self.cells.error(
                rows[falls[0] + 1], "goes back in time: judge each run alone, or sort the rows"
            )
        order = np.argsort(times, kind="stable")
        if not self.has_unit:
            return rows[order], np.arange(len(rows), dtype=float)
        return rows[order], _spread_repeats(self.cells, rows[order], times[order], note)

    def _undo_clock_changes(self, times: Floats, lines: Rows, note: Note) -> Floats:
        steps = np.diff(times)
        usual = _median_step(steps)
        if not self.has_days or self.zone or np.sum(steps < 0) > max(1, len(steps) / 10):
            return times
        # Daylight saving time changes at night, on a Sunday. 1 January 1970 was a Thursday.
        at_night = (times[:-1] % DAY < 4 * _HOUR) | (times[:-1] % DAY >= 23 * _HOUR)
        back = at_night & (steps < 0) & (np.abs(steps + _HOUR - usual) <= min(5 * usual, 900))
        sunday = times[1:] // DAY % 7 == 3
        ahead = at_night & sunday & (np.abs(steps - _HOUR - usual) < min(usual / 2, 900))
        for line in lines[1:][back]:
            note(f"line {line}: read as the clocks going back an hour")
        for line in lines[1:][ahead]:
            note(f"line {line}: read as an hour's gap, but may be a clock change")
        times[1:] += _HOUR * np.cumsum(back)
        return times


def read_clock(cells: Cells, numbers: NumberReader, request: Request, first_day: str) -> RowClock:
    stated = SECONDS_IN[request.time_unit] if request.time_unit else None
    if cells.mostly(is_date_or_clock):
        clock = _from_dates(cells, request.date_order, stated, first_day)
    elif cells.mostly(is_duration):
        clock = RowClock(
            cells, np.fromiter((_duration(text, stated or 1) for text in cells), float)
        )
        if not stated and cells.mostly(lambda text: _duration(text) != _duration(text, 60)):
            clock = replace(
                clock, assumption=f"{cells.name!r} is read as seconds (see --time-unit)"
            )
    else:
        clock = _from_numbers(cells, numbers.read(cells, Series(cells.name)).values, stated)
    assert clock.times is not None
    if not (usable := np.abs(clock.times) < 1e12).all():
        raise cells.error(int(np.argmin(usable)), "is not a time")
    return clock


def is_duration(text: str) -> bool:
    return any(map(str.islower, text)) and not np.isnan(_duration(text))


def _from_dates(cells: Cells, order: str | None, stated: float | None, first_day: str) -> RowClock:
    dates = read_dates(cells, order)
    clock = RowClock(cells, dates.seconds, has_days=dates.has_days, zone=dates.zone)
    if dates.has_days:
        return replace(clock, epoch=0.0 if dates.is_dated else None)
    if dates.has_two_fields and stated == 60:
        return replace(clock, times=dates.seconds / 60)
    if dates.has_two_fields and stated != _HOUR:
        warning = f"{cells.name!r} may start with hours or minutes: add --time-unit h or min"
        clock = replace(clock, has_unit=False, assumption=warning)
    # A time of day wraps at midnight: backwards, or forwards if the newest row is first.
    midnights = np.round(np.diff(dates.seconds, prepend=dates.seconds[0]) / DAY / 1.01)
    times = dates.seconds - DAY * np.cumsum(midnights * (dates.seconds < DAY))
    return replace(clock, times=times, epoch=_start_of(first_day, order))


def _start_of(day: str, order: str | None) -> float | None:
    try:
        dates = read_dates(Cells("day", day, np.ones(1, np.intp)), order) if day else None
    except BadInputError:
        return None
    return float(dates.seconds[0]) if dates and dates.is_dated else None


def _from_numbers(cells: Cells, values: Floats, stated: float | None) -> RowClock:
    finite, words = values[np.isfinite(values)], words_of(cells.name)
    middle = float(np.median(finite)) if len(finite) else 0.0
    if middle > _FIRST_EPOCH_SECOND * 10 and finite.min() > middle / 2:
        unit = stated or next((unit for least, unit in _EPOCHS if middle > least), 1.0)
        return RowClock(cells, values * unit, zone=UTC, epoch=0.0 if middle * unit < 4e9 else None)
    unit = stated or next((UNIT_WORDS[word] for word in words if word in UNIT_WORDS), 0)
    # A spreadsheet counts days from 1900, so a date of this century is such a number.
    if 36_000 < middle < 73_000 and np.ptp(finite) < 3660:
        if unit == DAY or (not unit and {"date", "datetime", "datum"}.intersection(words)):
            said = "" if stated else f"{cells.name!r} is read as a spreadsheet's day numbers"
            seconds = np.round(values * DAY, 3)
            return RowClock(cells, seconds, epoch=-_SPREADSHEET_1970 * DAY, assumption=said)
        if not unit and _median_step(np.diff(finite)) < 0.5:
            warning = f"{cells.name!r} may be a spreadsheet's day numbers: add --time-unit d or s"
            return RowClock(cells, values, has_unit=False, assumption=warning)
    said = "" if unit else f"{cells.name!r} is read as seconds (see --time-unit)"
    return RowClock(cells, values * (unit or 1.0), assumption=said)


def _spread_repeats(cells: Cells, rows: Rows, times: Floats, note: Note) -> Floats:
    """A spreadsheet may drop the seconds, which leaves several samples on each minute."""
    if np.diff(times).all():
        return times
    ticks, first, counts = np.unique(times, return_index=True, return_counts=True)
    if len(ticks) == 1 or counts.max() > _MAX_ROWS_AT_ONE_TIME:
        raise cells.error(
            rows[first[counts.argmax()] + 1],
            f"is the time of {counts.max():,} rows: export finer times, or add --interval",
        )
    note("rows that repeat a time are spread evenly up to the next time")
    position = np.arange(len(times)) - np.repeat(first, counts)
    room = np.minimum(np.append(np.diff(ticks), np.inf), _median_step(np.diff(ticks)))
    spread: Floats = times + position * np.repeat(room / counts, counts)
    return spread


def _median_step(steps: Floats) -> float:
    moving = np.abs(steps[steps != 0])
    return float(np.median(moving)) if len(moving) else 0.0


def _duration(text: str, unit: float = 1) -> float:
    """Seconds, or NaN. Also reads `start`, `T+5m`, `after 10 min`, `day 3` and `2 hours ago`.

    `unit` is that of a bare number, as in `t+60`.
    """
    plain = re.sub(r"^(t ?[+=]|\+|after )\s*", "", text.strip().lower())
    if plain in ("start", "startup", "initial", "baseline", "now"):
        return 0.0
    plain = re.sub(r"^([a-z]+) (\d+)$", r"\2 \1", plain)
    factor = -1 if plain.endswith(" ago") else unit if plain[-1:].isdigit() else 1
    try:
        return parse_duration(plain.removesuffix(" ago")) * factor
    except ValueError:
        return np.nan
