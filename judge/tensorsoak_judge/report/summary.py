"""A judgement as JSON, as a sentence, and as a table of text."""

import math
from collections.abc import Sequence
from typing import Any

from tensorsoak_judge.recording import Series, Unit
from tensorsoak_judge.verdict import wording
from tensorsoak_judge.verdict.findings import Judgement, Kind, SeriesFinding, Symptom, Verdict
from tensorsoak_judge.verdict.thresholds import DEFAULT_MIN_BYTES

FORMAT = 1
KIND_TITLES = {
    Kind.CRASH: "Crash",
    Kind.STALL: "Stall",
    Kind.ORPHANS: "Orphaned tensors",
    Kind.LOGICAL_LEAK: "Logical leak",
    Kind.NATIVE_LEAK: "Native leak",
    Kind.NATIVE_BYTES_LEAK: "Leak of native bytes",
    Kind.HOST_LEAK: "Host leak",
    Kind.RESOURCE_LEAK: "Resource leak",
}


def as_json(judgement: Judgement) -> dict[str, Any]:
    recording = judgement.recording
    return {
        "format": FORMAT,
        "verdict": judgement.verdict.value,
        "diagnosis": judgement.diagnosis and judgement.diagnosis.value,
        "kinds": [symptom.kind.value for symptom in judgement.symptoms],
        "summary": sentence(judgement),
        "symptoms": [
            {"kind": s.kind.value, "evidence": s.evidence, "onset": _finite(s.onset)}
            for s in judgement.symptoms
        ],
        "series": [_finding_as_json(finding) for finding in judgement.series],
        "clock": "rows" if any(series.by_row for series in recording.series) else "seconds",
        "started_at": recording.started_at and recording.started_at.isoformat(),
        "notes": list(judgement.notes),
    }


def sentence(judgement: Judgement) -> str:
    if judgement.symptoms:
        return describe(judgement.symptoms[0])
    findings = judgement.series
    if judgement.verdict is Verdict.CLEAN:
        return _no_leak([finding.series for finding in findings if len(finding.series.times)])
    first = next((f for f in findings if f.verdict is judgement.verdict), None)
    if first is None:
        cause = next(iter(judgement.recording.doubts), "there is no series to judge")
        return printable(f"{judgement.verdict.capitalize()}: {cause}.")
    return printable(f"{judgement.verdict.capitalize()} ({first.series.name}): {first.reason}.")


def _no_leak(series: Sequence[Series]) -> str:
    span = max(s.times[-1] for s in series) - min(s.times[0] for s in series)
    text = f"No leak in {len(series)} series over {wording.length(span, series[0])}"
    coarsest = max(series, key=lambda s: s.resolution * (s.unit is Unit.BYTES))
    if coarsest.resolution > DEFAULT_MIN_BYTES:
        text += f", in cells that resolve only {wording.quantity(coarsest.resolution, coarsest)}"
    return f"{text}."


def describe(symptom: Symptom) -> str:
    return printable(f"{KIND_TITLES[symptom.kind]}: {symptom.evidence}.")


def as_text(judgement: Judgement) -> str:
    lines = [sentence(judgement), *(f"Also: {describe(s)}" for s in judgement.symptoms[1:])]
    if judgement.series:
        header, rows = findings_table(judgement)
        lines += ["", *aligned([[title.upper() for title in header], *rows])]
    if judgement.notes:
        lines += ["", *(printable(f"Note: {note}") for note in judgement.notes)]
    diagnosis = f" ({judgement.diagnosis})" if judgement.diagnosis else ""
    return "\n".join([*lines, "", f"verdict: {judgement.verdict}{diagnosis}"])


def findings_table(judgement: Judgement) -> tuple[list[str], list[list[str]]]:
    """The header and a row for each series, without the columns that would be empty."""
    header = ["Series", "Verdict", "Onset", "Rate", "To limit", "Would show", "Why"]
    rows = [
        [
            printable(finding.series.name),
            finding.verdict.value,
            "" if finding.onset is None else wording.moment(finding.onset, finding.series),
            wording.rate(finding.rate_per_second, finding.series),
            ""
            if (left := finding.seconds_to_limit) is None
            else wording.length(left, finding.series),
            wording.rate(finding.detectable_rate_per_second, finding.series),
            printable(finding.reason),
        ]
        for finding in judgement.series
    ]
    used = [i for i in range(len(header)) if any(row[i] for row in rows)]
    return [header[i] for i in used], [[row[i] for i in used] for row in rows]


def printable(text: str) -> str:
    """A name must not move a terminal's cursor, or reverse the text after it."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _finding_as_json(finding: SeriesFinding) -> dict[str, Any]:
    series = finding.series
    return {
        "name": series.name,
        "verdict": finding.verdict.value,
        "onset": _finite(finding.onset),
        "rate_per_second": _finite(finding.rate_per_second),
        "seconds_to_limit": _finite(finding.seconds_to_limit),
        "detectable_rate_per_second": _finite(finding.detectable_rate_per_second),
        "reason": finding.reason,
        "role": series.role.value,
        "unit": series.unit.value,
        "target": series.target,
        "samples": len(series.times),
    }


def _finite(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
