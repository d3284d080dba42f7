"""What the rules are tried on. Nothing that reads an Incident knows where it came from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from tensorsoak_judge.model import Floats, join_name

Labels = Mapping[str, str]
"""With the metric as `__name__`."""
Span = tuple[float, float]
OUT_OF_MEMORY = "out_of_memory"
AFTERMATH_SECONDS = 3600
MAX_SCRAPES = 250_000


@dataclass(frozen=True, eq=False)
class TimeSeries:
    """A series as Prometheus stores it. Rules read few of them, so samples are made on demand."""

    labels: Labels
    load: Callable[[], tuple[Floats, Floats]]
    is_timestamp: bool = False
    """Its values are times, on the incident's clock."""

    @classmethod
    def of(cls, labels: Labels, times: Floats, values: Floats) -> "TimeSeries":
        return cls(labels, lambda: (times, values))

    @cached_property
    def samples(self) -> tuple[Floats, Floats]:
        """Times and values. NaN is a stale marker."""
        return self.load()

    @property
    def metric(self) -> str:
        return self.labels["__name__"]

    @property
    def name(self) -> str:
        return join_name(self.metric, {k: v for k, v in self.labels.items() if k != "__name__"})


@dataclass(frozen=True)
class Incident:
    """Its times are seconds from the start of the timeline."""

    series: Sequence[TimeSeries]
    delayed: Callable[[float], Sequence[TimeSeries]]
    """The series, had every scrape come that many seconds later."""
    control: Sequence[TimeSeries]
    """The series without the failure."""
    interval: float
    first_scrape: float
    end: float
    fault: float | None
    crash: float | None

    # The rest only describes it.
    scenario: str
    policy: str
    description: str
    labels: Labels
    memory_limit: int
    rate: float | None
    failure: str | None
    annotations: Sequence[tuple[float, str]]
    measured: Sequence[Span]
    notes: Sequence[str]
