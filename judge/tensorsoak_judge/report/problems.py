"""What is wrong, the most urgent first. Every output for people follows this order."""

import math
from dataclasses import dataclass, field, replace

from tensorsoak_judge.model.recording import Unit
from tensorsoak_judge.verdict.findings import (
    FAILURES,
    Judgement,
    Kind,
    SeriesFinding,
    Symptom,
    Verdict,
)

# These have done their harm already, so they come before any leak.
_HARMS = (*FAILURES, Kind.ORPHANS)
_KINDS = (*Kind, None)
_VERDICTS = (Verdict.LEAK, Verdict.INCONCLUSIVE, Verdict.CLEAN)


@dataclass(frozen=True, eq=False)
class Problem:
    kind: Kind | None
    """None for a leak that the verdict gives no kind."""
    evidence: str
    onset: float | None
    target: str
    series: str
    leaks: list[SeriesFinding] = field(default_factory=list)
    """The series that shows it, then those that grow because of it."""

    @property
    def first_to_limit(self) -> SeriesFinding | None:
        bounded = [found for found in self.leaks if math.isfinite(_time_left(found))]
        return min(bounded, key=_time_left, default=None)


def problems(judgement: Judgement) -> list[Problem]:
    """Every symptom and every series that leaks. Those of one target stay together."""
    unnamed = [found for found in judgement.series if found.verdict is Verdict.LEAK]
    named = [_of_symptom(symptom, unnamed) for symptom in judgement.symptoms]
    others = []
    for found in unnamed:
        series = found.series
        beside = [p for p in named if p.target == series.target and p.kind not in _HARMS]
        parts = [p for p in named if p.target and series.is_total and _is_alike(found, p)]
        # A table with a column for each pod is one target, and gets one symptom for them all.
        alike = next((problem for problem in beside if _is_alike(found, problem)), None)
        if parts or (beside and not alike):
            (parts or beside)[0].leaks.append(found)
        else:
            kind, evidence = alike.kind if alike else None, f"{series.name} {found.reason}"
            others.append(Problem(kind, evidence, found.onset, series.target, series.name, [found]))
    ranked = _with_workers_together(sorted([*named, *others], key=_urgency))
    targets = list(dict.fromkeys(problem.target for problem in ranked))
    return sorted(ranked, key=lambda p: (targets.index(p.target), _KINDS.index(p.kind)))


def by_urgency(judgement: Judgement) -> list[SeriesFinding]:
    """The series of targets with a problem, then those in doubt, then the clean ones."""
    targets: dict[str, int] = {}
    leaks: dict[int, int] = {}
    for problem in problems(judgement):
        if problem.target or problem.leaks:
            targets.setdefault(problem.target, len(targets))
        for found in problem.leaks:
            leaks[id(found)] = len(leaks)
    return sorted(
        judgement.series,
        key=lambda found: (
            targets.get(found.series.target, len(targets)),
            leaks.get(id(found), len(leaks)),
            _VERDICTS.index(found.verdict),
        ),
    )


def _with_workers_together(ranked: list[Problem]) -> list[Problem]:
    """Processes of one program that leak in the same way are one problem."""
    kept: dict[object, Problem] = {}
    for problem in ranked:
        series = problem.leaks[0].series if problem.leaks else None
        key = (problem.kind, series.identity) if series and "pid" in series.labels else problem
        if (first := kept.setdefault(key, problem)) is not problem:
            first.leaks.extend(problem.leaks)
    return list(kept.values())


def _of_symptom(symptom: Symptom, unnamed: list[SeriesFinding]) -> Problem:
    """Takes the series that the symptom names out of `unnamed`."""
    problem = Problem(symptom.kind, symptom.evidence, symptom.onset, symptom.target, symptom.series)
    for index, found in enumerate(unnamed):
        is_named = (found.series.target, found.series.name) == (symptom.target, symptom.series)
        if is_named and symptom.kind not in _HARMS:
            return replace(problem, leaks=[unnamed.pop(index)])
    return problem


def _is_alike(found: SeriesFinding, problem: Problem) -> bool:
    shown_by = [leak.series for leak in problem.leaks if leak.series.name == problem.series]
    return any((s.role, s.unit) == (found.series.role, found.series.unit) for s in shown_by)


def _time_left(found: SeriesFinding | None) -> float:
    return math.inf if not found or found.seconds_to_limit is None else found.seconds_to_limit


def _urgency(problem: Problem) -> tuple[float, ...]:
    """The latest harm, then the leak that is nearest its limit, then the fastest of its kind."""
    kind = _KINDS.index(problem.kind)
    if problem.kind in _HARMS:
        return 0, kind, -(problem.onset or 0)
    in_bytes = [found for found in problem.leaks if found.series.unit is Unit.BYTES]
    rate = max((abs(found.rate_per_second or 0) for found in in_bytes or problem.leaks), default=0)
    return 1, _time_left(problem.first_to_limit), not in_bytes, -rate, kind
