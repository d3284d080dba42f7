"""A soak's results for machines, and its files."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from tensorsoak_judge.report import FORMAT, REPORT, RESULT, as_json, write_page
from tensorsoak_judge.support import printable, replacing
from tensorsoak_judge.verdict import Verdict
from tensorsoak_loadgen.soak.drill import AlertResult
from tensorsoak_loadgen.soak.evidence import Outcome, Plan, Run, overall
from tensorsoak_loadgen.soak.report.junit import Case, write_junit
from tensorsoak_loadgen.soak.report.pages import comparison_page, run_page
from tensorsoak_loadgen.soak.report.text import describe_run, what_happened
from tensorsoak_loadgen.soak.state.folders import JUNIT
from tensorsoak_loadgen.target.client import Json


def run_as_json(plan: Plan, run: Run) -> Json:
    if run.stored:
        return run.stored
    result = {
        "format": FORMAT,
        "scenario": plan.name,
        "description": plan.scenario.description,
        "policy": run.policy,
        "variant": plan.variant,
        "passed": run.outcome.is_good,
        "outcome": run.outcome,
        "reason": run.reason,
        "verdict": None,
        "diagnosis": None,
    }
    if evidence := run.evidence:
        result |= as_json(evidence.judgement) | {
            "summary": printable(what_happened(run)),
            "before_patch": evidence.before_patch and as_json(evidence.before_patch),
            "blind_verdict": evidence.judgement.verdict,
            "expected": evidence.expectation.model_dump(),
            "settings": evidence.settings,
            "seconds": round(evidence.seconds, 3),
            "interrupted": evidence.interrupted,
            "actions": [{"time": round(time, 3), "label": text} for time, text in evidence.marks],
            "failure": evidence.failure,
            **_alerts(evidence.alerts),
            "http": evidence.load and asdict(evidence.load),
            "forensics": evidence.forensics,
        }
    if run.outcome is Outcome.INCONCLUSIVE:
        result["verdict"] = Verdict.INCONCLUSIVE
    return result


def _alerts(alerts: Sequence[AlertResult] | None) -> Json:
    if alerts is None:
        return {"alerts": None, "already_firing": None}
    earlier = [alert.name for alert in alerts if alert.result == "already firing"]
    of_this_run = [asdict(alert) for alert in alerts if alert.name not in earlier]
    return {"alerts": of_this_run, "already_firing": earlier}


def soak_as_json(plan: Plan, runs: Sequence[Run]) -> Json:
    if len(runs) == 1:
        return run_as_json(plan, runs[0])
    return {
        "format": FORMAT,
        "scenario": plan.name,
        "description": plan.scenario.description,
        "passed": overall(runs).is_good,
        "outcome": overall(runs),
        "runs": [run_as_json(plan, run) for run in runs],
    }


def write_run(
    folder: Path, plan: Plan, run: Run, more: Json | None = None, with_report: bool = True
) -> None:
    """result.json comes last, since it marks the run as finished, but comes on a full disk too."""
    try:
        write_junit(folder / JUNIT, plan.name, [_case(plan, run)])
        if with_report:
            write_page(folder / REPORT, run_page(plan, run))
    finally:
        write_result(folder, run_as_json(plan, run) | (more or {}))


def write_comparison(folder: Path, plan: Plan, runs: Sequence[Run]) -> None:
    try:
        write_junit(folder / JUNIT, plan.name, [_case(plan, run) for run in runs])
        write_page(folder / REPORT, comparison_page(plan, runs, folder))
    finally:
        write_result(folder, soak_as_json(plan, runs))


def write_result(folder: Path, result: Json, indent: int | None = 2) -> None:
    with replacing(folder / RESULT) as file:
        file.write(json.dumps(result, indent=indent) + "\n")


def _case(plan: Plan, run: Run) -> Case:
    return Case(
        plan.name, run.policy, run.outcome, run.reason, describe_run(plan, run), run.seconds
    )
