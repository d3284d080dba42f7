"""The verdict on a source's series. It sees nothing but their values, roles and units."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from tensorsoak_judge.recording import Series
from tensorsoak_judge.verdict.diagnosis import diagnose
from tensorsoak_judge.verdict.findings import Judgement, Kind, SeriesFinding, Symptom, Verdict
from tensorsoak_judge.verdict.leaks import find_leak
from tensorsoak_judge.verdict.signals import SIGNAL_ROLES, read_vitals
from tensorsoak_judge.verdict.thresholds import Thresholds, is_in_bytes

__all__ = ["Thresholds", "judge", "judge_series"]

DEFAULTS = Thresholds()


def judge_series(series: Series, thresholds: Thresholds = DEFAULTS) -> SeriesFinding:
    return find_leak(series, thresholds)


def judge(series: Sequence[Series], thresholds: Thresholds = DEFAULTS) -> Judgement:
    targets: dict[str, list[Series]] = defaultdict(list)
    for one in series:
        targets[one.target].append(one)
    judged = [one for one in series if one.role not in SIGNAL_ROLES]
    any_bytes = any(map(is_in_bytes, judged))
    no_limit = replace(thresholds, limit=None)

    findings: dict[int, SeriesFinding] = {}
    symptoms: list[Symptom] = []
    for target, members in targets.items():
        vitals = read_vitals(members)
        find = partial(find_leak, restarts=vitals.restarts, idle_since=vitals.idle_since)
        found = {
            id(one): find(one, thresholds if is_in_bytes(one) or not any_bytes else no_limit)
            for one in members
            if one.role not in SIGNAL_ROLES
        }
        findings |= found
        sampled = [finding for finding in found.values() if len(finding.series.values)]
        for symptom in (*vitals.symptoms, *diagnose(sampled, partial(find, thresholds=no_limit))):
            where = f"{target}: " if target and len(targets) > 1 else ""
            symptoms.append(replace(symptom, evidence=where + symptom.evidence))

    symptoms.sort(key=lambda symptom: list(Kind).index(symptom.kind))
    in_order = tuple(findings[id(one)] for one in judged)
    return Judgement(_overall(symptoms, in_order), tuple(symptoms), in_order)


def _overall(symptoms: Sequence[Symptom], findings: Sequence[SeriesFinding]) -> Verdict:
    verdicts = {finding.verdict for finding in findings}
    if any(symptom.kind in (Kind.CRASH, Kind.STALL) for symptom in symptoms):
        return Verdict.FAILED
    if symptoms or Verdict.LEAK in verdicts:
        return Verdict.LEAK
    return Verdict.CLEAN if verdicts == {Verdict.CLEAN} else Verdict.INCONCLUSIVE
