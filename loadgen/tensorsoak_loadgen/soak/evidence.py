"""What an attempt observed, and the outcome that scoring gave it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from tensorsoak_judge.verdict import Judgement
from tensorsoak_loadgen.scenario.model import Expectation
from tensorsoak_loadgen.soak.drill import DrillAlert
from tensorsoak_loadgen.soak.results import RunOutcome
from tensorsoak_loadgen.soak.schedule import ScheduleEntry
from tensorsoak_loadgen.target.client import Json
from tensorsoak_loadgen.target.http_load import LoadResult


@dataclass
class Evidence:
    expectation: Expectation
    judgement: Judgement
    before_patch: Judgement | None = None
    seconds: float = 0.0
    interrupted: bool = False
    shortened: bool = False
    settings: Json = field(default_factory=dict)
    annotations: Sequence[tuple[float, str]] = ()
    warnings: list[str] = field(default_factory=list)
    """Reasons why the run proves nothing, such as a fault that never fired."""
    failure: Json | None = None
    forensics: Json | None = None
    alerts: Sequence[DrillAlert] | None = None
    load: LoadResult | None = None
    disturbance: str | None = None
    """What happened to the run from outside, so that it can neither pass nor fail."""
    another_client: bool = False
    """Whether somebody else sent the target a command."""
    gaps: Sequence[tuple[float, float]] = ()
    """Each lasts from a runner's end until the next runner resumed the run."""
    has_acted: bool = False
    """Whether an action was sent to the target, even if its answer never came."""

    @property
    def gap_seconds(self) -> float:
        return sum(end - start for start, end in self.gaps)


@dataclass(frozen=True)
class ScoredRun:
    entry: ScheduleEntry
    outcome: RunOutcome
    reason: str
    evidence: Evidence | None = None
    """None if the entry was skipped, or ended before its first sample."""
    interrupted: bool = False

    @classmethod
    def not_run(cls, entry: ScheduleEntry, cause: BaseException | None = None) -> Self:
        interrupted = isinstance(cause, KeyboardInterrupt)
        reason = f"not run: {'interrupted' if interrupted else cause}" if cause else "not run"
        return cls(entry, RunOutcome.INCONCLUSIVE, reason, interrupted=interrupted)

    @property
    def saw_another_client(self) -> bool:
        return bool(self.evidence and self.evidence.another_client)

    @property
    def failed_to_start(self) -> bool:
        return not self.evidence and self.outcome is RunOutcome.INCONCLUSIVE
