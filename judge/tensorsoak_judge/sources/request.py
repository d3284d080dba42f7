"""What `judge` was asked to read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path

from tensorsoak_judge.model.counter import parse_counter
from tensorsoak_judge.model.recording import Series
from tensorsoak_judge.sources.selection import SeriesSelection, parse_unit
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.support.redaction import shown_program, without_credentials

FILE, PAGE, PROMETHEUS = "a file", "a metrics page", "Prometheus"
PROCESS, COMMAND = "--pid", "a command"
_SELECTION = {"metric", "logical", "native", "ignore", "only", "unit", "skip", "counter"}
_HTTP = {"header", "ca_file"}
_FLAGS = {
    FILE: {"time_column", "time_unit", "date_order", "decimal", "pattern", "interval", *_SELECTION},
    PAGE: {"duration", "interval", *_HTTP, *_SELECTION},
    PROMETHEUS: {"query", "range", "end", "interval", *_HTTP, *_SELECTION},
    PROCESS: {"pid", "children", "duration", "interval", "ignore", "only", "skip"},
    COMMAND: {"command", "after", "where", "duration", "interval", "ignore", "only", "skip"},
}


@dataclass(frozen=True)
class Tracing:
    """What --where needs."""

    npm_package: Path
    earlier_leaks: Sequence[Series] = ()


@dataclass(frozen=True)
class Request:
    """Each field but the first is a flag, and is None if that was not given."""

    source: str | None = None
    command: Sequence[str] | None = None
    pid: int | None = None
    children: bool | None = None
    duration: float | None = None
    interval: float | None = None
    query: Sequence[str] | None = None
    range: float | None = None
    end: float | None = None
    header: Sequence[str] | None = field(default=None, repr=False)
    ca_file: Path | None = None
    metric: Sequence[str] | None = None
    logical: str | None = None
    native: str | None = None
    ignore: Sequence[str] | None = None
    only: Sequence[str] | None = None
    unit: Sequence[str] | None = None
    counter: Sequence[str] | None = None
    skip: float | None = None
    after: str | None = None
    where: Tracing | None = None
    pattern: str | None = None
    time_column: str | None = None
    time_unit: str | None = None
    date_order: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if [self.source, self.pid, self.command].count(None) != 2:
            raise BadInputError(
                "give one source: a URL, a file, - for standard input, --pid N, or -- COMMAND"
            )
        for flag in fields(self)[1:]:
            if getattr(self, flag.name) is not None and flag.name not in _FLAGS[self.kind]:
                suits = " or ".join(kind for kind in _FLAGS if flag.name in _FLAGS[kind])
                name = flag.name.replace("_", "-")
                hint = " (a URL starts with http://)" * (self.kind == FILE and PAGE in suits)
                raise BadInputError(f"--{name} is for {suits}, not for {self.kind}{hint}")
        if self.kind == PROMETHEUS and not (self.query and self.range):
            raise BadInputError("Prometheus needs both --query and --range, such as --range 12h")
        if self.after is not None and self.skip is not None:
            raise BadInputError("give either --after or --skip: each says where judging starts")
        if self.logical and self.logical == self.native:
            raise BadInputError("--logical and --native must name different series")

    @property
    def kind(self) -> str:
        if self.source is None:
            return COMMAND if self.command else PROCESS
        if "://" not in self.source:
            return FILE
        return PROMETHEUS if self.query or self.range else PAGE

    @property
    def title(self) -> str:
        if self.source is None:
            return shown_program(self.command or ()) or f"process {self.pid}"
        return "standard input" if self.source == "-" else without_credentials(self.source)

    @property
    def after_pattern(self) -> re.Pattern[str] | None:
        try:
            return None if self.after is None else re.compile(self.after)
        except (re.error, OverflowError, RecursionError) as error:
            raise BadInputError(f"--after is not a regular expression: {error}") from None

    @cached_property
    def selection(self) -> SeriesSelection:
        units = {}
        for name, _, unit in (given.rpartition("=") for given in self.unit or ()):
            if not name:
                raise BadInputError(f"--unit {unit} names no series: write it as --unit rss=KiB")
            units[name.strip()] = parse_unit(unit)
        counters = dict(map(parse_counter, self.counter or ()))
        lists = self.metric or (), self.ignore or (), self.only or ()
        return SeriesSelection(self.logical, self.native, *lists, units, self.skip, counters)
