"""The output of a soak of rounds: a folder for each round, a journal, and a summary."""

import time
from datetime import UTC, datetime
from pathlib import Path

from tensorsoak_judge.report import REPORT, RESULT, write_page
from tensorsoak_judge.support import printable
from tensorsoak_loadgen.soak.context import SoakContext
from tensorsoak_loadgen.soak.evidence import ScoredRun
from tensorsoak_loadgen.soak.output import SoakOutput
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


class RoundsOutput(SoakOutput):
    def __init__(self, context: SoakContext) -> None:
        super().__init__(context)
        self._unfinished: str | None = None
        if self._out and context.is_resumed:
            for finished in finished_rounds(self._out, self.schedule):
                self.stats.add(finished)
            if not self.next_entry():
                self.was_finished = RoundsResult.read(self._out / RESULT) == self._summary(True)

    def next_entry(self) -> ScheduleEntry | None:
        last = self.stats.last
        return None if self.schedule.is_out_of_time(last) else self.schedule.after(last)

    @property
    def folder(self) -> Path | None:
        if self._out and (entry := self.schedule.after(self.stats.last)):
            return self._out / folders.round_folder(self.stats.rounds + 1, entry)
        return None

    def save_summary(self, stopped_by: str | None = None) -> None:
        self._write(self._summary(False, stopped_by))

    def add(self, run: ScoredRun) -> None:
        if run.interrupted:
            self._leave_unfinished(run)
            return
        result = run_result(run)
        result.round = finished = self._next_round(run.entry, result, datetime.now(UTC))
        # A resumed round has also used the time of its earlier runners.
        sampled = result.seconds - (run.evidence.gap_seconds if run.evidence else 0)
        played = max(self.played_seconds, self.stats.played_seconds + sampled)
        finished.played_seconds, self._round_began = round(played, 3), time.monotonic()
        try:
            if self._out:
                finished.folder = folders.round_folder(finished.number, run.entry)
                self._write_round(self._out / finished.folder, run, result)
                close_round(self._out, self.schedule, finished)
            self.stats.add(finished)
            self.save_summary()
        finally:
            self._context.show(describe_round(finished))

    def finish(self, stopped_by: str | None) -> SoakResult:
        summary = self._summary(not self.next_entry(), stopped_by)
        if not self.was_finished:
            self._write(summary)
        if self._out:
            self._context.log(f"the report is {self._out / REPORT}")
        self._context.show(summary_text(summary))
        return summary

    def _write_round(self, folder: Path, run: ScoredRun, result: RunResult) -> None:
        if run.failed_to_start and folders.holds_attempt(folder):
            folders.set_attempt_aside(folder)
        if self._context.config.repeat_for is None or result.seconds >= LONG_ROUND_SECONDS:
            write_run(folder, run, result)
        elif result.passed:
            result.write(folder / RESULT, indent=None)
        else:
            earlier = self.stats.counts[run.entry.key][run.outcome]
            write_run(folder, run, result, with_report=earlier < REPORTS_OF_A_KIND)

    def _leave_unfinished(self, run: ScoredRun) -> None:
        """Writes no result.json, since that would make it a finished round."""
        if not run.evidence:
            return
        self._unfinished = printable(
            f"round {self.stats.rounds + 1}, {run.entry.title}, was cut short and does not count;"
            f" so far it was {run.outcome.in_words}: {run.reason}"
        )
        self._context.show(self._unfinished)
        if self.folder:
            write_page(self.folder / REPORT, run_page(run))

    def _summary(self, is_finished: bool, stopped_by: str | None = None) -> RoundsResult:
        stats, repeat_for = self.stats, self._context.config.repeat_for
        outcomes = [outcome for outcome, count in stats.totals.items() if count]
        outcome = RunOutcome.worst(
            outcomes if is_finished else [*outcomes, RunOutcome.INCONCLUSIVE]
        )
        summary = RoundsResult(
            outcome=outcome,
            passed=outcome.is_good,
            reason=count_in_words(stats.totals),
            finished=is_finished,
            stopped_by=printable(stopped_by) if stopped_by and not is_finished else None,
            unfinished_round=self._unfinished,
            started_at=self._context.manifest.started_at.isoformat(),
            repeat_for_seconds=repeat_for,
            played_seconds=stats.played_seconds,
            rounds=stats.rounds,
            outcomes=stats.totals,
            scenarios=[
                EntryOutcomes(scenario=scenario, policy=policy, outcomes=counts)
                for (scenario, policy), counts in stats.counts.items()
            ],
            surprises=stats.surprises,
            latest=list(stats.latest),
        )
        summary.reason += "" if is_finished else f"; {why_unfinished(summary)}"
        return summary

    def _write(self, summary: RoundsResult) -> None:
        if self._out:
            page = summary_page(summary, self._context.config.command(), self._out)
            write_files(
                self._out, summary, "rounds", list(summary_cases(summary, self.stats)), page
            )
