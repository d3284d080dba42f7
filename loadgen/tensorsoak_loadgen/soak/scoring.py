"""Compares the blind verdict, and the alerts, with what the scenario expects."""

from collections.abc import Iterator

from tensorsoak_judge.support import format_duration
from tensorsoak_judge.verdict import Judgement, Kind, Verdict
from tensorsoak_loadgen.scenario.model import Expectation
from tensorsoak_loadgen.soak.evidence import Evidence
from tensorsoak_loadgen.soak.results import RunOutcome

_ALERT_PROBLEMS = {
    "early": "{} fired before anything was injected",
    "late": "{} fired too late",
    "unexpected": "{} fired unexpectedly",
    "missing": "{} did not fire",
    "no such rule": "{} did not fire: Prometheus has no such rule",
}


def score(evidence: Evidence) -> tuple[RunOutcome, str]:
    if evidence.disturbance:
        return RunOutcome.INCONCLUSIVE, evidence.disturbance
    expected, found = evidence.expectation, evidence.judgement
    problems = [*_verdict_problems(evidence), *_alert_problems(evidence)]
    # An unexpected crash or leak fails the run, whatever else went wrong with it.
    crashed = found.diagnosis is Kind.CRASH and not _as_expected(evidence)
    # A run that ends early may not yet show that the patch has stopped its leak.
    unfinished = expected.before_patch and (evidence.interrupted or evidence.shortened)
    if crashed or (expected.verdict == "clean" and found.symptoms and not unfinished):
        return RunOutcome.FAILED, "; ".join(problems)
    warnings = list(evidence.warnings)
    if evidence.interrupted and (problems or found.verdict is Verdict.CLEAN):
        warnings.append("the run was interrupted")
    if evidence.shortened and any(_verdict_problems(evidence)):
        warnings.append(f"--duration may be too short: {problems[0]}")
    if found.verdict is Verdict.INCONCLUSIVE:
        warnings.append("the samples allow no verdict")
    if warnings:
        return RunOutcome.INCONCLUSIVE, "; ".join(warnings)
    if problems:
        return RunOutcome.FAILED, "; ".join(problems)
    to_limit = ", up to the memory limit" if _leaked_to_the_limit(evidence) else ""
    return RunOutcome.PASSED, f"{_in_words(expected)}, as expected{to_limit}"


def _in_words(what: Expectation | Judgement) -> str:
    return f"{what.verdict} ({what.diagnosis})" if what.diagnosis else str(what.verdict)


def _kinds(judgement: Judgement) -> list[Kind]:
    return [symptom.kind for symptom in judgement.symptoms]


def _failure_kind(evidence: Evidence) -> str | None:
    return evidence.failure["kind"] if evidence.failure else None


def _leaked_to_the_limit(evidence: Evidence) -> bool:
    """Whether an expected leak reached the memory limit, as it must in a long enough run."""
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
        # A process that died counts as the expected crash only if every action took effect.
        return expected.verdict == found.verdict and not (evidence.warnings or expected.failure)
    same = expected.verdict == found.verdict and expected.diagnosis in (None, found.diagnosis)
    return same or _leaked_to_the_limit(evidence)


def _verdict_problems(evidence: Evidence) -> Iterator[str]:
    expected, found = evidence.expectation, evidence.judgement
    if not _as_expected(evidence):
        died = found.diagnosis is Kind.CRASH and not evidence.failure
        seen = found.symptoms[0].evidence if died else f"found {_in_words(found)}"
        yield f"expected {_in_words(expected)}, but {seen}"
    for kind in expected.also:
        if kind not in _kinds(found):
            yield f"expected {kind} too, and did not find it"
    if expected.failure and expected.failure != (kind_seen := _failure_kind(evidence)):
        yield f"expected the failure {expected.failure}, but there was {kind_seen or 'none'}"
    before = evidence.before_patch
    if expected.before_patch and not (before and before.diagnosis is expected.before_patch):
        seen = _in_words(before) if before else "no patch"
        yield f"expected {expected.before_patch} before the patch, but found {seen}"


def _alert_problems(evidence: Evidence) -> Iterator[str]:
    for alert in evidence.alerts or ():
        if alert.result == "late" and (lead := alert.lead_seconds or 0) < 0:
            yield f"{alert.name} fired {format_duration(-lead)} after the crash"
        elif alert.result in _ALERT_PROBLEMS:
            yield _ALERT_PROBLEMS[alert.result].format(alert.name)
