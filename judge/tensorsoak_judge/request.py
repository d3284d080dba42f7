"""What `judge` was asked to read."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

from tensorsoak_judge.choice import Choice
from tensorsoak_judge.errors import BadInputError
from tensorsoak_judge.urls import without_credentials

FILE, PAGE, PROMETHEUS, PROCESS = "a CSV file", "a metrics page", "Prometheus", "--pid"
_CHOICE = {"metric", "logical", "native", "ignore"}
_FLAGS = {
    FILE: {"time_column", "time_unit", "date_order", "decimal", *_CHOICE},
    PAGE: {"duration", "interval", *_CHOICE},
    PROMETHEUS: {"query", "range", "end", "interval", *_CHOICE},
    PROCESS: {"pid", "duration", "interval"},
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
        if self.kind == PROMETHEUS and not (self.query and self.range):
            raise BadInputError("Prometheus needs both --query and --range, such as --range 12h")
        if self.logical and self.logical == self.native:
            raise BadInputError("--logical and --native must name different series")

    @property
    def kind(self) -> str:
        if self.source is None:
            return PROCESS
        if "://" not in self.source:
            return FILE
        return PROMETHEUS if self.query or self.range else PAGE

    @property
    def title(self) -> str:
        if self.source is None:
            return f"process {self.pid}"
        return "standard input" if self.source == "-" else without_credentials(self.source)

    @property
    def choice(self) -> Choice:
        return Choice(self.logical, self.native, self.metric or (), self.ignore or ())
