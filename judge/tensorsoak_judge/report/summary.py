"""A judgement as JSON, as a sentence, and as a table of text."""

import math
from collections.abc import Sequence
from typing import Any

from tensorsoak_judge.recording import Unit
from tensorsoak_judge.units import format_duration, format_number, format_size
from tensorsoak_judge.verdict.findings import Judgement, Kind, SeriesFinding, Symptom, Verdict

FORMAT = 1
KIND_TITLES = {
    Kind.CRASH: "Crash",
    Kind.STALL: "Stall",
    Kind.ORPHANS: "Orphaned tensors",
    Kind.LOGICAL_LEAK: "Logical leak",
    Kind.NATIVE_LEAK: "Native leak",
    Kind.NATIVE_BYTES_LEAK: "Leak of native bytes",
    Kind.HOST_LEAK: "Host leak",
}
_PERIODS = (("s", 1), ("min", 60), ("h", 3600), ("d", 86400))


def as_json(judgement: Judgement) -> dict[str, Any]:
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
    }


def sentence(judgement: Judgement) -> str:
    if judgement.symptoms:
        return describe(judgement.symptoms[0])
    findings = judgement.series
    if judgement.verdict is Verdict.CLEAN:
        span = max((f.series.times[-1] for f in findings if len(f.series.times)), default=0.0)
        return f"No leak in {len(findings)} series over {format_duration(span)}."
    first = next((f for f in findings if f.verdict is judgement.verdict), None)
    if first is None:
        return f"{judgement.verdict.capitalize()}: there is no series to judge."
    return printable(f"{judgement.verdict.capitalize()} ({first.series.name}): {first.reason}.")


def describe(symptom: Symptom) -> str:
    return printable(f"{KIND_TITLES[symptom.kind]}: {symptom.evidence}.")


def as_text(judgement: Judgement) -> str:
    lines = [sentence(judgement), *(f"Also: {describe(s)}" for s in judgement.symptoms[1:])]
    if judgement.series:
        header, rows = findings_table(judgement)
        lines += ["", *aligned([[title.upper() for title in header], *rows])]
    diagnosis = f" ({judgement.diagnosis})" if judgement.diagnosis else ""
    return "\n".join([*lines, "", f"verdict: {judgement.verdict}{diagnosis}"])


def findings_table(judgement: Judgement) -> tuple[list[str], list[list[str]]]:
    """The header and a row for each series, without the columns that would be empty."""
    header = ["Series", "Verdict", "Onset", "Rate", "To limit", "Would show", "Why"]
    rows = [
        [
            printable(finding.series.name),
            finding.verdict.value,
            _duration(finding.onset),
            format_rate(finding.rate_per_second, finding.series.unit),
            _duration(finding.seconds_to_limit),
            format_rate(finding.detectable_rate_per_second, finding.series.unit),
            printable(finding.reason),
        ]
        for finding in judgement.series
    ]
    used = [i for i in range(len(header)) if any(row[i] for row in rows)]
    return [header[i] for i in used], [[row[i] for i in used] for row in rows]


def format_rate(per_second: float | None, unit: Unit) -> str:
    """Per the shortest period in which it amounts to something."""
    if per_second is None or not math.isfinite(per_second):
        return ""
    least, write = (1024, format_size) if unit is Unit.BYTES else (1, format_number)
    name, seconds = next((p for p in _PERIODS if abs(per_second) * p[1] >= least), _PERIODS[-1])
    return f"{write(per_second * seconds)}/{name}"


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


def _duration(seconds: float | None) -> str:
    return "" if (finite := _finite(seconds)) is None else format_duration(finite)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
