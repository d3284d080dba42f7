"""The files of --out."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from tensorsoak_judge.report import REPORT, RESULT, write_page
from tensorsoak_judge.support import JUNIT, JUnitCase, replacing, write_junit
from tensorsoak_loadgen.backtest.incident import Incident, TimeSeries
from tensorsoak_loadgen.backtest.report import wording
from tensorsoak_loadgen.backtest.report.openmetrics import write_openmetrics
from tensorsoak_loadgen.backtest.report.page import backtest_page
from tensorsoak_loadgen.backtest.result import BacktestResult
from tensorsoak_loadgen.scenario.lead_time import AlertOutcome

METRICS = "metrics.om"
NAMES = (RESULT, JUNIT, REPORT, METRICS)


def write_files(
    folder: Path,
    result: BacktestResult,
    incident: Incident,
    from_rules: Sequence[TimeSeries],
    command: Sequence[str],
) -> None:
    with replacing(folder / RESULT) as file:
        file.write(result.model_dump_json(indent=2) + "\n")
    write_junit(folder / JUNIT, result.scenario, list(_junit_cases(result, incident)))
    write_page(folder / REPORT, backtest_page(result, incident, command))
    with replacing(folder / METRICS) as file:
        write_openmetrics(file, [*incident.series, *from_rules], time.time())


def _junit_cases(result: BacktestResult, incident: Incident) -> Iterator[JUnitCase]:
    """An alert that missed is only skipped, since it may be about some other failure."""
    suite, text = f"tensorsoak.backtest.{result.scenario}", wording.describe(result, incident)
    yield JUnitCase(
        suite, "an alert catches it", "passed" if result.caught else "failure", result.summary, text
    )
    for name, alert in wording.named(result):
        said = f"{alert.outcome}: {wording.detail(incident, alert)}".removesuffix(": ")
        is_caught = alert.outcome is AlertOutcome.CAUGHT
        yield JUnitCase(suite, name, "passed" if is_caught else "skipped", said, said)
