"""A judgement as JSON, as a sentence, and as text for a terminal."""

import math
from collections.abc import Sequence
from typing import Any

from tensorsoak_judge.report.clock import Clock
from tensorsoak_judge.report.statements import (
    Statement,
    findings,
    forecasts,
    limit_time,
    wrap_time,
)
from tensorsoak_judge.report.table import Table, series_table
from tensorsoak_judge.support.printing import aligned, printable
from tensorsoak_judge.verdict.findings import Judgement, SeriesFinding

FORMAT = 1


def as_json(judgement: Judgement) -> dict[str, Any]:
    recording, clock = judgement.recording, Clock.of(judgement)
    return {
        "format": FORMAT,
        "verdict": judgement.verdict.value,
        "diagnosis": judgement.diagnosis and judgement.diagnosis.value,
        "kinds": [symptom.kind.value for symptom in judgement.symptoms],
        "summary": sentence(judgement),
        "symptoms": [
            {
                "kind": symptom.kind.value,
                "evidence": symptom.evidence,
                "onset": _finite(symptom.onset),
                "onset_at": clock.iso(symptom.onset),
                "target": symptom.target,
                "series": symptom.series or None,
            }
            for symptom in judgement.symptoms
        ],
        "forecasts": [
            {
                "target": forecast.target,
                "seconds_to_wrap": _finite(forecast.seconds_to_wrap),
                "wrap_at": clock.iso(wrap_time(forecast, judgement)),
                "text": forecast.text,
            }
            for forecast in judgement.forecasts
        ],
        "series": [_finding_as_json(finding, clock) for finding in judgement.series],
        "clock": "rows" if clock.by_row else "seconds",
        "started_at": recording.started_at and recording.started_at.isoformat(),
        "notes": list(judgement.notes),
    }


def sentence(judgement: Judgement) -> str:
    return printable(str(findings(judgement)[0]))


def as_text(judgement: Judgement, opening: Sequence[Statement] = (), verdict: str = "") -> str:
    """`opening` and `verdict` replace the judgement's own, for a caller that knows more."""
    lines = []
    for statement in (*(opening or findings(judgement)), *forecasts(judgement)):
        below = (" ".join(map(str, statement.facts)), statement.aside)
        lines += [statement.text, *(f"  {line}" for line in below if line)]
    if judgement.series:
        lines += ["", *table_lines(series_table(judgement))]
    if judgement.notes:
        lines += ["", *(f"Note: {note}" for note in judgement.notes)]
    diagnosis = f" ({judgement.diagnosis})" if judgement.diagnosis else ""
    lines += ["", f"verdict: {verdict or f'{judgement.verdict}{diagnosis}'}"]
    return "\n".join(map(printable, lines))


def table_lines(table: Table) -> list[str]:
    rows = [[printable(str(cell)) for cell in row] for row in table.rows]
    return aligned([[title.upper() for title in table.header], *rows])


def _finding_as_json(finding: SeriesFinding, clock: Clock) -> dict[str, Any]:
    series = finding.series
    return {
        "name": series.name,
        "verdict": finding.verdict.value,
        "onset": _finite(finding.onset),
        "onset_at": clock.iso(finding.onset),
        "rate_per_second": _finite(finding.rate_per_second),
        "seconds_to_limit": _finite(finding.seconds_to_limit),
        "limit_at": clock.iso(limit_time(finding)),
        "detectable_rate_per_second": _finite(finding.detectable_rate_per_second),
        "reason": finding.reason,
        "role": series.role.value,
        "unit": series.unit.value,
        "target": series.target,
        "samples": len(series.times),
    }


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None
