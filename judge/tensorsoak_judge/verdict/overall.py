"""The verdict on a source's series. It reads their values and facts, and no names."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from tensorsoak_judge.model.recording import SIGNAL_ROLES, Recording, Role, Series, Unit
from tensorsoak_judge.verdict.brief import are_all_young, note_on_brief, span_of, too_brief
from tensorsoak_judge.verdict.diagnosis import diagnose
from tensorsoak_judge.verdict.findings import Judgement, Kind, SeriesFinding, Symptom, Verdict
from tensorsoak_judge.verdict.forecast import forecast
from tensorsoak_judge.verdict.leaks import find_leak
from tensorsoak_judge.verdict.liveness import read_liveness
from tensorsoak_judge.verdict.notes import notes_on
from tensorsoak_judge.verdict.thresholds import Thresholds
from tensorsoak_judge.verdict.trend import LAST_MOMENT

DEFAULTS = Thresholds()
_ALL_YOUNG = "every target was seen only briefly"


def judge_series(series: Series, thresholds: Thresholds = DEFAULTS) -> SeriesFinding:
    return find_leak(series, thresholds)


def judge(recording: Recording, thresholds: Thresholds = DEFAULTS) -> Judgement:
    series = recording.chosen()
    targets: dict[str, list[Series]] = defaultdict(list)
    for one in series:
        targets[one.target].append(one)
    judged = [one for one in series if one.role not in SIGNAL_ROLES]
    any_bytes = any(one.unit is Unit.BYTES for one in judged)
    liveness = {target: read_liveness(members) for target, members in targets.items()}

    def find(target: str, one: Series, limit: float | None = None) -> SeriesFinding:
        bounded = replace(thresholds, limit=limit)
        return find_leak(one, bounded, targets[target], liveness[target].idle_since)

    findings = [find(one.target, one, thresholds.limit_for(one, any_bytes)) for one in judged]
    findings = [_as_of_now(found, judged) for found in _without_clean_zeros(findings)]
    brief = too_brief(findings, thresholds)
    left_out = set(map(id, brief))
    in_order = tuple(found for found in findings if id(found.series) not in left_out)

    symptoms: list[Symptom] = []
    for target in targets:
        sampled = [f for f in in_order if f.series.target == target and len(f.series.values)]
        for symptom in (*liveness[target].symptoms, *diagnose(sampled, partial(find, target))):
            symptoms.append(replace(symptom, target=target))
    symptoms.sort(key=lambda symptom: list(Kind).index(symptom.kind))

    if (
        are_all_young(judged, max(recording.span, span_of(judged)))
        and _ALL_YOUNG not in recording.warnings
    ):
        recording = replace(recording, warnings=[*recording.warnings, _ALL_YOUNG])
    verdict = _overall(symptoms, in_order)
    if verdict is Verdict.CLEAN and recording.warnings:
        verdict = Verdict.INCONCLUSIVE
    notes = (*notes_on(recording, thresholds), *note_on_brief(brief))
    forecasts = tuple(filter(None, map(forecast, targets.values())))
    return Judgement(verdict, tuple(symptoms), in_order, recording, notes, forecasts)


def _without_clean_zeros(findings: Sequence[SeriesFinding]) -> list[SeriesFinding]:
    """No process runs in no memory, so if all of its memory reads 0, nothing was measured.

    A count of 0 is a fine thing to have, and so is one empty pool beside a full one.
    """
    measured = {
        found.series.target
        for found in findings
        if found.series.role in (Role.MEMORY, Role.OTHER) and found.series.values.any()
    }
    reason = "is 0 throughout: check that the right thing is measured"
    return [
        SeriesFinding(found.series, Verdict.INCONCLUSIVE, reason)
        if found.verdict is Verdict.CLEAN
        and found.series.role in (Role.MEMORY, Role.OTHER)
        and found.series.unit is not Unit.COUNT
        and found.series.target not in measured
        else found
        for found in findings
    ]


def _as_of_now(finding: SeriesFinding, series: Sequence[Series]) -> SeriesFinding:
    """A process that is long gone will meet no limit."""
    if finding.seconds_to_limit is None:
        return finding
    times, end = finding.series.times, max(one.times[-1] for one in series if len(one.times))
    is_gone = end - times[-1] > max(
        (1 - LAST_MOMENT) * span_of(series), 3 * (times[-1] - times[-2])
    )
    return replace(finding, seconds_to_limit=None) if is_gone else finding


def _overall(symptoms: Sequence[Symptom], findings: Sequence[SeriesFinding]) -> Verdict:
    verdicts = {finding.verdict for finding in findings}
    if any(symptom.kind in (Kind.CRASH, Kind.STALL) for symptom in symptoms):
        return Verdict.FAILED
    if symptoms or Verdict.LEAK in verdicts:
        return Verdict.LEAK
    return Verdict.CLEAN if verdicts == {Verdict.CLEAN} else Verdict.INCONCLUSIVE
