"""A judgement as a sentence, and as text for a terminal."""

from collections.abc import Sequence

from tensorsoak_judge.report.statements import (
    Statement,
    findings,
    forecasts,
)
from tensorsoak_judge.report.table import Table, series_table
from tensorsoak_judge.support.printing import aligned, printable
from tensorsoak_judge.verdict.findings import Judgement


def sentence(judgement: Judgement) -> str:
    return printable(str(findings(judgement)[0]))


def as_text(judgement: Judgement, opening: Sequence[Statement] = (), verdict: str = "") -> str:
    """`opening` and `verdict` replace the judgement's own, for a caller that knows more."""
    lines = []
    for statement in (*(opening or findings(judgement)), *forecasts(judgement)):
        below = (" ".join(map(str, statement.facts)), statement.aside)
        lines += [statement.text, *(f"  {line}" for line in below if line)]
    if judgement.series:
        lines += ["", *table_lines(series_table(judgement))]
    if judgement.notes:
        lines += ["", *(f"Note: {note}" for note in judgement.notes)]
    diagnosis = f" ({judgement.diagnosis})" if judgement.diagnosis else ""
    lines += ["", f"verdict: {verdict or f'{judgement.verdict}{diagnosis}'}"]
    return "\n".join(map(printable, lines))


def table_lines(table: Table) -> list[str]:
    rows = [[printable(str(cell)) for cell in row] for row in table.rows]
    return aligned([[title.upper() for title in table.header], *rows])
