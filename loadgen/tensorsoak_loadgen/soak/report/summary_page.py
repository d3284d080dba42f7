"""The report on a soak's rounds. It has no chart, so it is small enough to write after each."""

from collections.abc import Iterable
from pathlib import Path

from tensorsoak_judge.report import REPORT, RESULT, Cell, Fact, Page, Section, Statement, Table
from tensorsoak_loadgen.soak.evidence import Outcome
from tensorsoak_loadgen.soak.report.summary import Summary
from tensorsoak_loadgen.soak.state.folders import JOURNAL
from tensorsoak_loadgen.soak.stats import Pairing, Round

_DATE = "%Y-%m-%d %H:%M:%S UTC"


def summary_page(summary: Summary, out: Path) -> Page:
    tally = summary.tally
    statements = [Statement(_sentence(summary.count))]
    if summary.cut_short:
        statements.append(Statement(f"The soak is {summary.cut_short}."))
    if summary.unfinished_round:
        statements.append(Statement(_sentence(summary.unfinished_round)))
    about = [Fact("Started", summary.started_at.strftime(_DATE)), Fact("Played", summary.played)]
    if tally.latest:
        about.append(Fact("Last round ended", tally.latest[-1].ended_at.strftime(_DATE)))

    header = ["Scenario", "Policy", "Worst", "Passed", "Failed", "Inconclusive"]
    sections: list[Section] = [
        Table("Scenarios", header, [_pairing_row(summary, each) for each in tally.counts])
    ]
    if surprises := tally.surprises:
        total = tally.totals[Outcome.FAILED] + tally.totals[Outcome.INCONCLUSIVE]
        sections.append(_rounds_table("Surprises", surprises, total, out))
    if tally.latest:
        sections.append(_rounds_table("Latest rounds", tally.latest, tally.rounds, out))
    return Page(
        f"rounds of {', '.join(dict.fromkeys(scenario for scenario, _ in tally.counts))}",
        summary.outcome,
        statements,
        sections,
        summary.soak.command,
        remark="Every round went as expected." if summary.outcome is Outcome.PASSED else "",
        about=about,
    )


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _pairing_row(summary: Summary, pairing: Pairing) -> list[object]:
    counts, deciding = summary.tally.counts[pairing], summary.deciding_round(pairing)
    shown = (Outcome.PASSED, Outcome.FAILED, Outcome.INCONCLUSIVE)
    worst = Cell(deciding.outcome.in_words, tone=deciding.outcome) if deciding else "not run"
    return [*pairing, worst, *(f"{counts[outcome]:,}" for outcome in shown)]


def _rounds_table(title: str, rounds: Iterable[Round], total: int, out: Path) -> Table:
    rows = [
        [
            Cell(f"{each.number:,}", link=_link(each, out)),
            Cell(each.outcome.in_words, tone=each.outcome),
            each.scenario,
            each.policy,
            each.ended_at.strftime(_DATE),
            each.reason,
        ]
        for each in rounds
    ]
    note = f"{len(rows)} of {total:,} are shown. {JOURNAL} has all." if len(rows) < total else ""
    return Table(
        title, ["Round", "Outcome", "Scenario", "Policy", "Ended", "Why"], rows[::-1], note
    )


def _link(ended: Round, out: Path) -> str:
    report = f"{ended.folder}/{REPORT}"
    return report if (out / report).exists() else f"{ended.folder}/{RESULT}"
