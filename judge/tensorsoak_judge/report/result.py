"""result.json: a judgement for machines."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel

from tensorsoak_judge.model.recording import Role, Unit
from tensorsoak_judge.model.tracing import Frame
from tensorsoak_judge.report.advice import next_step
from tensorsoak_judge.report.clock import Clock
from tensorsoak_judge.report.sites import describe
from tensorsoak_judge.report.statements import limit_time, wrap_time
from tensorsoak_judge.report.summary import sentence
from tensorsoak_judge.verdict.findings import (
    Cause,
    Comparison,
    Fix,
    Judgement,
    Kind,
    SeriesFinding,
    Verdict,
)

FORMAT = 1
Number = Annotated[
    float | None, AfterValidator(lambda n: float(n) if n is not None and math.isfinite(n) else None)
]
"""JSON has no infinity."""


class SymptomResult(BaseModel):
    kind: Kind
    evidence: str
    onset: Number = None
    onset_at: str | None = None
    target: str = ""
    series: Annotated[str | None, AfterValidator(lambda name: name or None)] = None


class ForecastResult(BaseModel):
    target: str
    seconds_to_wrap: Number
    wrap_at: str | None
    text: str
    series: str | None = None
    seconds_to_collision: Number = None


class ComparisonResult(BaseModel):
    series: str
    """Its name in the earlier run."""
    outcome: Fix
    reason: str
    earlier_rate_per_second: Number
    paired_with: str | None
    rate_per_second: Number
    detectable_rate_per_second: Number

    @classmethod
    def of(cls, one: Comparison) -> Self:
        now = one.present
        return cls(
            series=one.earlier.series.name,
            outcome=one.outcome,
            reason=one.reason,
            earlier_rate_per_second=one.earlier.rate_per_second,
            paired_with=now.series.name if now else None,
            rate_per_second=now.rate_per_second if now else None,
            detectable_rate_per_second=now.detectable_rate_per_second if now else None,
        )


class SeriesResult(BaseModel):
    name: str
    verdict: Verdict
    onset: Number = None
    onset_at: str | None = None
    rate_per_second: Number = None
    seconds_to_limit: Number = None
    limit_at: str | None = None
    detectable_rate_per_second: Number = None
    reason: str = ""
    role: Role = Role.OTHER
    unit: Unit = Unit.UNKNOWN
    target: str = ""
    samples: int = 0

    @classmethod
    def of(cls, found: SeriesFinding, clock: Clock) -> Self:
        series = found.series
        return cls(
            **vars(found),
            onset_at=clock.iso(found.onset),
            limit_at=clock.iso(limit_time(found)),
            name=series.name,
            role=series.role,
            unit=series.unit,
            target=series.target,
            samples=len(series.times),
        )


class SiteResult(BaseModel):
    file: str
    line: int
    function: str
    source: str
    stack: list[Frame]
    """The innermost frame comes first."""
    target: str
    worker: str
    unit: Literal["bytes", "tensors"]
    rate_per_second: Number
    onset: Number
    series: str
    grows_with: list["SiteResult"]

    @classmethod
    def of(cls, found: SeriesFinding, companions: Sequence[SeriesFinding] = ()) -> "SiteResult":
        series = found.series
        assert series.site
        return cls(
            **vars(series.site.frame),
            source=series.site.source,
            stack=list(series.site.stack),
            target=series.target,
            worker=series.worker,
            unit="bytes" if series.unit is Unit.BYTES else "tensors",
            rate_per_second=found.rate_per_second,
            onset=found.onset,
            series=series.name,
            grows_with=list(map(cls.of, companions)),
        )


class UnaccountedResult(BaseModel):
    cause: Cause
    text: str
    target: str
    series: str
    rate_per_second: Number
    onset: Number
    grows_with: list[SiteResult]


class JudgeResult(BaseModel):
    """Fields that an earlier release did not write have defaults."""

    format: int = FORMAT
    verdict: Verdict
    diagnosis: Kind | None = None
    kinds: list[Kind] = []
    summary: str = ""
    symptoms: list[SymptomResult] = []
    forecasts: list[ForecastResult] = []
    series: list[SeriesResult]
    clock: Literal["seconds", "rows"] = "seconds"
    started_at: str | None = None
    notes: list[str] = []
    next_step: str | None = None
    comparison: list[ComparisonResult] = []
    sites: list[SiteResult] = []
    unaccounted: list[UnaccountedResult] = []

    @classmethod
    def of(cls, judgement: Judgement) -> Self:
        clock, started_at = Clock.of(judgement), judgement.recording.started_at
        return cls(
            verdict=judgement.verdict,
            diagnosis=judgement.diagnosis,
            kinds=[symptom.kind for symptom in judgement.symptoms],
            summary=sentence(judgement),
            symptoms=[
                SymptomResult(**vars(one), onset_at=clock.iso(one.onset))
                for one in judgement.symptoms
            ],
            forecasts=[
                ForecastResult(**vars(one), wrap_at=clock.iso(wrap_time(one, judgement)))
                for one in judgement.forecasts
            ],
            series=[SeriesResult.of(found, clock) for found in judgement.series],
            clock="rows" if clock.by_row else "seconds",
            started_at=started_at.isoformat() if started_at else None,
            notes=list(judgement.notes),
            next_step=next_step(judgement) or None,
            comparison=list(map(ComparisonResult.of, judgement.comparison)),
            sites=[
                SiteResult.of(one.found, one.companions)
                for one in judgement.attributions
                if one.cause is Cause.SITE
            ],
            unaccounted=[
                UnaccountedResult(
                    cause=one.cause,
                    text=describe([one]),
                    target=one.found.series.target,
                    series=one.found.series.name,
                    rate_per_second=one.rate,
                    onset=one.found.onset,
                    grows_with=list(map(SiteResult.of, one.companions)),
                )
                for one in judgement.attributions
                if one.cause is not Cause.SITE
            ],
        )


def as_json(judgement: Judgement) -> dict[str, object]:
    return JudgeResult.of(judgement).model_dump(mode="json")
