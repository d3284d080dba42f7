"""report.html: one file that opens offline. Every kind of report is a Page."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from plotly.offline import get_plotlyjs

from tensorsoak_judge.report.bars import Bars
from tensorsoak_judge.report.charts import Chart
from tensorsoak_judge.report.sites import SiteSection
from tensorsoak_judge.report.statements import Fact, Statement
from tensorsoak_judge.report.table import Cell, Table
from tensorsoak_judge.support.files import replacing
from tensorsoak_judge.support.printing import printable
from tensorsoak_judge.support.redaction import shown_command


@dataclass(frozen=True)
class Notes:
    title: str
    items: Sequence[str]


Section = Bars | Chart | Table | Notes | SiteSection


@dataclass(frozen=True)
class Page:
    title: str
    outcome: str
    """A verdict or a soak's outcome. It gives the page its colour."""
    statements: Sequence[Statement]
    """The first is the headline."""
    sections: Sequence[Section]
    command: Sequence[str]
    remark: str = ""
    """It stands beside the outcome."""
    description: str = ""
    forecasts: Sequence[Statement] = ()
    """The first stands right below the headline, however many statements follow."""
    about: Sequence[Fact] = ()
    next_step: str = ""


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.tests |= {
        "bars": lambda value: isinstance(value, Bars),
        "chart": lambda value: isinstance(value, Chart),
        "table": lambda value: isinstance(value, Table),
        "site": lambda value: isinstance(value, SiteSection),
        "cell": lambda value: isinstance(value, Cell),
    }
    return environment.get_template("report.html")


def write_page(path: Path, page: Page) -> None:
    has_charts = any(isinstance(section, Chart) for section in page.sections)
    text = _template().render(
        page=page,
        command=shown_command(page.command),
        written=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        plotly=get_plotlyjs() if has_charts else "",
    )
    with replacing(path) as file:
        file.write(text)
