"""What is asked of a soak, and what one run of it found."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from tensorsoak_judge.access import PUBLIC, Access
from tensorsoak_judge.verdict.findings import Judgement
from tensorsoak_loadgen.drill import AlertResult
from tensorsoak_loadgen.http_load import LoadResult
from tensorsoak_loadgen.program import Program
from tensorsoak_loadgen.scenario import Expectation, Policy, Scenario
from tensorsoak_loadgen.target import Json


class Outcome(StrEnum):
    """From the worst."""

    FAILED = "failed"
    INCONCLUSIVE = "inconclusive"
    PASSED = "passed"
    NOT_APPLICABLE = "not_applicable"

    @property
    def in_words(self) -> str:
        return self.replace("_", " ")


@dataclass(frozen=True)
class Plan:
    name: str
    scenario: Scenario
    serve_command: Sequence[str]
    """Starts a service, if there is no `url`."""
    command: Sequence[str] = ()
    """Runs this again, bar the policy."""
    policies: Sequence[Policy] = ()
    program: Program | None = None
    """Runs in place of the simulator."""
    shortened: bool = False
    """Whether --duration is below the scenario's own."""
    variant: str | None = None
    url: str | None = None
    token: str | None = None
    prometheus: str | None = None
    prometheus_access: Access = PUBLIC
    http_rate: float | None = None
    out: Path | None = None
    overwrite: bool = False

    def command_under(self, policies: str) -> list[str]:
        program = ["--", *self.program.command] if self.program else []
        return [*self.command, "--policy", policies, *program]


@dataclass(frozen=True)
class Evidence:
    expectation: Expectation
    judgement: Judgement
    before_patch: Judgement | None = None
    seconds: float = 0.0
    interrupted: bool = False
    shortened: bool = False
    settings: Json = field(default_factory=dict)
    marks: Sequence[tuple[float, str]] = ()
    doubts: Sequence[str] = ()
    """Reasons why the run proves nothing, such as a fault that never fired."""
    failure: Json | None = None
    forensics: Json | None = None
    alerts: Sequence[AlertResult] | None = None
    load: LoadResult | None = None


@dataclass(frozen=True)
class Run:
    policy: Policy
    outcome: Outcome
    reason: str
    evidence: Evidence | None
    """None if the scenario does not apply to the policy."""


def overall(runs: Sequence[Run]) -> Outcome:
    return min((run.outcome for run in runs), key=list(Outcome).index)
