"""What a round and the summary leave on the disk, and for how long."""

from collections.abc import Iterator
from pathlib import Path

from tensorsoak_judge.report import REPORT, write_page
from tensorsoak_judge.support import BadInputError
from tensorsoak_loadgen.soak.evidence import Outcome, Plan, Run
from tensorsoak_loadgen.soak.report import files as results
from tensorsoak_loadgen.soak.report.junit import write_junit
from tensorsoak_loadgen.soak.report.pages import run_page
from tensorsoak_loadgen.soak.report.summary import Summary
from tensorsoak_loadgen.soak.report.summary_page import summary_page
from tensorsoak_loadgen.soak.schedule import Schedule
from tensorsoak_loadgen.soak.state import folders
from tensorsoak_loadgen.soak.state.checkpoint import CHECKPOINT
from tensorsoak_loadgen.soak.state.journal import (
    append_to_journal,
    cut_journal,
    read_journal,
    round_as_json,
    round_in,
)
from tensorsoak_loadgen.soak.state.results import result_in
from tensorsoak_loadgen.soak.stats import Round

ROUNDS_WITH_SAMPLES = 100
"""A round that passed loses its samples once this many have followed it."""
REPORTS_OF_A_KIND = 50
"""A report takes 5 MB, so a surprise that keeps coming must not get one each time."""
LONG_ROUND_SECONDS = 3600
"""Such rounds are too few for their reports to fill a disk."""


def finished_rounds(out: Path, schedule: Schedule) -> Iterator[Round]:
    """In order. Those that the journal lacks are added to it."""
    last = None
    for ended in read_journal(out):
        if not schedule.comes_next(last, ended):
            break
        yield (last := ended)
    listed, unlisted = last.number if last else 0, list(_rounds_after(out, schedule, last))
    if (found := listed + len(unlisted)) < _known_to_have_finished(out):
        # Playing it again would replace its outcome, and that of every round after it.
        raise BadInputError(
            f"--resume: round {found + 1} was finished, but neither {out / folders.JOURNAL} nor"
            " the round's result.json holds it now: restore one of them, or choose another folder"
        )
    cut_journal(out, listed)
    for ended in unlisted:
        _close_round(out, schedule, ended)
        yield ended


def _rounds_after(out: Path, schedule: Schedule, last: Round | None) -> Iterator[Round]:
    while turn := schedule.after(last):
        folder = out / turn.folder(last.number + 1 if last else 1)
        if not ((ended := round_in(result_in(folder))) and schedule.comes_next(last, ended)):
            return
        yield (last := ended)


def _known_to_have_finished(out: Path) -> int:
    """How many rounds: those that the summary counts, and all before the last that was begun."""
    counted = (result_in(out) or {}).get("rounds")
    begun = (folder for folder in folders.rounds_in(out) if folders.holds_a_try(folder))
    last_begun = max((int(folder.name.partition("-")[0]) for folder in begun), default=0)
    return max(counted if isinstance(counted, int) else 0, last_begun - 1)


def keeps_a_report(ended: Round, repeats: bool, earlier_of_its_kind: int) -> bool:
    if not repeats or ended.seconds >= LONG_ROUND_SECONDS:
        return True
    return not ended.outcome.is_good and earlier_of_its_kind < REPORTS_OF_A_KIND


def write_round(out: Path, schedule: Schedule, ended: Round, run: Run, with_report: bool) -> None:
    plan = schedule.turns[ended.turn].plan
    folder, more = out / str(ended.folder), {"round": round_as_json(ended)}
    if with_report or not ended.outcome.is_good:
        results.write_run(folder, plan, run, more, with_report)
    else:
        results.write_result(folder, results.run_as_json(plan, run) | more, indent=None)
    _close_round(out, schedule, ended)


def write_unfinished(folder: Path, plan: Plan, run: Run) -> None:
    """No result.json, since that would make it a finished round."""
    write_page(folder / REPORT, run_page(plan, run))


def write_summary(out: Path, summary: Summary) -> None:
    try:
        write_junit(out / folders.JUNIT, "rounds", list(summary.cases()))
        write_page(out / REPORT, summary_page(summary, out))
    finally:
        results.write_result(out, summary.as_json())


def _close_round(out: Path, schedule: Schedule, ended: Round) -> None:
    """All of it may be done twice, since a kill may come before the journal has the round."""
    folders.remove(out / str(ended.folder), [CHECKPOINT])
    for old in {out / turn.folder(ended.number - ROUNDS_WITH_SAMPLES) for turn in schedule.turns}:
        passed = (result_in(old) or {}).get("outcome") == Outcome.PASSED
        if passed and not (old / REPORT).exists():
            folders.remove(old, folders.SAMPLE_FILES)
    append_to_journal(out, ended)
