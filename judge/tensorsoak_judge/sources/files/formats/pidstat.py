"""`pidstat -r`, also with -h, and beside its other reports. Sizes are in KiB."""

import re
from collections.abc import Iterator

from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.sources.files.cells import Row, TextTable, head_of, numbered_lines
from tensorsoak_judge.sources.files.formats.logs import KIBIBYTES, log_columns
from tensorsoak_judge.support.printing import Note

_HEADER = re.compile(r"\bminflt/s[^\S\n]+majflt/s[^\S\n]+VSZ[^\S\n]+RSS\b")
_BANNER = re.compile(r"^Linux \S+ \(\S*\)\s+(\S+)", re.M)
# The time is in the user's locale: 10:30:00, 10:30:00 AM, 10時30分00秒, or with -H an epoch time.
_TIME = re.compile(
    r"\s*(?:#\s*Time|(\d{9,})|(\d\d?)\D\s?(\d\d)\D\s?(\d\d)\S*(\s[AaPp]\.?[Mm]\.?)?)\s"
)
_COUNTS = ("threads", "fd-nr")


def recognises(text: str) -> bool:
    return bool(_HEADER.search(head_of(text)))


def read(text: str, note: Note) -> TextTable:
    header = next(line for line in head_of(text).split("\n") if _HEADER.search(line)).split()
    names = ["PID", "Command", "RSS", "VSZ", *(name for name in _COUNTS if name in header)]
    banner = _BANNER.search(head_of(text))
    return TextTable(
        log_columns(["Time", *names], _rows(text, names), note),
        clock="Time",
        keys=names[:2],
        known=lambda name: (
            Series(name, role=Role.RESOURCE, unit=Unit.COUNT) if name in _COUNTS else KIBIBYTES
        ),
        day=banner[1] if banner else "",
    )


def _rows(text: str, names: list[str]) -> Iterator[Row]:
    header: list[str] = []
    for line, words in numbered_lines(text):
        # The banner and the averages, whose label is in the user's language, start with no time.
        if not (time := _TIME.match(words)):
            continue
        rest = words[time.end() :]
        if {"PID", "TGID"}.intersection(titles := rest.split()) and "Command" in titles:
            header = ["PID" if title == "TGID" else title for title in titles]
        elif "RSS" in header:
            row = dict(zip(header, rest.split(None, len(header) - 1), strict=False))
            if len(row) < len(header):
                yield line, []
            elif row["PID"] != "-":  # A thread's row repeats its process's memory.
                clock = time[1] or f"{time[2]}:{time[3]}:{time[4]}{time[5] or ''}"
                row["Command"] = row["Command"].split()[0]  # Its arguments may hold secrets.
                yield line, [clock, *(row.get(name, "") for name in names)]
