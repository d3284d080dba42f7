"""A judgement as a sentence, and as text for a terminal."""

from collections.abc import Sequence

from tensorsoak_judge.report.advice import next_step
from tensorsoak_judge.report.statements import Statement, comparisons, findings, forecasts
from tensorsoak_judge.report.table import Table, series_table
from tensorsoak_judge.support.printing import aligned, printable
from tensorsoak_judge.verdict.findings import Judgement, Verdict
from tensorsoak_judge.verdict.notes import names_of


def sentence(judgement: Judgement) -> str:
    return printable(str(findings(judgement)[0]))


def as_text(
    judgement: Judgement, opening: Sequence[Statement] = (), verdict: str = "", folds: bool = False
) -> str:
    """`opening` and `verdict` replace the judgement's own, for a caller that knows more.

    With `folds`, one line stands for the clean series.
    """
    lines = []
    stated = opening or findings(judgement)
    for statement in (*stated, *comparisons(judgement), *forecasts(judgement)):
        below = (" ".join(map(str, statement.facts)), statement.aside)
        is_repeated = statement is not stated[0] and statement.text in stated[0].text
        lines += [statement.text] * (not is_repeated)
        lines += [f"    {statement.source}"] * bool(statement.source)
        lines += [f"  {line}" for line in below if line]
    if (table := series_table(judgement, folds)).rows:
        lines += ["", *table_lines(table)]
    if folds and (clean := [f.series for f in judgement.series if f.verdict is Verdict.CLEAN]):
        lines += ["", f"{len(clean)} clean: {names_of(clean, listed=0)} (--all lists them)"]
    if judgement.notes:
        lines += ["", *(f"Note: {note}" for note in judgement.notes)]
    if not opening and (step := next_step(judgement)):
        lines += ["", f"Next: {step}"]
    diagnosis = f" ({judgement.diagnosis})" if judgement.diagnosis else ""
    lines += ["", f"verdict: {verdict or f'{judgement.outcome}{diagnosis}'}"]
    return "\n".join(map(printable, lines))


def table_lines(table: Table) -> list[str]:
    rows = [[printable(str(cell)) for cell in row] for row in table.rows]
    return aligned([[title.upper() for title in table.header], *rows])
