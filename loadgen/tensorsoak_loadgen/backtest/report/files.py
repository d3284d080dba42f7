"""A backtest's results for machines, and its files."""

import json
import time
from pathlib import Path
from xml.etree import ElementTree

from tensorsoak_judge.report import FORMAT, REPORT, RESULT, write_page
from tensorsoak_judge.support import JUNIT, printable, replacing
from tensorsoak_loadgen.backtest.report import wording
from tensorsoak_loadgen.backtest.report.openmetrics import write_openmetrics
from tensorsoak_loadgen.backtest.report.page import backtest_page
from tensorsoak_loadgen.backtest.runner import Backtest
from tensorsoak_loadgen.backtest.scoring import AlertResult
from tensorsoak_loadgen.scenario.lead_time import AlertOutcome
from tensorsoak_loadgen.target.client import Json

METRICS = "metrics.om"
NAMES = (RESULT, JUNIT, REPORT, METRICS)


def as_json(result: Backtest) -> Json:
    plan, projection = result.plan, result.incident.projection
    return {
        "format": FORMAT,
        "scenario": plan.name,
        "caught": result.caught,
        "summary": wording.headline(result),
        "fault_seconds": _rounded(projection.fault),
        "crash_seconds": _rounded(projection.crash),
        "failure": projection.failure,
        "end_seconds": _rounded(result.end),
        "measured": [list(map(_rounded, pair)) for pair in projection.measured_stretches()],
        "settings": {
            "policy": plan.policy,
            "rate": _rounded(projection.rate),
            "memory_limit_bytes": plan.memory_limit,
            "scrape_interval_seconds": plan.scrape_interval,
            "min_lead_seconds": plan.min_lead,
            "labels": result.setup.service,
        },
        "alerts": list(map(_alert_as_json, result.alerts)),
        "notes": wording.notes(result),
    }


def write_files(folder: Path, result: Backtest) -> None:
    with replacing(folder / RESULT) as file:
        file.write(json.dumps(as_json(result), indent=2) + "\n")
    with replacing(folder / JUNIT) as file:
        _junit(result).write(file, encoding="unicode", xml_declaration=True)
    write_page(folder / REPORT, backtest_page(result))
    with replacing(folder / METRICS) as file:
        write_openmetrics(file, result, time.time())


def _alert_as_json(alert: AlertResult) -> Json:
    times = [time for time, _ in alert.timings if time is not None]
    return {
        "name": alert.rule.name,
        "outcome": alert.outcome,
        "fired_seconds": _rounded(alert.fired),
        "lead_seconds": _rounded(alert.lead),
        "missing": alert.absent,
        "timings": {
            "tried": len(alert.timings),
            "fired": len(times),
            "caught": alert.timings_caught,
            "earliest_seconds": _rounded(min(times, default=None)),
            "latest_seconds": _rounded(max(times, default=None)),
        },
        "labels": alert.rule.labels,
        "file": alert.rule.file,
        "line": alert.rule.line,
    }


def _junit(result: Backtest) -> ElementTree.ElementTree:
    """It fails as the command does. An alert that missed may be about something else."""
    root, name = ElementTree.Element("testsuites"), printable(result.plan.name)
    suite = ElementTree.SubElement(root, "testsuite", name=name)

    def case(title: str) -> ElementTree.Element:
        classname = f"tensorsoak.backtest.{name}"
        return ElementTree.SubElement(suite, "testcase", classname=classname, name=printable(title))

    whole, text = case("an alert catches it"), wording.describe(result)
    if not result.caught:
        ElementTree.SubElement(whole, "failure", message=wording.headline(result)).text = text
    ElementTree.SubElement(whole, "system-out").text = text
    for alert, title in wording.display_names(result.alerts).items():
        said = printable(f"{alert.outcome}: {wording.detail(result, alert)}".removesuffix(": "))
        if alert.outcome is AlertOutcome.CAUGHT:
            ElementTree.SubElement(case(title), "system-out").text = said
        else:
            ElementTree.SubElement(case(title), "skipped", message=said)
    for total, path in (("tests", "*"), ("failures", "*/failure"), ("skipped", "*/skipped")):
        suite.set(total, str(len(suite.findall(path))))
    ElementTree.indent(root)
    return ElementTree.ElementTree(root)


def _rounded(seconds: float | None) -> float | None:
    return None if seconds is None else round(float(seconds), 3)
