"""Writes result.json, junit.xml and report.html."""

from collections.abc import Sequence
from pathlib import Path

from tensorsoak_judge.report import FORMAT, REPORT, RESULT, Page, as_json, write_page
from tensorsoak_judge.support import JUNIT, JUnitCase, JUnitStatus, printable, write_junit
from tensorsoak_judge.verdict import Verdict
from tensorsoak_loadgen.soak.evidence import Evidence, ScoredRun
from tensorsoak_loadgen.soak.report.run import describe_run, run_page, what_happened
from tensorsoak_loadgen.soak.results import PerformedAction, RunOutcome, RunResult, SoakResult
from tensorsoak_loadgen.soak.state import folders

JUNIT_STATUSES: dict[RunOutcome, JUnitStatus] = {
    RunOutcome.FAILED: "failure",
    RunOutcome.INCONCLUSIVE: "error",
    RunOutcome.PASSED: "passed",
    RunOutcome.NOT_APPLICABLE: "skipped",
}


def write_files(
    folder: Path, result: SoakResult, title: str, cases: Sequence[JUnitCase], page: Page | None
) -> None:
    """result.json marks a run as finished, so it comes last, and even if the others fail."""
    try:
        write_junit(folder / JUNIT, title, cases)
        if page:
            write_page(folder / REPORT, page)
    finally:
        result.write(folder / RESULT)
        if isinstance(result, RunResult) and result.is_finished:
            folders.remove(folder, [folders.CHECKPOINT])


def write_run(folder: Path, run: ScoredRun, result: RunResult, with_report: bool = True) -> None:
    case = run_case(result, describe_run(run))
    write_files(folder, result, result.scenario, [case], run_page(run) if with_report else None)


def run_case(result: RunResult, text: str) -> JUnitCase:
    classname, status = f"tensorsoak.{result.scenario}", JUNIT_STATUSES[result.outcome]
    return JUnitCase(classname, result.policy, status, result.reason, text, result.seconds)


def run_result(run: ScoredRun) -> RunResult:
    entry = run.entry
    result = RunResult(
        format=FORMAT,
        outcome=run.outcome,
        passed=run.outcome.is_good,
        scenario=entry.loaded.name,
        description=entry.scenario.description,
        policy=entry.policy,
        variant=entry.loaded.variant,
        reason=run.reason,
        verdict=None,
        diagnosis=None,
    )
    if evidence := run.evidence:
        result = RunResult.model_validate(result.model_dump() | as_json(evidence.judgement))
        result.summary = printable(what_happened(run))
        _add_evidence(result, evidence)
    if run.outcome is RunOutcome.INCONCLUSIVE:
        result.verdict = Verdict.INCONCLUSIVE
    return result


def _add_evidence(result: RunResult, evidence: Evidence) -> None:
    result.before_patch = as_json(evidence.before_patch) if evidence.before_patch else None
    result.blind_verdict = evidence.judgement.verdict
    result.expected = evidence.expectation
    result.settings = evidence.settings
    result.seconds = round(evidence.seconds, 3)
    result.interrupted = evidence.interrupted
    result.actions = [
        PerformedAction(time=round(time, 3), label=label) for time, label in evidence.annotations
    ]
    result.failure = evidence.failure
    result.forensics = evidence.forensics
    result.http = evidence.load
    result.alerts = result.already_firing = None
    if (alerts := evidence.alerts) is not None:
        result.alerts = [alert for alert in alerts if alert.result != "already firing"]
        result.already_firing = [alert.name for alert in alerts if alert not in result.alerts]
