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
from tensorsoak_loadgen.soak.stored_model import StoredModel
from tensorsoak_loadgen.target.client import Json
from tensorsoak_loadgen.target.http_load import LoadResult

EntryKey = tuple[str, str]
"""A scenario's name, and a policy."""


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


class EntryOutcomes(BaseModel):
    scenario: str
    policy: str
    outcomes: dict[RunOutcome, int]


class RoundsResult(SoakResult):
    reason: str
    finished: bool
    stopped_by: str | None
    """Why the runner ended early. It is None after a kill, which leaves no time to say."""
    unfinished_round: str | None
    """What the round that was cut short had shown."""
    started_at: str
    repeat_for_seconds: float | None
    played_seconds: float
    rounds: int
    outcomes: dict[RunOutcome, int]
    scenarios: list[EntryOutcomes]
    surprises: list[Round]
    latest: list[Round]


def stored_runs(out: Path) -> list[RunResult]:
    """The runs that the result.json of a soak of one scenario lists."""
    if comparison := PoliciesResult.read(out / RESULT):
        return comparison.runs
    return [run] if (run := RunResult.read(out / RESULT)) else []
