"""What the rules are tried on. Nothing that reads an Incident knows where it came from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tensorsoak_judge.model import Floats, join_name

Labels = Mapping[str, str]
"""With the metric as `__name__`."""
Span = tuple[float, float]

OUT_OF_MEMORY = "out_of_memory"
AFTERMATH_SECONDS = 3600
MAX_SCRAPES = 250_000


def is_stale(values: Floats) -> NDArray[np.bool_]:
    """A stale marker is `np.nan`. A sample whose value is NaN has the sign bit set."""
    return np.isnan(values) & ~np.signbit(values)


def as_samples(values: Floats) -> Floats:
    """Keeps a sample whose value is NaN from being taken for a stale marker."""
    return np.where(np.isnan(values), -np.nan, values)


@dataclass(frozen=True, eq=False)
class TimeSeries:
    """A series as Prometheus stores it. Rules read few of them, so samples are made on demand."""

    labels: Labels
    load: Callable[[], tuple[Floats, Floats]]
    is_timestamp: bool = False
    """Its values are times, and move with the timeline."""
    caveat: str = ""
    """A note for each alert that reads it."""
    may_linger: bool = False
    """It ends with its container here, but up to five minutes later on some clusters."""

    @classmethod
    def of(cls, labels: Labels, times: Floats, values: Floats) -> "TimeSeries":
        return cls(labels, lambda: (times, values))

    @cached_property
    def samples(self) -> tuple[Floats, Floats]:
        """Times and values, stale markers included."""
        return self.load()

    @property
    def metric(self) -> str:
        return self.labels["__name__"]

    @cached_property
    def name(self) -> str:
        return join_name(self.metric, {k: v for k, v in self.labels.items() if k != "__name__"})


@dataclass(frozen=True)
class Incident:
    """Its times are seconds from the start of the timeline."""

    series: Sequence[TimeSeries]
    """An empty one stands for a series that could have appeared, and did not."""
    interval: float
    first_scrape: float
    end: float
    start: float = 0
    """Earlier samples only fill the rules' windows."""
    epoch: float | None = None
    """The Unix time at which the timeline starts, if it has a date."""
    is_excerpt: bool = False
    """The series may be older than the timeline, so a rule's first windows are only part full."""
    control: Sequence[TimeSeries] | None = None
    """The series without the failure."""
    diverges: float = 0
    """Until then the series are the control's own, and need not be evaluated twice."""
    delayed: Callable[[float], Sequence[TimeSeries]] | None = None
    """The series, had every scrape come that many seconds later."""
    fault: float | None = None
    crash: float | None = None
    window: Span | None = None
    """Firings that begin in it are about the failure. None where no failure is asked about."""

    # The rest only describes it.
    title: str = ""
    description: str = ""
    scenario: str | None = None
    policy: str | None = None
    labels: Labels = field(default_factory=dict)
    memory_limit: int | None = None
    rate: float | None = None
    failure: str | None = None
    annotations: Sequence[tuple[float, str]] = ()
    measured: Sequence[Span] = ()
    """If the failure is projected, the stretches of it that really ran."""
    notes: Sequence[str] = ()
    method: Sequence[str] = ()
    """How the series were made, for the report."""

    @cached_property
    def series_in_range(self) -> list[TimeSeries]:
        """Without those that end before `start`."""
        return [s for s in self.series if not self.start or s.samples[0][-1] >= self.start]
