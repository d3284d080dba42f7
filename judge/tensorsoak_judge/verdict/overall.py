"""The verdict on a source's series. It goes by their values and facts, never their names."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tensorsoak_judge.model.recording import SIGNAL_ROLES, Recording, Role, Series, Unit
from tensorsoak_judge.verdict.brief import (
    are_all_young,
    span_of,
    steps_between_targets,
    without_brief,
)
from tensorsoak_judge.verdict.counters import forecast_overflow, overflow
from tensorsoak_judge.verdict.diagnosis import diagnose, without_uploads
from tensorsoak_judge.verdict.findings import (
    FAILURES,
    Judgement,
    Kind,
    SeriesFinding,
    Symptom,
    Verdict,
)
from tensorsoak_judge.verdict.forecast import forecast_wrap, has_rolled_over
from tensorsoak_judge.verdict.leaks import find_leak
from tensorsoak_judge.verdict.liveness import read_liveness
from tensorsoak_judge.verdict.notes import notes_on
from tensorsoak_judge.verdict.sites import attribute, settle_sites, site_symptoms, without_garbage
from tensorsoak_judge.verdict.thresholds import DEFAULTS, Thresholds
from tensorsoak_judge.verdict.trend import LAST_MOMENT

_ALL_YOUNG = "every target was seen only briefly"
_NO_BUDGET = "--max-rate applies to no series, as none has both a clock and a unit of bytes"


def judge(recording: Recording, thresholds: Thresholds = DEFAULTS) -> Judgement:
    series = recording.chosen()
    targets: dict[str, list[Series]] = defaultdict(list)
    for one in series:
        targets[one.target].append(one)
    judged = [one for one in series if one.role not in SIGNAL_ROLES]
    any_bytes = any(one.unit is Unit.BYTES for one in judged)
    liveness = {target: read_liveness(members) for target, members in targets.items()}

    def find(target: str, one: Series, limit: float | None = None) -> SeriesFinding:
        net, offset = _without_baseline(one, recording)
        bounded = replace(thresholds, limit=limit and limit - offset)
        return replace(
            find_leak(net, bounded, targets[target], liveness[target].idle_since), series=one
        )

    findings = [find(one.target, one, thresholds.limit_for(one, any_bytes)) for one in judged]
    findings = [_as_of_now(found, judged) for found in _without_clean_zeros(findings)]
    warnings = list(recording.warnings)
    if are_all_young(findings, max(recording.span, span_of(judged))):
        warnings.append(_ALL_YOUNG)
    if thresholds.max_rate and not any(s.unit is Unit.BYTES and not s.by_row for s in judged):
        warnings.append(_NO_BUDGET)
    findings = without_garbage(findings)
    sites = [found for found in findings if found.series.site]
    findings = [found for found in findings if not found.series.site]
    warnings += steps_between_targets(findings, thresholds)
    findings, notes_on_brief = without_brief(findings, thresholds)

    counters = [one for one in series if one.counter]
    symptoms = list(filter(None, map(overflow, counters)))
    for target in targets:
        own = [f for f in findings if f.series.target == target and len(f.series.values)]
        rolled_over = has_rolled_over(targets[target])
        kinds = diagnose(own, partial(find, target), rolled_over)
        symptoms += (replace(one, target=target) for one in (*liveness[target].symptoms, *kinds))
        uploads = {} if rolled_over else without_uploads(own, kinds, partial(find, target))
        findings = [uploads.get(found.series.name, found) for found in findings]
    findings += settle_sites(sites, findings, thresholds)
    attributions = attribute(findings, judged)
    symptoms += site_symptoms(attributions, symptoms)
    symptoms = sorted(_without_totals(symptoms, judged), key=lambda one: list(Kind).index(one.kind))

    forecasts = [forecast_overflow(one) for one in counters]
    if not all(forecasts):
        warnings.append("a --counter has too few samples to tell its rate")
    verdicts = {found.verdict for found in findings} or {Verdict.CLEAN for _ in counters}
    forecasts += map(forecast_wrap, targets.values())
    # The warnings that are saved are the source's, since these depend on the flags.
    notes = (*warnings, *notes_on(recording, findings, thresholds), *notes_on_brief)
    return Judgement(
        _overall(symptoms, verdicts, bool(warnings)),
        tuple(symptoms),
        tuple(findings),
        recording,
        tuple(dict.fromkeys(notes)),
        tuple(filter(None, forecasts)),
        tuple(warnings),
        attributions=attributions,
    )


def _without_baseline(series: Series, recording: Recording) -> tuple[Series, float]:
    """What is left of it, and the baseline's last value."""
    for one in recording.series:
        if series.baseline == one.name and len(one.times):
            baseline = np.interp(series.times, one.times, one.values)
            return replace(series, values=series.values - baseline), float(one.values[-1])
    return series, 0.0


def _without_totals(symptoms: Sequence[Symptom], series: Sequence[Series]) -> list[Symptom]:
    """A total grows with the process that leaks, which is the one to name."""
    totals = {one.name for one in series if one.is_total}
    of_processes = {symptom.kind for symptom in symptoms if symptom.series not in totals}
    return [one for one in symptoms if not (one.series in totals and one.kind in of_processes)]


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
    recently = max((1 - LAST_MOMENT) * span_of(series), 3 * (times[-1] - times[-2]))
    return replace(finding, seconds_to_limit=None) if end - times[-1] > recently else finding


def _overall(symptoms: Sequence[Symptom], verdicts: set[Verdict], has_warnings: bool) -> Verdict:
    if any(symptom.kind in FAILURES for symptom in symptoms):
        return Verdict.FAILED
    if symptoms or Verdict.LEAK in verdicts:
        return Verdict.LEAK
    is_clean = verdicts == {Verdict.CLEAN} and not has_warnings
    return Verdict.CLEAN if is_clean else Verdict.INCONCLUSIVE
