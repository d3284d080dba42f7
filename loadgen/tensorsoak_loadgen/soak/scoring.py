"""Holds the blind verdict, and the alerts, against what the scenario expects."""

from collections.abc import Iterator

from tensorsoak_judge.support import format_duration
from tensorsoak_judge.verdict import Judgement, Kind, Verdict
from tensorsoak_loadgen.scenario.model import Expectation
from tensorsoak_loadgen.soak.evidence import Evidence, Outcome

_ALERT_PROBLEMS = {
    "early": "{} fired before anything was injected",
    "late": "{} fired too late",
    "unexpected": "{} fired unexpectedly",
    "missing": "{} did not fire",
    "no such rule": "{} did not fire: Prometheus has no such rule",
}


def score(evidence: Evidence) -> tuple[Outcome, str]:
    if evidence.disturbance:
        return Outcome.INCONCLUSIVE, evidence.disturbance
    expected, found = evidence.expectation, evidence.judgement
    problems = [*_verdict_problems(evidence), *_alert_problems(evidence)]
    # Harm that nobody asked for is a finding, whatever else went wrong with the run.
    crashed = found.diagnosis is Kind.CRASH and not _as_expected(evidence)
    # A leak that is meant to be patched needs its time to level off.
    unfinished = expected.before_patch and (evidence.interrupted or evidence.shortened)
    if crashed or (expected.verdict == "clean" and found.symptoms and not unfinished):
        return Outcome.FAILED, "; ".join(problems)
    warnings = list(evidence.warnings)
    if evidence.interrupted and (problems or found.verdict is Verdict.CLEAN):
        warnings.append("the run was interrupted")
    if evidence.shortened and any(_verdict_problems(evidence)):
        warnings.append(f"--duration may be too short: {problems[0]}")
    if found.verdict is Verdict.INCONCLUSIVE:
        warnings.append("the samples allow no verdict")
    if warnings:
        return Outcome.INCONCLUSIVE, "; ".join(warnings)
    if problems:
        return Outcome.FAILED, "; ".join(problems)
    cliff = ", up to the memory limit" if _leaked_to_the_cliff(evidence) else ""
    return Outcome.PASSED, f"{in_words(expected)}, as expected{cliff}"


def in_words(what: Expectation | Judgement) -> str:
    return f"{what.verdict} ({what.diagnosis})" if what.diagnosis else str(what.verdict)


def _kinds(judgement: Judgement) -> list[Kind]:
    return [symptom.kind for symptom in judgement.symptoms]


def _failure_kind(evidence: Evidence) -> str | None:
    return evidence.failure["kind"] if evidence.failure else None


def _leaked_to_the_cliff(evidence: Evidence) -> bool:
    """A leak that is expected, and is given long enough, has to end there."""
    expected, after_crash = evidence.expectation, _kinds(evidence.judgement)[1:2]
    return (
        expected.verdict == "leak"
        and _failure_kind(evidence) == "out_of_memory"
        and bool(after_crash)
        and expected.diagnosis in (None, *after_crash)
    )


def _as_expected(evidence: Evidence) -> bool:
    expected, found = evidence.expectation, evidence.judgement
    if found.diagnosis is Kind.CRASH and not evidence.failure:
        # A death is not the failure that the scenario staged, unless it was seen to be staged.
        return expected.verdict == found.verdict and not (evidence.warnings or expected.failure)
    same = expected.verdict == found.verdict and expected.diagnosis in (None, found.diagnosis)
    return same or _leaked_to_the_cliff(evidence)


def _verdict_problems(evidence: Evidence) -> Iterator[str]:
    expected, found = evidence.expectation, evidence.judgement
    if not _as_expected(evidence):
        died = found.diagnosis is Kind.CRASH and not evidence.failure
        seen = found.symptoms[0].evidence if died else f"found {in_words(found)}"
        yield f"expected {in_words(expected)}, but {seen}"
    for kind in expected.also:
        if kind not in _kinds(found):
            yield f"expected {kind} too, and did not find it"
    if expected.failure and expected.failure != (kind_seen := _failure_kind(evidence)):
        yield f"expected the failure {expected.failure}, but there was {kind_seen or 'none'}"
    before = evidence.before_patch
    if expected.before_patch and not (before and before.diagnosis is expected.before_patch):
        seen = in_words(before) if before else "no patch"
        yield f"expected {expected.before_patch} before the patch, but found {seen}"


def _alert_problems(evidence: Evidence) -> Iterator[str]:
    for alert in evidence.alerts or ():
        if alert.result == "late" and (lead := alert.lead_seconds or 0) < 0:
            yield f"{alert.name} fired {format_duration(-lead)} after the crash"
        elif alert.is_wrong:
            yield _ALERT_PROBLEMS[alert.result].format(alert.name)
