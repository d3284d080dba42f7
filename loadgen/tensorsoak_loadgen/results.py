"""A soak's results for machines, and its files."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from xml.etree import ElementTree

from tensorsoak_judge.output import replacing
from tensorsoak_judge.report import files
from tensorsoak_judge.report.page import write_page
from tensorsoak_judge.report.summary import FORMAT, as_json, printable
from tensorsoak_judge.verdict.findings import Verdict
from tensorsoak_loadgen.drill import AlertResult
from tensorsoak_loadgen.pages import comparison_page, run_page
from tensorsoak_loadgen.record import Outcome, Plan, Run, overall
from tensorsoak_loadgen.scenario import POLICIES, Policy
from tensorsoak_loadgen.tables import describe_run, what_happened
from tensorsoak_loadgen.target import Json

JUNIT = "junit.xml"
NAMES = (*files.NAMES, JUNIT)
SUCCESSES = (Outcome.PASSED, Outcome.NOT_APPLICABLE)
_JUNIT_ELEMENTS = {
    Outcome.FAILED: ("failure", "failures"),
    Outcome.INCONCLUSIVE: ("error", "errors"),
    Outcome.NOT_APPLICABLE: ("skipped", "skipped"),
}


def run_as_json(plan: Plan, run: Run) -> Json:
    result = {
        "format": FORMAT,
        "scenario": plan.name,
        "description": plan.scenario.description,
        "policy": run.policy,
        "variant": plan.variant,
        "passed": run.outcome in SUCCESSES,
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
        "passed": overall(runs) in SUCCESSES,
        "outcome": overall(runs),
        "runs": [run_as_json(plan, run) for run in runs],
    }


def write_run(folder: Path, plan: Plan, run: Run) -> None:
    _write_for_machines(folder, plan, [run])
    write_page(folder / files.REPORT, run_page(plan, run))


def write_comparison(folder: Path, plan: Plan, runs: Sequence[Run]) -> None:
    _write_for_machines(folder, plan, runs)
    write_page(folder / files.REPORT, comparison_page(plan, runs))


def policies_compared_in(folder: Path) -> list[Policy]:
    """Those that an earlier soak gave a folder there. No other folder is known to be ours."""
    try:
        runs = json.loads((folder / files.RESULT).read_bytes())["runs"]
        return [policy for policy in POLICIES if any(run["policy"] == policy for run in runs)]
    except (OSError, ValueError, KeyError, TypeError):
        return []


def _write_for_machines(folder: Path, plan: Plan, runs: Sequence[Run]) -> None:
    with replacing(folder / files.RESULT) as file:
        file.write(json.dumps(soak_as_json(plan, runs), indent=2) + "\n")
    with replacing(folder / JUNIT) as file:
        _junit(plan, runs).write(file, encoding="unicode", xml_declaration=True)


def _junit(plan: Plan, runs: Sequence[Run]) -> ElementTree.ElementTree:
    root, name = ElementTree.Element("testsuites"), printable(plan.name)
    suite = ElementTree.SubElement(root, "testsuite", name=name, tests=str(len(runs)))
    for outcome, (_, total) in _JUNIT_ELEMENTS.items():
        suite.set(total, str(sum(run.outcome is outcome for run in runs)))
    for run in runs:
        seconds = f"{run.evidence.seconds if run.evidence else 0:.3f}"
        case = ElementTree.SubElement(
            suite, "testcase", classname=f"tensorsoak.{name}", name=run.policy, time=seconds
        )
        text = describe_run(plan, run)
        if run.outcome in _JUNIT_ELEMENTS:
            element = _JUNIT_ELEMENTS[run.outcome][0]
            # Some CI servers show the message, and others, such as GitLab, only the text.
            ElementTree.SubElement(case, element, message=printable(run.reason)).text = text
        ElementTree.SubElement(case, "system-out").text = text
    ElementTree.indent(root)
    return ElementTree.ElementTree(root)
