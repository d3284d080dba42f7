"""Dates and clock times as seconds. dateutil reads each hour once, which keeps long files fast."""

import re
from array import array
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo

import numpy as np
from dateutil import parser

from tensorsoak_judge.model.recording import Floats
from tensorsoak_judge.sources.files.cells import Cells, lines_of

DAY = 86400
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_LOOKS_LIKE = re.compile(
    r"(?:[a-z]{3,9}\.?,? )?(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d"
    r"|\d\d?\. ?\d\d?\. ?\d{4}"
    rf"|\d\d?\.\d\d?\.\d\d(?= \d)|\d\d?\.?[-/ ]{_MONTH}\.?[-/ ,]+\d\d|{_MONTH}\.? +\d\d?\b"
    r"|\d{8}t\d{6}|\d{1,4}:\d\d\b)|(?:19|20)\d{12}$",
    re.IGNORECASE | re.ASCII,
)
_COMPACT = re.compile(r"^(\d{4})(\d\d)(\d\d)T?(\d\d)(\d\d)(\d\d)", re.MULTILINE)
_CLOCK = re.compile(r"(?<![\d/])(\d{1,4}):([0-5]\d)(?::([0-5]\d|60))?(?:[.,](\d{1,12}))?(?![\d:])")
_NUMERIC_DAY = re.compile(r"(?<![\d:])(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})", re.ASCII)
# Text that dateutil refuses or misreads. It takes GMT+1 to be west, as POSIX does.
_NOISE = re.compile(r"\(.*\)|[@_\xa0\u202f]|(?<=/\d{4}):|(?:GMT|UTC)(?=[-+]\d)")
# The default for a missing year or day. It is a leap year, so that 29 February parses.
_UNSTATED = datetime(1972, 1, 1)


@dataclass(frozen=True)
class Dates:
    seconds: Floats
    """Seconds since 1970. Dates with no zone are taken as UTC."""
    has_days: bool
    zone: tzinfo | None = None
    has_two_fields: bool = False
    """As in `12:30`, which is read as hours and minutes, and may be minutes and seconds."""
    is_dated: bool = False
    """Whether the calendar date is certain, which takes a year and a known order."""


def is_date_or_clock(text: str) -> bool:
    return len(text) < 100 and bool(_LOOKS_LIKE.match(text.strip()))


def read_dates(cells: Cells, order: str | None) -> Dates:
    """`order` is dmy, mdy or ymd."""
    hours: dict[tuple[str, str, str], int] = {}
    hour_of_row, rest, two_fields = array("q"), array("d"), False
    for text in lines_of(_COMPACT.sub(r"\1-\2-\3 \4:\5:\6", cells.joined)):
        clock = _CLOCK.search(text) if len(text) < 100 else None
        hour, minute, second, fraction = clock.groups() if clock else ("0", "0", "0", None)
        two_fields = two_fields or second is None
        around = (text[: clock.start()], text[clock.end() :]) if clock else (text[:100], "")
        hour_of_row.append(
            hours.setdefault((around[0].strip(), hour, around[1].strip()), len(hours))
        )
        last = float(f"{second or minute}.{fraction or 0}")
        rest.append(last * 60 if second is None else int(minute) * 60 + last)

    if not any(before or after for before, _, after in hours):
        seconds = np.array([int(hour) * 3600.0 for _, hour, _ in hours])[hour_of_row] + rest
        return Dates(seconds, False, has_two_fields=two_fields)

    # An ISO date reads the same in every order, and so has one reading.
    tried = dict.fromkeys(
        tuple(_parse(f"{b} {h}:00:00 {a}", candidate, bool(order)) for b, h, a in hours)
        for candidate in ((order,) if order else ("dmy", "mdy", "ymd"))
    )
    valid = [list(filter(None, moments)) for moments in tried if all(moments)]
    if not valid:
        row = hour_of_row.index(max(moments.index(None) for moments in tried))
        raise cells.error(row, "is not a date" + (f" in the order {order}" if order else ""))
    starts = ([m.replace(tzinfo=m.tzinfo or UTC).timestamp() for m in moments] for moments in valid)
    readings, first = [np.array(each)[hour_of_row] + rest for each in starts], valid[0][0]
    plausible = _plausible_readings(readings, cells)
    if not any(before for before, _, _ in hours):
        return Dates(plausible[0] % DAY, False)
    is_dated = first.year != _UNSTATED.year and len({times[0] for times in plausible}) == 1
    return Dates(plausible[0], True, first.tzinfo, is_dated=is_dated)


def _parse(text: str, order: str, told: bool) -> datetime | None:
    """None if it is no date in this order."""
    # dateutil takes the order only as a hint, and would read some rows in another order.
    if numeric := _NUMERIC_DAY.search(text):
        first, mark, second, third = numeric.groups()
        if len(first) == 4:
            order = "ymd"
        elif (len(third) == 4 and order == "ymd") or (mark == "." and order != "dmy" and not told):
            return None
        part = dict(zip(order, map(int, (first, second, third)), strict=True))
        year = part["y"] + (2000 if part["y"] < 100 else 0)
        if part["m"] > 12:
            return None
        text = text.replace(numeric[0], f"{year:04}-{part['m']:02}-{part['d']:02}", 1)
    elif re.match(r" ?\S.* \d+:00:00", text) and not re.search(_MONTH, text, re.IGNORECASE):
        return None
    try:
        return parser.parse(_NOISE.sub(" ", text), default=_UNSTATED, tzinfos=_zone)
    except (ValueError, ArithmeticError):
        return None


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    """A name such as CST stands for several zones, so only an offset counts."""
    return None if offset is None else timezone(timedelta(seconds=offset))


def _plausible_readings(readings: list[Floats], cells: Cells) -> list[Floats]:
    """All readings if they agree on the elapsed time, or else the only one with no day's gap."""
    if len(readings) == 1:
        return readings
    differing = np.ptp([times - times[0] for times in readings], axis=0) > 1
    unbroken = [times for times in readings if np.abs(np.diff(times)).max(initial=0) < DAY]
    if not differing.any() or len(unbroken) == 1:
        return unbroken if differing.any() else readings
    raise cells.error(
        int(np.argmax(differing)), "may be day first or month first: add --date-order dmy or mdy"
    )
