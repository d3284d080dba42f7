"""The summary of a soak's rounds. Its page has no chart, so it is cheap to write after each."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from tensorsoak_judge.report import REPORT, RESULT, Cell, Fact, Page, Statement, Table, table_lines
from tensorsoak_judge.support import JUnitCase, JUnitStatus, format_duration
from tensorsoak_loadgen.soak.report.files import JUNIT_STATUSES
from tensorsoak_loadgen.soak.results import EntryOutcomes, Round, RoundsResult, RunOutcome
from tensorsoak_loadgen.soak.state import folders

_DATE = "%Y-%m-%d %H:%M:%S UTC"


def count_in_words(counts: dict[RunOutcome, int]) -> str:
    if not (total := sum(counts.values())):
        return "no round has ended"
    parts = [f"{count:,} {outcome.in_words}" for outcome, count in counts.items() if count]
    return f"{total:,} round{'s' * (total != 1)}: {', '.join(parts)}"


def why_unfinished(summary: RoundsResult) -> str:
    if summary.stopped_by:
        return f"cut short by {summary.stopped_by} after {_played(summary)}"
    return f"not finished after {_played(summary)}: it is still running, or was cut short by a kill"


def describe_round(finished: Round) -> str:
    where = f" ({finished.folder})" if finished.folder and not finished.outcome.is_good else ""
    return (
        f"{finished.ended_at:{_DATE}} round {finished.number} {finished.outcome.in_words.upper()}:"
        f" {finished.scenario} under {finished.policy}: {finished.reason}{where}"
    )


def summary_text(summary: RoundsResult) -> str:
    last_line = f"{summary.outcome.in_words.upper()}: {summary.reason}"
    return "\n".join(["", *table_lines(_entries_table(summary)), "", last_line])


def summary_cases(summary: RoundsResult) -> Iterator[JUnitCase]:
    """A case for each scenario and policy, so that junit.xml does not grow with the rounds."""
    for entry in summary.scenarios:
        names = f"tensorsoak.{entry.scenario}", entry.policy
        if not (worst := entry.worst):
            yield JUnitCase(*names, "error", "not run", "not run")
            continue
        reason = f"{count_in_words(entry.outcomes)}; round {worst.number}: {worst.reason}"
        surprises = [describe_round(one) for one in summary.surprises if one.key == entry.key]
        text = "\n".join([reason, *surprises])
        yield JUnitCase(*names, JUNIT_STATUSES[worst.outcome], reason, text, entry.seconds)
    text = "it ran to its end" if summary.finished else why_unfinished(summary)
    status: JUnitStatus = "passed" if summary.finished else "error"
    yield JUnitCase("tensorsoak.rounds", "finished", status, text, text)


def summary_page(summary: RoundsResult, command: Sequence[str], out: Path) -> Page:
    unfinished = None if summary.finished else f"the soak is {why_unfinished(summary)}"
    said = filter(None, [count_in_words(summary.outcomes), unfinished, summary.unfinished_round])
    started_at = datetime.fromisoformat(summary.started_at)
    about = [Fact("Started", f"{started_at:{_DATE}}"), Fact("Played", _played(summary))]
    sections = [_entries_table(summary)]
    if summary.surprises:
        total = sum(count for outcome, count in summary.outcomes.items() if not outcome.is_good)
        sections.append(_rounds_table("Surprises", summary.surprises, total, out))
    if summary.latest:
        about.append(Fact("Last round ended", f"{summary.latest[-1].ended_at:{_DATE}}"))
        sections.append(_rounds_table("Latest rounds", summary.latest, summary.rounds, out))
    return Page(
        f"rounds of {', '.join(dict.fromkeys(one.scenario for one in summary.scenarios))}",
        summary.outcome,
        [Statement(f"{text[0].upper()}{text[1:]}.") for text in said],
        sections,
        command,
        remark="Every round went as expected." if summary.outcome is RunOutcome.PASSED else "",
        about=about,
    )


def _played(summary: RoundsResult) -> str:
    played, limit = format_duration(round(summary.played_seconds)), summary.repeat_for_seconds
    return f"{played} of {format_duration(limit)}" if limit and not summary.finished else played


def _entries_table(summary: RoundsResult) -> Table:
    def row(entry: EntryOutcomes) -> list[object]:
        worst = entry.worst and entry.worst.outcome
        cell = Cell(worst.in_words, tone=worst) if worst else "not run"
        return [entry.scenario, entry.policy, cell, *(f"{n:,}" for n in entry.outcomes.values())]

    header = ["Scenario", "Policy", "Worst", *(one.in_words.capitalize() for one in RunOutcome)]
    return Table("Scenarios", header, list(map(row, summary.scenarios)))


def _rounds_table(title: str, rounds: Sequence[Round], total: int, out: Path) -> Table:
    def row(one: Round) -> list[object]:
        name = REPORT if (out / str(one.folder) / REPORT).exists() else RESULT
        number = Cell(f"{one.number:,}", link=f"{one.folder}/{name}")
        outcome = Cell(one.outcome.in_words, tone=one.outcome)
        return [number, outcome, one.scenario, one.policy, f"{one.ended_at:{_DATE}}", one.reason]

    header = ["Round", "Outcome", "Scenario", "Policy", "Ended", "Why"]
    note = f"{len(rounds)} of {total:,} are shown. {folders.JOURNAL} has all."
    return Table(title, header, list(map(row, reversed(rounds))), note * (len(rounds) < total))
