"""The three forms of result.json: of a run, of a comparison of policies, and of rounds."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    SerializerFunctionWrapHandler,
    model_serializer,
)

from tensorsoak_judge.report import FORMAT, RESULT
from tensorsoak_judge.verdict import Kind, Verdict
from tensorsoak_loadgen.scenario.model import Expectation, Policy
from tensorsoak_loadgen.soak.drill import DrillAlert
from tensorsoak_loadgen.soak.schedule import EntryKey, ScheduleEntry
from tensorsoak_loadgen.soak.stored_model import StoredModel
from tensorsoak_loadgen.target.client import Json
from tensorsoak_loadgen.target.http_load import LoadResult

LATEST_ROUNDS = 30
FIRST_SURPRISES, LATEST_SURPRISES = 10, 40


class RunOutcome(StrEnum):
    """In order, from the worst."""

    FAILED = "failed"
    INCONCLUSIVE = "inconclusive"
    PASSED = "passed"
    NOT_APPLICABLE = "not_applicable"

    @classmethod
    def worst(cls, outcomes: Iterable["RunOutcome"]) -> "RunOutcome":
        return min(outcomes, key=list(RunOutcome).index)

    @property
    def in_words(self) -> str:
        return self.replace("_", " ")

    @property
    def is_good(self) -> bool:
        return self in (RunOutcome.PASSED, RunOutcome.NOT_APPLICABLE)


class Round(StoredModel):
    """A finished round, which is a line of rounds.jsonl."""

    number: int
    entry_index: Annotated[int, Field(alias="turn")]
    scenario: str
    policy: str
    outcome: RunOutcome
    reason: str
    ended_at: datetime
    seconds: FiniteFloat
    played_seconds: FiniteFloat = 0.0
    """How much of --repeat-for was used when the round ended."""
    folder: str | None = None

    @property
    def key(self) -> EntryKey:
        return self.scenario, self.policy

    def is_of(self, entry: ScheduleEntry | None) -> bool:
        """Whether a round that was read from a file is the one that the schedule has there."""
        own = self.number, self.entry_index, self.key, self.folder
        return entry is not None and own == (entry.number, entry.index, entry.key, entry.path)


class SoakResult(StoredModel):
    """The fields that all three forms have."""

    format: int = FORMAT
    outcome: RunOutcome
    passed: bool


class PerformedAction(BaseModel):
    time: float
    label: str


class RunResult(SoakResult):
    """The fields of the judge's own result are kept as extras, apart from those read here."""

    model_config = ConfigDict(extra="allow")

    scenario: str
    description: str = ""
    policy: Policy
    variant: str | None = None
    reason: str
    verdict: Verdict | None = None
    diagnosis: Kind | None = None
    summary: str = ""
    started_at: str | None = None
    notes: list[str] = Field(default_factory=list)
    forecasts: list[Json] = Field(default_factory=list)
    before_patch: Json | None = None
    blind_verdict: Verdict | None = None
    expected: Expectation | None = None
    settings: Json = Field(default_factory=dict)
    seconds: float = 0.0
    interrupted: bool | None = None
    actions: list[PerformedAction] = Field(default_factory=list)
    failure: Json | None = None
    alerts: list[DrillAlert] | None = None
    already_firing: list[str] | None = None
    http: LoadResult | None = None
    forensics: Json | None = None
    round: Round | None = None

    @property
    def is_finished(self) -> bool:
        return self.interrupted is False or self.outcome is RunOutcome.NOT_APPLICABLE

    @model_serializer(mode="wrap")
    def _leave_out_unset_fields(self, serialize: SerializerFunctionWrapHandler) -> Json:
        """A skipped run has fewer fields, and so does a result of an older release."""
        fields: Json = serialize(self)
        return {name: value for name, value in fields.items() if name in self.model_fields_set}


class PoliciesResult(SoakResult):
    scenario: str
    description: str = ""
    runs: list[RunResult]


def _no_rounds() -> dict[RunOutcome, int]:
    return dict.fromkeys(RunOutcome, 0)


class EntryOutcomes(BaseModel):
    scenario: str
    policy: str
    outcomes: dict[RunOutcome, int] = Field(default_factory=_no_rounds)
    seconds: int = Field(default=0, exclude=True)
    worst: Round | None = Field(default=None, exclude=True)
    """The latest of its rounds with the worst outcome."""

    @property
    def key(self) -> EntryKey:
        return self.scenario, self.policy


class RoundsResult(SoakResult):
    """Counts the finished rounds, in memory that does not grow with their number."""

    reason: str = ""
    finished: bool = False
    stopped_by: str | None = None
    """Why the runner ended early. It is None after a kill, which leaves no time to say."""
    unfinished_round: str | None = None
    """What the round that was cut short had shown."""
    started_at: str
    repeat_for_seconds: float | None
    played_seconds: float = 0.0
    rounds: int = 0
    outcomes: dict[RunOutcome, int] = Field(default_factory=_no_rounds)
    scenarios: list[EntryOutcomes]
    surprises: list[Round] = Field(default_factory=list)
    """The first and the latest of the rounds that failed or were inconclusive."""
    latest: list[Round] = Field(default_factory=list)

    def of(self, key: EntryKey) -> EntryOutcomes:
        return next(entry for entry in self.scenarios if entry.key == key)

    def add(self, finished: Round) -> None:
        entry, outcome = self.of(finished.key), finished.outcome
        entry.outcomes[outcome] += 1
        entry.seconds += round(finished.seconds)
        if not entry.worst or RunOutcome.worst([outcome, entry.worst.outcome]) is outcome:
            entry.worst = finished
        self.outcomes[outcome] += 1
        self.rounds, self.played_seconds = finished.number, finished.played_seconds
        self.latest = [*self.latest, finished][-LATEST_ROUNDS:]
        if not outcome.is_good:
            self.surprises.append(finished)
            del self.surprises[FIRST_SURPRISES:-LATEST_SURPRISES]


def stored_runs(out: Path) -> list[RunResult]:
    """The runs that the result.json of a soak of one scenario lists."""
    if comparison := PoliciesResult.read(out / RESULT):
        return comparison.runs
    return [run] if (run := RunResult.read(out / RESULT)) else []
