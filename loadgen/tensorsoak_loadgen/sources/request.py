"""What `judge` was asked to read: which source that is, and its series."""

import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, fields
from pathlib import Path

from tensorsoak_loadgen.series import BadInputError, Series
from tensorsoak_loadgen.sources.csv_file import CsvOptions, read_csv
from tensorsoak_loadgen.sources.csv_table import MAX_CELLS, MAX_ROWS
from tensorsoak_loadgen.sources.roles import Choice, Note, to_series
from tensorsoak_loadgen.sources.samples import SampleWriter, write_series
from tensorsoak_loadgen.sources.urls import without_credentials

DEFAULT_DURATION = 60.0

_CSV, _PAGE, _PROMETHEUS, _PROCESS = "a CSV file", "a metrics page", "Prometheus", "--pid"
_CHOICE = {"metric", "logical", "native", "ignore"}
_FLAGS = {
    _CSV: {"time_column", "time_unit", "date_order", "decimal", *_CHOICE},
    _PAGE: {"duration", "interval", *_CHOICE},
    _PROMETHEUS: {"query", "range", "end", "interval", *_CHOICE},
    _PROCESS: {"pid", "duration", "interval"},
}


@dataclass(frozen=True)
class Request:
    """Each field but the first is a flag, and is None if that was not given."""

    source: str | None = None
    pid: int | None = None
    duration: float | None = None
    interval: float | None = None
    query: Sequence[str] | None = None
    range: float | None = None
    end: float | None = None
    metric: Sequence[str] | None = None
    logical: str | None = None
    native: str | None = None
    ignore: Sequence[str] | None = None
    time_column: str | None = None
    time_unit: str | None = None
    date_order: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        if (self.source is None) == (self.pid is None):
            raise BadInputError(
                "give one source: a URL, a CSV file, - for standard input, or --pid"
            )
        for flag in fields(self)[1:]:
            if getattr(self, flag.name) is not None and flag.name not in _FLAGS[self.kind]:
                suits = " or ".join(kind for kind in _FLAGS if flag.name in _FLAGS[kind])
                name = flag.name.replace("_", "-")
                raise BadInputError(f"--{name} is for {suits}, not for {self.kind}")
        if self.kind == _PROMETHEUS and not (self.query and self.range):
            raise BadInputError("Prometheus needs both --query and --range, such as --range 12h")
        if self.logical and self.logical == self.native:
            raise BadInputError("--logical and --native must name different series")

    @property
    def kind(self) -> str:
        if self.source is None:
            return _PROCESS
        if "://" not in self.source:
            return _CSV
        return _PROMETHEUS if self.query or self.range else _PAGE

    @property
    def title(self) -> str:
        if self.source is None:
            return f"process {self.pid}"
        return "standard input" if self.source == "-" else without_credentials(self.source)

    @property
    def choice(self) -> Choice:
        return Choice(self.logical, self.native, self.metric or (), self.ignore or ())


def gather(request: Request, samples: Path | None, note: Note) -> list[Series]:
    """Reads or samples the source, and leaves a copy at `samples` if that is given."""
    if request.kind in (_PAGE, _PROCESS):
        with tempfile.TemporaryDirectory(prefix="tensorsoak-") as scratch:
            path = samples or Path(scratch, "samples.csv")
            (_watch_page if request.kind == _PAGE else _watch_process)(request, path, note)
            return read_csv(path, CsvOptions(request.choice), note)
    series = (_read_file if request.kind == _CSV else _read_prometheus)(request, note)
    source = Path(str(request.source))
    if samples and not (samples.exists() and source.exists() and samples.samefile(source)):
        write_series(samples, series)
    return series


def _read_file(request: Request, note: Note) -> list[Series]:
    source = str(request.source)
    host, _, path = source.partition("/")
    if (host.rpartition(":")[2].isdigit() or path == "metrics") and not Path(source).exists():
        shown = without_credentials(f"http://{source}")
        raise BadInputError(f"there is no such file; did you mean {shown}?")
    decimal = {"point": ".", "comma": ","}.get(request.decimal or "")
    options = CsvOptions(
        request.choice, request.time_column, request.time_unit, request.date_order, decimal
    )
    return read_csv(source, options, note)


# The rest import what they need when called, which a CSV file should not have to wait for.


def _read_prometheus(request: Request, note: Note) -> list[Series]:
    from tensorsoak_loadgen.sources.prometheus import read_prometheus

    assert request.source and request.query and request.range and request.end is not None
    columns = read_prometheus(
        request.source, request.query, request.range, request.end, request.interval, note
    )
    return to_series(columns, request.choice, note)


def _watch_page(request: Request, path: Path, note: Note) -> None:
    from tensorsoak_loadgen.sources.metrics_page import DEFAULT_COLUMNS, MetricsPage

    named = request.choice.names
    with closing(MetricsPage(str(request.source), [*DEFAULT_COLUMNS, *named])) as page:
        columns = page.columns(required=named)
        request.choice.check(columns)
        _watch(page.sample, columns, request, path, note)


def _watch_process(request: Request, path: Path, note: Note) -> None:
    from tensorsoak_loadgen.sources.process import COLUMNS, Process

    assert request.pid is not None
    _watch(Process(request.pid).sample, COLUMNS, request, path, note)


def _watch(
    sample: Callable[[], Mapping[str, float]],
    columns: Sequence[str],
    request: Request,
    path: Path,
    note: Note,
) -> None:
    from tensorsoak_loadgen.sources.watch import default_interval, watch

    duration = request.duration or DEFAULT_DURATION
    interval = request.interval or default_interval(duration)
    if interval > duration:
        raise BadInputError(f"--interval is longer than --duration, which is {duration:g} s")
    # Half the reader's cells, so that the file stays within its bytes too.
    most_rows = min(MAX_ROWS - 3, MAX_CELLS // 2 // (len(columns) + 1))
    if duration / interval > most_rows:
        raise BadInputError(
            f"that is over the limit of {most_rows:,} samples:"
            f" use --interval {math.ceil(duration / most_rows)}s or more"
        )
    with closing(SampleWriter(path, columns)) as writer:
        watch(sample, writer, duration, interval, note, until_down=request.kind == _PROCESS)
