"""What is asked of a soak, and what one run of it found."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from tensorsoak_judge.support import NO_AUTH, HttpAuth
from tensorsoak_judge.verdict import Judgement
from tensorsoak_loadgen.scenario.model import (
    POLICIES,
    Expectation,
    Policy,
    Scenario,
    ServiceSettings,
)
from tensorsoak_loadgen.soak.drill import AlertResult
from tensorsoak_loadgen.target.client import Json
from tensorsoak_loadgen.target.http_load import LoadResult
from tensorsoak_loadgen.target.program import NodeProgram, own_policy


class Outcome(StrEnum):
    """From the worst."""

    FAILED = "failed"
    INCONCLUSIVE = "inconclusive"
    PASSED = "passed"
    NOT_APPLICABLE = "not_applicable"

    @property
    def in_words(self) -> str:
        return self.replace("_", " ")

    @property
    def is_good(self) -> bool:
        return self in (Outcome.PASSED, Outcome.NOT_APPLICABLE)


@dataclass(frozen=True)
class Plan:
    name: str
    scenario: Scenario
    serve_command: Sequence[str]
    """Starts a service, if there is no `url`."""
    command: Sequence[str] = ()
    """Runs this again, bar the policy."""
    policies: Sequence[Policy] = ()
    program: NodeProgram | None = None
    """Runs in place of the simulator."""
    shortened: bool = False
    """Whether --duration is below the scenario's own."""
    variant: str | None = None
    url: str | None = None
    token: str | None = None
    prometheus: str | None = None
    prometheus_access: HttpAuth = NO_AUTH
    http_rate: float | None = None

    def policies_on(self, usual: ServiceSettings) -> Sequence[Policy]:
        if self.program:
            return self.policies or [own_policy(self.scenario)]
        return self.policies or [self.scenario.service.policy or usual.policy or POLICIES[0]]

    def command_under(self, policies: str) -> list[str]:
        program = ["--", *self.program.command] if self.program else []
        return [*self.command, "--policy", policies, *program]


@dataclass(frozen=True)
class Soak:
    """The plans differ only in their scenarios."""

    plans: Sequence[Plan]
    command: Sequence[str] = ()
    """Runs all of it again."""
    repeat_for: float | None = None
    out: Path | None = None
    overwrite: bool = False
    resume: bool = False
    metrics_address: tuple[str, int] | None = None

    @property
    def has_rounds(self) -> bool:
        return len(self.plans) > 1 or self.repeat_for is not None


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
    warnings: Sequence[str] = ()
    """Reasons why the run proves nothing, such as a fault that never fired."""
    failure: Json | None = None
    forensics: Json | None = None
    alerts: Sequence[AlertResult] | None = None
    load: LoadResult | None = None
    disturbance: str | None = None
    """What happened to the run from outside, so that it can neither pass nor fail."""
    another_client: bool = False
    """Whether somebody else sent the target a command."""
    gaps: Sequence[tuple[float, float]] = ()
    """Each is from a runner's end to the run's resumption."""

    @property
    def unwatched_seconds(self) -> float:
        return sum(end - start for start, end in self.gaps)


@dataclass(frozen=True)
class Run:
    policy: Policy
    outcome: Outcome
    reason: str
    evidence: Evidence | None
    """None if it was not run by this runner, or the scenario does not apply to the policy."""
    stored: Json | None = None
    """Its result.json, if an earlier runner finished it."""

    @property
    def seconds(self) -> float:
        return self.evidence.seconds if self.evidence else (self.stored or {}).get("seconds", 0)

    @property
    def is_finished(self) -> bool:
        if self.evidence:
            return not self.evidence.interrupted
        return bool(self.stored) or self.outcome is Outcome.NOT_APPLICABLE

    @property
    def leaves_the_target(self) -> bool:
        """A surprise is left to be looked at, and somebody else's run is left alone."""
        disturbed = bool(self.evidence and self.evidence.another_client)
        return self.outcome is Outcome.FAILED or disturbed


def not_run(policy: Policy, cause: BaseException | str = "") -> Run:
    why = "interrupted" if isinstance(cause, KeyboardInterrupt) else str(cause)
    return Run(policy, Outcome.INCONCLUSIVE, f"not run: {why}" if why else "not run", None)


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    return min(outcomes, key=list(Outcome).index)


def overall(runs: Sequence[Run]) -> Outcome:
    return worst(run.outcome for run in runs)
