"""What the verdict says."""

from dataclasses import dataclass, field
from enum import StrEnum

from tensorsoak_judge.model.recording import Recording, Series


class Verdict(StrEnum):
    CLEAN = "clean"
    LEAK = "leak"
    INCONCLUSIVE = "inconclusive"
    FAILED = "failed"
    """A stall or a crash. Never said of one series."""


class Kind(StrEnum):
    """Where several hold, the first is the diagnosis."""

    CRASH = "crash"
    STALL = "stall"
    ORPHANS = "orphans"
    LOGICAL_LEAK = "logical_leak"
    NATIVE_LEAK = "native_leak"
    NATIVE_BYTES_LEAK = "native_bytes_leak"
    HOST_LEAK = "host_leak"
    RESOURCE_LEAK = "resource_leak"


@dataclass(frozen=True)
class SeriesFinding:
    series: Series
    verdict: Verdict
    reason: str
    """A clause for people, such as "levels off after 40 s"."""
    onset: float | None = None
    """Of a leak, on the series' own clock."""
    rate_per_second: float | None = None
    seconds_to_limit: float | None = None
    """From the last sample."""
    detectable_rate_per_second: float | None = None
    """Of a clean series: the smallest steady leak that this much data could have shown."""


@dataclass(frozen=True)
class Symptom:
    kind: Kind
    evidence: str
    """A clause for people, such as "native grows while logical does not"."""
    onset: float | None = None
    series: str = ""
    """The name of the series that leaks, if it is one of those judged."""
    target: str = ""


@dataclass(frozen=True)
class Forecast:
    """When a process's ID counter will wrap. It is no part of the verdict."""

    target: str
    seconds_to_wrap: float
    """From the last sample."""
    text: str


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    symptoms: tuple[Symptom, ...]
    """In the order of Kind."""
    series: tuple[SeriesFinding, ...]
    recording: Recording = field(default=Recording(()), repr=False)
    notes: tuple[str, ...] = ()
    """What was left out or assumed."""
    forecasts: tuple[Forecast, ...] = ()

    @property
    def diagnosis(self) -> Kind | None:
        return self.symptoms[0].kind if self.symptoms else None
