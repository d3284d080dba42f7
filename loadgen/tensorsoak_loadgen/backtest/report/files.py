"""The files of --out."""

import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import urlencode

from tensorsoak_judge.report import REPORT, RESULT, without_out, write_page
from tensorsoak_judge.support import JUNIT, JUnitCase, JUnitStatus, replacing, write_junit
from tensorsoak_loadgen.backtest.incident import Incident, TimeSeries
from tensorsoak_loadgen.backtest.report import wording
from tensorsoak_loadgen.backtest.report.openmetrics import write_openmetrics
from tensorsoak_loadgen.backtest.report.page import backtest_page
from tensorsoak_loadgen.backtest.requirements import AlertRequirements
from tensorsoak_loadgen.backtest.result import BacktestResult
from tensorsoak_loadgen.scenario.lead_time import AlertOutcome

METRICS = "metrics.om"
NAMES = (RESULT, JUNIT, REPORT, METRICS)


def write_files(
    folder: Path,
    result: BacktestResult,
    incident: Incident,
    from_rules: Sequence[TimeSeries],
    requirements: AlertRequirements,
    command: Sequence[str],
) -> float:
    """Returns the Unix time at which the timeline starts in metrics.om."""
    with replacing(folder / RESULT) as file:
        file.write(result.to_json() + "\n")
    cases = list(_junit_cases(result, incident, requirements))
    write_junit(folder / JUNIT, result.scenario or "history", cases)
    write_page(folder / REPORT, backtest_page(result, incident, without_out(command)))
    with replacing(folder / METRICS) as file:
        start = incident.epoch or math.floor(time.time() - incident.end - incident.interval)
        write_openmetrics(file, [*incident.series, *from_rules], start)
    return start


def dashboard_path(incident: Incident, start: float) -> str:
    """Grafana's tiles show the end of the range, so it ends at the last scrape before the crash."""
    since, until = 0.0, incident.end
    if incident.fault is not None and incident.crash is not None:
        until = incident.crash - (incident.crash - incident.first_scrape) % incident.interval
        since = max(0, incident.fault - max(2 * (incident.crash - incident.fault), 600))
    variables = {f"var-{name}": incident.labels.get(name, "") for name in ("job", "instance")}
    span = {"from": int((start + since) * 1000), "to": math.ceil((start + until) * 1000)}
    return f"/d/tensorsoak-instance?{urlencode(variables | span)}"


def _junit_cases(
    result: BacktestResult, incident: Incident, requirements: AlertRequirements
) -> Iterator[JUnitCase]:
    """A miss is only skipped unless it is required, since it may be about another failure."""
    suite = f"tensorsoak.backtest.{result.scenario or 'history'}"
    title = "an alert catches it" if incident.window else "no alert pages"
    statuses: dict[str, JUnitStatus] = {"passed": "passed", "failed": "failure"}
    status = statuses.get(result.outcome, "error")
    yield JUnitCase(suite, title, status, result.summary, wording.describe(result, incident))
    for name, alert in wording.named(result):
        said = f"{alert.outcome}: {wording.detail(incident, alert)}".removesuffix(": ")
        if unmet := requirements.unmet_by(alert, result):
            yield JUnitCase(suite, name, "failure", f"fails {unmet}; {said}")
        else:
            is_good = alert.outcome in (AlertOutcome.CAUGHT, AlertOutcome.QUIET)
            yield JUnitCase(suite, name, "passed" if is_good else "skipped", said, said)
