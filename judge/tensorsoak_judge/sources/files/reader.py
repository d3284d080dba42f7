"""A recording from a file."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np

from tensorsoak_judge.model import storage
from tensorsoak_judge.model.recording import Recording
from tensorsoak_judge.sources.files.cells import TextTable
from tensorsoak_judge.sources.files.formats import (
    delimited,
    dotnet_counters,
    json_samples,
    markdown,
    mprof,
    nvidia_smi,
    openmetrics,
    pattern,
    pidstat,
    psrecord,
    query_range,
)
from tensorsoak_judge.sources.files.table import to_recording
from tensorsoak_judge.sources.prometheus.matrix import MatrixRow
from tensorsoak_judge.sources.request import Request
from tensorsoak_judge.support.errors import BadInputError, FormError
from tensorsoak_judge.support.printing import Note
from tensorsoak_judge.support.redaction import without_credentials
from tensorsoak_judge.support.text import decode, read_bytes

MAX_BYTES = 256 << 20
_LARGEST_UNSTREAMED = 32 << 20

_PROMETHEUS_FORMATS = (query_range, openmetrics)
_TABLE_FORMATS = (json_samples, mprof, psrecord, pidstat, markdown)
_DIALECTS = (dotnet_counters, nvidia_smi, psrecord)
"""Formats that are CSV, and are recognised by their columns."""
_HAS_CLOCK = f"--interval is for a file with no clock, and this has {storage.TIME_COLUMN!r}"
_TERMINAL_CODE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_FENCED = re.compile(r"(\s*)```\w* *(\n.*?\n) *```\s*", re.DOTALL)
_OFFER = r"Any other log can be read with --pattern, as in --pattern 'rss: (?P<rss>[\d.]+ MB)'"


def read_file(path: str, request: Request) -> Recording:
    host, _, rest = path.partition("/")
    if (host.rpartition(":")[2].isdigit() or rest == "metrics") and not Path(path).exists():
        shown = without_credentials(f"http://{path}")
        raise BadInputError(f"there is no such file; did you mean {shown}?")
    with _naming_the_file(path):
        saved = _load_saved(Path(path), request)
        return request.selection.apply(
            saved or parse(to_text(read_bytes(path, MAX_BYTES)), request)
        )


def read_openmetrics(path: str, keeps: Callable[[dict[str, str]], bool] = bool) -> list[MatrixRow]:
    """The series of an OpenMetrics file whose labels `keeps` accepts, unclassified.

    There is no limit on its size: a large file is streamed, and must then be UTF-8.
    """
    with _naming_the_file(path):
        if path != "-" and Path(path).stat().st_size > _LARGEST_UNSTREAMED:
            with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
                return openmetrics.parse_rows(_whole_lines(file), keeps)
        text = to_text(read_bytes(path, MAX_BYTES))
        return openmetrics.parse_rows(_whole_lines(io.StringIO(text)), keeps)


def _whole_lines(lines: Iterable[str]) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if openmetrics.is_cut_off(line) and line.strip():
            raise BadInputError(f"it is cut off in line {number}")
        yield line


@contextmanager
def _naming_the_file(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, BadInputError) as error:
        cause = getattr(error, "strerror", None) or error
        raise BadInputError(f"{'standard input' if path == '-' else path}: {cause}") from None


def _load_saved(path: Path, request: Request) -> Recording | None:
    """A saved recording. None for any other file, or if a flag says how to parse the text."""
    if not path.is_file() or set(_reading_flags(request)) - {"--interval"}:
        return None
    saved = storage.load(path)
    if not saved or not (step := request.interval):
        return saved
    if not all(one.by_row for one in saved.series):
        raise BadInputError(_HAS_CLOCK)
    series = [replace(one, times=one.times * step, by_row=False) for one in saved.series]
    return replace(saved, series=series, skip=saved.skip * step)


def _reading_flags(request: Request) -> list[str]:
    flags = ("pattern", "interval", "time_column", "time_unit", "date_order", "decimal")
    return [f"--{flag.replace('_', '-')}" for flag in flags if getattr(request, flag) is not None]


def to_text(data: bytes) -> str:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise BadInputError("it is a workbook or an archive: save or unpack it as CSV")
    text = decode(data)
    del data  # Each of these copies may be as large as the limit.
    for mark, plain in (("\ufeff", ""), ("\r\n", "\n"), ("\r", "\n")):
        text = text.replace(mark, plain)
    # A power cut leaves NULs at the end, and DOS a Ctrl-Z.
    text = text.rstrip("\0\x1a")
    if "\0" in text:
        raise BadInputError("it is not a text file")
    text = _TERMINAL_CODE.sub("", text)
    if (fenced := _FENCED.fullmatch(text)) and "```" not in fenced[2]:
        text = fenced[1] + fenced[2]  # Every line keeps its number.
    if not text or text.isspace():
        raise BadInputError("it is empty")
    return text


def parse(text: str, request: Request) -> Recording:
    notes: dict[str, None] = {}
    try:
        found = _read_format(text, request, notes.setdefault)
        del text
        if isinstance(found, TextTable):
            with np.errstate(all="ignore"):
                found = to_recording(found, request, notes.setdefault)
    except FormError as error:
        raise BadInputError(f"{error}. {_OFFER}" if request.pattern is None else error) from None
    return replace(found, notes=[*notes, *found.notes])


def _read_format(text: str, request: Request, note: Note) -> Recording | TextTable:
    if request.pattern is not None:
        return pattern.read(text, request.pattern)
    if fixed := next((form for form in _PROMETHEUS_FORMATS if form.recognises(text)), None):
        if flags := _reading_flags(request):
            raise BadInputError(f"{flags[0]} is not for Prometheus's formats, which are fixed")
        return cast(Recording, fixed.read(text, request.selection, note))
    if log := next((form for form in _TABLE_FORMATS if form.recognises(text)), None):
        return cast(TextTable, log.read(text, note))
    table = delimited.read(text, note)
    return next(filter(None, (dialect.refine(table) for dialect in _DIALECTS)), table)
