"""Dates and clock times as seconds. Each day is parsed once, which keeps long files fast."""

import re
import warnings
from dataclasses import dataclass
from datetime import date, datetime

import numpy as np
from dateutil import parser

from tensorsoak_loadgen.series import Floats
from tensorsoak_loadgen.sources.cells import Cells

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
_CLOCK = re.compile(r"(?<!\d)(\d{1,4}):(\d\d)(?::(\d\d))?(?:[.,](\d{1,12}))?", re.ASCII)
_CLOCK_AFTER_COLON = re.compile(r"(?<=/\d{4}):")
_AFTER_CLOCK = re.compile(
    r"\s*(?:(?P<half>[ap])\.?m\b\.?)?\s*(?P<zone>z\b|utc|gmt)?"
    r"\s*(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?\s*(?:\(.*\)|[a-z]{2,5}\b)?",
    re.IGNORECASE | re.ASCII,
)
_NUMERIC_DAY = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})", re.ASCII)
_EPOCH = date(1970, 1, 1).toordinal()


@dataclass(frozen=True)
class Dates:
    seconds: Floats
    has_days: bool
    has_zone: bool


def is_date_or_clock(text: str) -> bool:
    return len(text) < 100 and bool(_LOOKS_LIKE.match(text.strip()))


def read_dates(cells: Cells, order: str | None, clock_unit: float | None) -> Dates:
    """`order` is dmy, mdy or ymd. `clock_unit` is the seconds in the first field of `12:30`."""
    # What surrounds the clock, which is the day and the zone, seldom changes from row to row.
    frames: dict[tuple[str, str], int] = {}
    frame_of_row, hours, rest = [], [], []
    two_fields = None
    joined = _COMPACT.sub(r"\1-\2-\3 \4:\5:\6", cells.joined)
    for row, text in enumerate(joined.split("\n")):
        if len(text) >= 100:
            raise cells.error(row, "is not a time")
        clock = _CLOCK.search(_CLOCK_AFTER_COLON.sub(" ", text) if "/" in text else text)
        hour, minute, second, fraction = clock.groups() if clock else ("0", "00", "00", None)
        if minute > "59" or (second or "") > "60":
            raise cells.error(row, "is not a time")
        if second is None and two_fields is None:
            two_fields = row
        frame = (text[: clock.start()], text[clock.end() :]) if clock else (text, "")
        frame_of_row.append(frames.setdefault(frame, len(frames)))
        hours.append(int(hour))
        if second is None:
            rest.append(float(f"{minute}.{fraction or 0}") * 60)
        else:
            rest.append(int(minute) * 60 + float(f"{second}.{fraction}" if fraction else second))

    rows = np.array(frame_of_row)
    days, halves, offsets = zip(*(_split_frame(*frame) for frame in frames), strict=True)
    half, hour_of_row = np.array(halves)[rows], np.array(hours)
    hour_of_row = np.where(half == "", hour_of_row, hour_of_row % 12 + 12 * (half == "p"))
    seconds = hour_of_row * 3600.0 + rest - np.array([offset or 0 for offset in offsets])[rows]
    has_zone = any(offset is not None for offset in offsets)
    if not any(days):
        if two_fields is not None and not any(halves):
            if clock_unit not in (60, 3600):
                raise cells.error(
                    two_fields, "may start with hours or minutes: add --time-unit h or min"
                )
            seconds *= clock_unit / 3600
        return Dates(seconds, False, has_zone)
    if (hour_of_row > 24).any():
        raise cells.error(int(np.argmax(hour_of_row > 24)), "is not a time")

    readings, furthest = {}, 0
    for candidate in (order,) if order else ("dmy", "mdy", "ymd"):
        starts = {day: _day_start(day, candidate, bool(order)) for day in set(days)}
        times = np.array([starts[day] for day in days])[rows] + seconds
        if np.isnan(times).any():
            furthest = max(furthest, int(np.argmax(np.isnan(times))))
        else:
            readings[candidate] = times
    if not readings:
        raise cells.error(furthest, "is not a date" + (f" in the order {order}" if order else ""))
    return Dates(_only_sensible(list(readings.values()), cells), True, has_zone)


def _split_frame(before: str, after: str) -> tuple[str, str, int | None]:
    """The day, `a` or `p` on a 12-hour clock, and the zone's offset in seconds."""
    tail = _AFTER_CLOCK.match(after)
    assert tail, "every part of the pattern is optional"
    offset = 0 if tail["zone"] else None
    if tail["sign"]:
        offset = int(tail["sign"] + "1") * (
            int(tail["hours"]) * 3600 + int(tail["minutes"] or 0) * 60
        )
    day = re.sub(r"(?<=\d)[Tt]$| at $| @ $", "", before) + " " + after[tail.end() :]
    return day.strip(" ,:_-"), (tail["half"] or "").lower(), offset


def _day_start(day: str, order: str, told: bool) -> float:
    """NaN if it is no date in this order."""
    try:
        if numeric := _NUMERIC_DAY.fullmatch(day):
            first, mark, second, third = numeric.groups()
            if len(first) == 4:
                order = "ymd"
            elif (len(third) == 4 and order == "ymd") or (
                mark == "." and order != "dmy" and not told
            ):
                return np.nan
            part = dict(zip(order, map(int, (first, second, third)), strict=True))
            parsed = date(part["y"] + (2000 if part["y"] < 100 else 0), part["m"], part["d"])
        elif re.search(_MONTH, day, re.IGNORECASE):
            with warnings.catch_warnings(action="ignore"):
                # Syslog leaves out the year. A leap year has every day.
                parsed = parser.parse(day, default=datetime(2000, 1, 1), ignoretz=True).date()
        else:
            return np.nan
    except (ValueError, ArithmeticError):
        return np.nan
    return float(parsed.toordinal() - _EPOCH) * DAY


def _only_sensible(readings: list[Floats], cells: Cells) -> Floats:
    """Only elapsed time matters. Samples taken hours apart do not skip a month at midnight."""
    differing = np.ptp([times - times[0] for times in readings], axis=0) > 1
    if not differing.any():
        return readings[0]
    gaps = [np.abs(np.diff(times)) for times in readings]
    unbroken = [t for t, gap in zip(readings, gaps, strict=True) if gap.max() < DAY]
    if len(unbroken) == 1:
        return unbroken[0]
    raise cells.error(
        int(np.argmax(differing)), "may be day first or month first: add --date-order dmy or mdy"
    )
