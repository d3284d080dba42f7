"""What the verdict says."""

from dataclasses import dataclass, field
from enum import StrEnum

from tensorsoak_judge.model.recording import Recording, Series


class Verdict(StrEnum):
    CLEAN = "clean"
    LEAK = "leak"
    INCONCLUSIVE = "inconclusive"
    FAILED = "failed"
    """A crash, a stall or an overflow. Never said of one series."""


class Kind(StrEnum):
    """Where several hold, the first is the diagnosis."""

    CRASH = "crash"
    STALL = "stall"
    OVERFLOW = "overflow"
    ORPHANS = "orphans"
    LOGICAL_LEAK = "logical_leak"
    NATIVE_LEAK = "native_leak"
    NATIVE_BYTES_LEAK = "native_bytes_leak"
    HOST_LEAK = "host_leak"
    COPY_ON_WRITE = "copy_on_write"
    RESOURCE_LEAK = "resource_leak"


FAILURES = (Kind.CRASH, Kind.STALL, Kind.OVERFLOW)


class Fix(StrEnum):
    FIXED = "fixed"
    STILL_LEAKS = "still_leaks"
    INCONCLUSIVE = "inconclusive"


class Cause(StrEnum):
    """What `--where` puts a leak down to."""

    SITE = "site"
    BUFFERS = "buffers"
    ROLLOVER = "rollover"
    SPREAD = "spread"
    """The tracer sees it, but at no site that leaks enough."""
    UNSEEN = "unseen"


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
    is_noted: bool = False
    """It is clean though it grows, so its reason is given among the notes too."""


@dataclass(frozen=True)
class Attribution:
    cause: Cause
    found: SeriesFinding
    companions: tuple[SeriesFinding, ...] = ()
    """The sites of its process that grow steadily, but by too little to be leaks."""

    @property
    def rate(self) -> float:
        return self.found.rate_per_second or 0.0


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
    """When a counter will wrap. It is no part of the verdict."""

    target: str
    seconds_to_wrap: float
    """From the last sample."""
    text: str
    series: str | None = None
    """The name of a counter that the user named."""
    seconds_to_collision: float | None = None
    """Until an ID counter comes round to IDs that are in use."""


@dataclass(frozen=True)
class Comparison:
    earlier: SeriesFinding
    present: SeriesFinding | None
    outcome: Fix
    reason: str

    @property
    def verdict(self) -> Verdict:
        verdicts = {Fix.FIXED: Verdict.CLEAN, Fix.STILL_LEAKS: Verdict.LEAK}
        return verdicts.get(self.outcome, Verdict.INCONCLUSIVE)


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
    warnings: tuple[str, ...] = ()
    """Those of the notes that rule out `clean`."""
    comparison: tuple[Comparison, ...] = ()
    attributions: tuple[Attribution, ...] = ()
    """What `--where` puts each leak down to."""

    @property
    def outcome(self) -> Verdict:
        """The worst of its own verdict and its comparisons."""
        order = (Verdict.CLEAN, Verdict.INCONCLUSIVE, Verdict.LEAK, Verdict.FAILED)
        return max([self.verdict, *(one.verdict for one in self.comparison)], key=order.index)

    @property
    def diagnosis(self) -> Kind | None:
        return self.symptoms[0].kind if self.symptoms else None
