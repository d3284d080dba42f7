"""The output of a soak of rounds: a folder for each round, a journal, and a summary."""

import time
from datetime import UTC, datetime
from pathlib import Path

from tensorsoak_judge.report import REPORT, RESULT, write_page
from tensorsoak_judge.support import printable
from tensorsoak_loadgen.soak.context import SoakContext
from tensorsoak_loadgen.soak.evidence import ScoredRun
from tensorsoak_loadgen.soak.report.files import run_result, write_files, write_run
from tensorsoak_loadgen.soak.report.run import run_page
from tensorsoak_loadgen.soak.report.summary import (
    count_in_words,
    describe_round,
    summary_cases,
    summary_page,
    summary_text,
    why_unfinished,
)
from tensorsoak_loadgen.soak.results import (
    EntryOutcomes,
    Round,
    RoundsResult,
    RunOutcome,
    RunResult,
    SoakResult,
)
from tensorsoak_loadgen.soak.schedule import ScheduleEntry
from tensorsoak_loadgen.soak.state import folders
from tensorsoak_loadgen.soak.state.journal import close_round, finished_rounds

REPORTS_OF_A_KIND = 50
"""A report takes 5 MB, so only this many are kept for one scenario, policy and outcome."""
LONG_ROUND_SECONDS = 3600
"""Rounds this long are too few for their reports to fill a disk."""


class RoundsOutput:
    """Knows which rounds are finished, and stores and shows each new one."""

    was_finished = False
    """Whether an earlier runner finished the soak, so that nothing is left to run or write."""

    def __init__(self, context: SoakContext) -> None:
        self._context, self._out = context, context.config.out
        keys = dict.fromkeys(entry.key for entry in context.schedule.entries)
        self._summary = RoundsResult(
            outcome=RunOutcome.INCONCLUSIVE,
            passed=False,
            started_at=context.manifest.started_at.isoformat(),
            repeat_for_seconds=context.config.repeat_for,
            scenarios=[EntryOutcomes(scenario=name, policy=policy) for name, policy in keys],
        )
        self._round_began = time.monotonic()
        if self._out and context.is_resumed:
            for finished in finished_rounds(self._out, context.schedule):
                self._count(finished)
            if not self.next_entry() and (stored := RoundsResult.read(self._out / RESULT)):
                self._conclude(True, None)
                self.was_finished = stored.to_json() == self._summary.to_json()

    @property
    def played_seconds(self) -> float:
        return self._summary.played_seconds + time.monotonic() - self._round_began

    @property
    def has_sampled(self) -> bool:
        return any(entry.seconds for entry in self._summary.scenarios)

    def next_entry(self) -> ScheduleEntry | None:
        return self._context.schedule.entry(self._summary.rounds + 1, self._summary.played_seconds)

    def add(self, run: ScoredRun) -> None:
        if run.interrupted:
            self._leave_unfinished(run)
            return
        entry, result = run.entry, run_result(run)
        # A resumed round has also used the time of its earlier runners.
        sampled = result.seconds - (run.evidence.gap_seconds if run.evidence else 0)
        played = max(self.played_seconds, self._summary.played_seconds + sampled)
        result.round = finished = Round(
            number=entry.number,
            entry_index=entry.index,
            scenario=entry.key[0],
            policy=entry.policy,
            outcome=result.outcome,
            reason=printable(result.reason),
            ended_at=datetime.now(UTC),
            seconds=result.seconds,
            played_seconds=round(played, 3),
            folder=entry.path if self._out else None,
        )
        self._round_began = time.monotonic()
        try:
            if self._out:
                self._write_round(self._out / entry.path, run, result)
                close_round(self._out, self._context.schedule, finished)
            self._count(finished)
            self.save_summary()
        finally:
            self._context.show(describe_round(finished))

    def save_summary(self, stopped_by: str | None = None) -> None:
        self._conclude(False, stopped_by)
        self._write()

    def finish(self, stopped_by: str | None) -> SoakResult:
        self._conclude(not self.next_entry(), stopped_by)
        if not self.was_finished:
            self._write()
        if self._out:
            self._context.log(f"the report is {self._out / REPORT}")
        self._context.show(summary_text(self._summary))
        return self._summary

    def _count(self, finished: Round) -> None:
        self._summary.add(finished)
        self._context.metrics.count(finished.key, finished.outcome, finished.ended_at.timestamp())

    def _write_round(self, folder: Path, run: ScoredRun, result: RunResult) -> None:
        if run.failed_to_start and folders.holds_attempt(folder):
            folders.set_attempt_aside(folder)
        if self._context.config.repeat_for is None or result.seconds >= LONG_ROUND_SECONDS:
            write_run(folder, run, result)
        elif result.passed:
            result.write(folder / RESULT, indent=None)
        else:
            earlier = self._summary.of(run.entry.key).outcomes[run.outcome]
            write_run(folder, run, result, with_report=earlier < REPORTS_OF_A_KIND)

    def _leave_unfinished(self, run: ScoredRun) -> None:
        """Writes no result.json, since that would make it a finished round."""
        if not run.evidence:
            return
        self._summary.unfinished_round = text = printable(
            f"round {run.entry.number}, {run.entry.title}, was cut short and does not count;"
            f" so far it was {run.outcome.in_words}: {run.reason}"
        )
        self._context.show(text)
        if folder := run.entry.folder:
            write_page(folder / REPORT, run_page(run))

    def _conclude(self, is_finished: bool, stopped_by: str | None) -> None:
        summary = self._summary
        outcomes = [outcome for outcome, count in summary.outcomes.items() if count]
        summary.finished, summary.reason = is_finished, count_in_words(summary.outcomes)
        if not is_finished:
            summary.stopped_by = stopped_by and printable(stopped_by)
            summary.reason += f"; {why_unfinished(summary)}"
            outcomes.append(RunOutcome.INCONCLUSIVE)
        summary.outcome = RunOutcome.worst(outcomes)
        summary.passed = summary.outcome.is_good

    def _write(self) -> None:
        if out := self._out:
            page = summary_page(self._summary, self._context.config.command(), out)
            write_files(out, self._summary, "rounds", list(summary_cases(self._summary)), page)
