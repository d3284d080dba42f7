"""report.html: one file that opens offline."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from tensorsoak_judge.access import redact_command
from tensorsoak_judge.output import replacing
from tensorsoak_judge.recording import Series
from tensorsoak_judge.report.charts import MAX_CHARTS, plan_charts
from tensorsoak_judge.report.summary import describe, findings_table, printable, sentence
from tensorsoak_judge.units import format_duration
from tensorsoak_judge.urls import without_credentials
from tensorsoak_judge.verdict.findings import Judgement


@dataclass(frozen=True)
class Table:
    """All of it is shown as plain text."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""


def write_report(
    path: Path,
    judgement: Judgement,
    *,
    title: str,
    command: list[str],
    marks: Sequence[tuple[float, str]] = (),
    outcome: tuple[str, str] | None = None,
    tables: Sequence[Table] = (),
    context: Sequence[Series] = (),
) -> None:
    """`marks` are actions, on the series' clock. `context` is charted, though not judged.

    `outcome` is a soak's: passed, failed or inconclusive, and a sentence.
    """
    charts = plan_charts(judgement, marks, context)
    times = [f.series.times for f in judgement.series if len(f.series.times)]
    header, rows = findings_table(judgement)
    environment = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html").render(
        title=printable(without_credentials(title)),
        judgement=judgement,
        sentence=sentence(judgement),
        also=[describe(symptom) for symptom in judgement.symptoms[1:]],
        outcome=outcome,
        notes=list(map(printable, judgement.notes)),
        span=format_duration(max((t[-1] for t in times), default=0)),
        samples=max(map(len, times), default=0),
        charts=charts[:MAX_CHARTS],
        charts_left_out=max(0, len(charts) - MAX_CHARTS),
        actions=[(format_duration(time), printable(label)) for time, label in marks],
        findings=Table("Series", header, rows),
        tables=tables,
        command=shlex.join(redact_command(command)),
        written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        plotly=(files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8"),
    )
    with replacing(path) as file:
        file.write(page)
