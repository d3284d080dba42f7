"""result.json. Times are seconds from the start of the timeline."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from tensorsoak_judge.report import FORMAT
from tensorsoak_loadgen.scenario.lead_time import AlertOutcome

Rounded = Annotated[float, AfterValidator(lambda value: round(value, 3))]


class Timings(BaseModel):
    """How an alert does at other timings of the scrapes and evaluations."""

    tried: int = 0
    fired: int = 0
    caught: int = 0
    earliest_seconds: Rounded | None = None
    latest_seconds: Rounded | None = None


class Suggestion(BaseModel):
    """A nearby rule that was evaluated, is caught at every timing, and is not noisy."""

    model_config = ConfigDict(populate_by_name=True)

    expr: str
    wait: str = Field(validation_alias="for", serialization_alias="for")
    lead_seconds: Rounded | None


class AlertResult(BaseModel):
    """Scoring and advice fill it in. A field that release 0.2.0 did not write has a default."""

    model_config = ConfigDict(populate_by_name=True, validate_assignment=True)

    name: str
    outcome: AlertOutcome
    expr: str = ""
    wait: str = Field(default="0s", validation_alias="for", serialization_alias="for")
    why: str | None = None
    fired_seconds: Rounded | None = None
    lead_seconds: Rounded | None = None
    false_pages: int = 0
    suggestion: Suggestion | None = None
    missing: Sequence[str] = ()
    """Its selectors that select nothing."""
    timings: Timings = Timings()
    firings: Sequence[tuple[Rounded, Rounded]] = ()
    """When each of its series began to fire, and stopped."""
    notes: Sequence[str] = ()
    labels: Mapping[str, str]
    file: str
    line: int

    @property
    def lacks_series(self) -> bool:
        """A rule that Prometheus fails to evaluate is `no_data` too, and lacks none."""
        return self.outcome is AlertOutcome.NO_DATA and bool(self.missing)

    @property
    def is_always_caught(self) -> bool:
        return self.outcome is AlertOutcome.CAUGHT and not self.depends_on_timing

    @property
    def depends_on_timing(self) -> bool:
        """Whether it is caught at one timing and not at another."""
        is_caught = self.outcome is AlertOutcome.CAUGHT
        return self.timings.caught != (self.timings.tried if is_caught else 0)


class BacktestSettings(BaseModel):
    policy: str | None
    rate: Rounded | None
    memory_limit_bytes: int | None
    scrape_interval_seconds: float
    min_lead_seconds: float
    labels: Mapping[str, str]


class BacktestResult(BaseModel):
    format: int = FORMAT
    scenario: str | None
    caught: bool
    summary: str
    started_at: datetime | None = None
    """When the timeline starts, if it is a history's."""
    fault_seconds: Rounded | None
    crash_seconds: Rounded | None
    failure: str | None
    end_seconds: Rounded
    measured: Sequence[tuple[Rounded, Rounded]]
    settings: BacktestSettings
    alerts: Sequence[AlertResult]
    notes: Sequence[str]

    @property
    def outcome(self) -> str:
        """`passed`, `failed` or `inconclusive`."""
        outcomes = {alert.outcome for alert in self.alerts}
        if self.scenario or self.fault_seconds is not None:
            return "passed" if self.caught else "failed"
        if AlertOutcome.NOISY in outcomes:
            return "failed"
        return "passed" if AlertOutcome.QUIET in outcomes else "inconclusive"

    def to_json(self) -> str:
        return self.model_dump_json(indent=2, by_alias=True)
