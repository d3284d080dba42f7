"""Tables for the terminal and the page alike, and the one that lists a judgement's series."""

from collections.abc import Sequence
from dataclasses import dataclass

from tensorsoak_judge.report.clock import Clock
from tensorsoak_judge.report.problems import by_urgency
from tensorsoak_judge.report.statements import has_several_targets, shows_target
from tensorsoak_judge.verdict import wording
from tensorsoak_judge.verdict.findings import FAILURES, Judgement, SeriesFinding, Verdict

_WOULD_SHOW = "“Would show” is the smallest steady leak that this much data could have shown."
_TO_LIMIT = "“To limit” counts from the series' last sample."


@dataclass(frozen=True)
class Cell:
    """Text that the page colours as a verdict or an outcome, or makes a link."""

    text: str
    tone: str = ""
    link: str = ""

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Table:
    """Whatever is not a Cell is shown as plain text."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""


def series_table(judgement: Judgement, folds: bool = False) -> Table:
    """The most urgent first, without the columns that would be empty.

    `folds` leaves out the clean series, and the sites that leak, which the statements name.
    """
    clock, several = Clock.of(judgement), has_several_targets(judgement)
    failures = {s.target: s.kind for s in reversed(judgement.symptoms) if s.kind in FAILURES}

    def row(found: SeriesFinding) -> dict[str, object]:
        series, onset, left = found.series, found.onset, found.seconds_to_limit
        failure = failures.get(series.target) if several and series.target else None
        return {
            "Series": series.name,
            "Target": series.target * (several and not shows_target(series.name, series.target)),
            "Verdict": Cell(found.verdict, tone=found.verdict),
            "Failure": Cell(failure, tone="failed") if failure else "",
            "Onset": "" if onset is None else clock.date(onset) or clock.moment(onset),
            "Rate": wording.rate(found.rate_per_second, series),
            "To limit": "" if left is None else clock.length(left),
            "Would show": wording.rate(found.detectable_rate_per_second, series),
            "Why": found.reason,
        }

    rows = [row(found) for found in by_urgency(judgement) if not (folds and _is_folded(found))]
    header = [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]
    notes = {"To limit": _TO_LIMIT, "Would show": _WOULD_SHOW}
    note = " ".join(text for name, text in notes.items() if name in header)
    return Table("Series", header, [[row[name] for name in header] for row in rows], note)


def _is_folded(found: SeriesFinding) -> bool:
    is_site = found.series.site is not None
    return found.verdict is Verdict.CLEAN or (is_site and found.verdict is Verdict.LEAK)
