"""result.json. Times are seconds from the start of the timeline."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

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


class AlertResult(BaseModel):
    name: str
    outcome: AlertOutcome
    fired_seconds: Rounded | None = None
    lead_seconds: Rounded | None = None
    missing: Sequence[str] = ()
    """Its selectors that select nothing."""
    timings: Timings = Timings()
    labels: Mapping[str, str]
    file: str
    line: int
    why: str | None = Field(default=None, exclude=True)
    firings: Sequence[tuple[Rounded, Rounded]] = Field(default=(), exclude=True)

    @property
    def depends_on_timing(self) -> bool:
        """Whether it is caught at one timing and not at another."""
        is_caught = self.outcome is AlertOutcome.CAUGHT
        return self.timings.caught != (self.timings.tried if is_caught else 0)


class BacktestSettings(BaseModel):
    policy: str
    rate: Rounded | None
    memory_limit_bytes: int
    scrape_interval_seconds: float
    min_lead_seconds: float
    labels: Mapping[str, str]


class BacktestResult(BaseModel):
    format: int = FORMAT
    scenario: str
    caught: bool
    summary: str
    fault_seconds: Rounded | None
    crash_seconds: Rounded | None
    failure: str | None
    end_seconds: Rounded
    measured: Sequence[tuple[Rounded, Rounded]]
    settings: BacktestSettings
    alerts: Sequence[AlertResult]
    notes: Sequence[str]
