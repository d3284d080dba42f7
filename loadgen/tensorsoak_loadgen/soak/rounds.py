"""A soak of rounds: its scenarios and policies in turn, on one service."""

import gc
import signal
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from tensorsoak_judge.report import REPORT
from tensorsoak_judge.support import (
    BadInputError,
    FetchError,
    JudgeError,
    format_duration,
    printable,
)
from tensorsoak_loadgen.soak.attempt import Rehearsal
from tensorsoak_loadgen.soak.context import Ending, Sitting
from tensorsoak_loadgen.soak.evidence import Run, not_run
from tensorsoak_loadgen.soak.metrics import RunnerMetrics, longest_round
from tensorsoak_loadgen.soak.report import round_files as files
from tensorsoak_loadgen.soak.report import text as tables
from tensorsoak_loadgen.soak.report.summary import Summary, describe_round
from tensorsoak_loadgen.soak.retry import PATIENCE_SECONDS, play
from tensorsoak_loadgen.soak.schedule import Schedule, Turn
from tensorsoak_loadgen.soak.state import folders
from tensorsoak_loadgen.soak.state import results as stored
from tensorsoak_loadgen.soak.stats import Round, Tally
from tensorsoak_loadgen.target.preparation import check_the_jumps, start_afresh, try_the_faults

FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 4, 60
LEAST_PATIENCE_SECONDS = 10


class Rounds:
    def __init__(self, sitting: Sitting) -> None:
        self._sitting, self._out = sitting, sitting.soak.out
        self._schedule = Schedule(sitting.soak, sitting.manifest.usual)
        self._tally = Tally(turn.pairing for turn in self._schedule.turns)
        if self._out and sitting.is_resumed:
            for ended in files.finished_rounds(self._out, self._schedule):
                self._tally.add(ended)
        self._round_began = time.monotonic()
        self._pause = 0
        self._last_run: Run | None = None
        self._unfinished: str | None = None
        self.folders: list[Path] = []
        self.metrics = RunnerMetrics(self._tally)
        turn = self._schedule.after(self._last)
        self._expect(longest_round(turn.plan) if turn else 0)

    def run(self) -> Ending:
        sitting, summary = self._sitting, self._summary()
        if not (summary.is_finished and self._is_on_disk(summary)):
            try:
                self._write(replace(summary, is_finished=False))
                with suppress(KeyboardInterrupt):
                    self._play_all()
            except JudgeError as error:
                with suppress(JudgeError):
                    self._write(self._summary(f"an error ({error})"))
                raise
            finally:
                sitting.hand_back(self._last_run, self._folder_under_way())
            by = sitting.interruption.by
            self._write(summary := self._summary(signal.Signals(by).name if by else None))
        if self._out:
            sitting.note(f"the report is {self._out / REPORT}")
        return Ending(summary.outcome, summary.as_json(), summary.as_text())

    @property
    def _last(self) -> Round | None:
        return self._tally.latest[-1] if self._tally.latest else None

    @property
    def _played(self) -> float:
        before = self._last.played_seconds if self._last else 0
        return before + time.monotonic() - self._round_began

    def _play_all(self) -> None:
        under_way = self._folder_under_way()
        if not (self._last or (under_way and under_way.exists())):
            self._check_every_turn()
        while not self._schedule.is_over(self._last):
            turn = self._schedule.after(self._last)
            assert turn
            self._expect(self._pause + longest_round(turn.plan))
            if self._pause:
                self._sitting.note(f"the next round begins in {format_duration(self._pause)}")
            with self._sitting.interruption.allowed():
                time.sleep(self._pause)
            run = self._last_run = self._play(turn, self._folder_under_way())
            if run.evidence and run.evidence.interrupted:
                self._leave_unfinished(turn, run)
                return
            self._finish(turn, run)
            gc.collect()  # A round leaves clients and templates in cycles, which pile up otherwise.
            # A target that cannot be set up, or that somebody else uses, must not be hammered.
            is_troubled = run.evidence.another_client if run.evidence else turn.applies
            longer = min(2 * self._pause or FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS)
            self._pause = longer if is_troubled else 0

    def _check_every_turn(self) -> None:
        """What the service would refuse in a later round is refused now."""
        host = self._sitting.host
        for turn in self._schedule.turns:
            if turn.plan.program or not turn.applies:
                continue
            scenario = turn.plan.scenario
            try:
                with self._sitting.interruption.allowed():
                    try_the_faults(scenario, target := host.target(self._sitting.note))
                    status = start_afresh(scenario, turn.policy, target, host.usual)
                check_the_jumps(scenario, status)
            except BadInputError as error:
                raise BadInputError(f"{turn.plan.name} under {turn.policy}: {error}") from None
            except FetchError:
                return  # The first round waits for the target, and makes its own checks.

    def _play(self, turn: Turn, folder: Path | None) -> Run:
        sitting = self._sitting
        if folder:
            folders.create(folder)
        rehearsal = Rehearsal(
            turn.plan, turn.policy, folder, sitting.interruption, sitting.note, self._expect
        )
        left = (sitting.soak.repeat_for or PATIENCE_SECONDS + self._played) - self._played
        patience = min(PATIENCE_SECONDS, max(LEAST_PATIENCE_SECONDS, left))
        try:
            return play(rehearsal, sitting.host, patience)
        except JudgeError as error:
            # Until one round has run, the command itself is the likely cause.
            has_run = any(self._tally.seconds.values())
            if isinstance(error, BadInputError) and not has_run:
                raise
            if folder and folders.holds_a_try(folder):
                folders.set_try_aside(folder)
            return not_run(turn.policy, error)

    def _finish(self, turn: Turn, run: Run) -> None:
        number = self._tally.rounds + 1
        # A round that was resumed has also used the time of its earlier runners.
        watched = run.seconds - (run.evidence.unwatched_seconds if run.evidence else 0)
        played = max(self._played, (self._last.played_seconds if self._last else 0) + watched)
        self._round_began = time.monotonic()
        ended = replace(
            Round.of(run, turn.pairing[0], number, turn.place, datetime.now(UTC)),
            played_seconds=round(played, 3),
            folder=turn.folder(number) if self._out else None,
        )
        try:
            if self._out:
                repeats = self._sitting.soak.repeat_for is not None
                earlier = self._tally.counts[ended.pairing][ended.outcome]
                with_report = files.keeps_a_report(ended, repeats, earlier)
                files.write_round(self._out, self._schedule, ended, run, with_report)
            self._tally.add(ended)
            # It is called finished only once the target has been handed back.
            self._write(replace(self._summary(), is_finished=False))
        finally:
            self._sitting.show(describe_round(ended))

    def _leave_unfinished(self, turn: Turn, run: Run) -> None:
        self._unfinished = printable(
            f"round {self._tally.rounds + 1}, {tables.run_title(turn.plan, run)}, was cut short and"
            f" does not count; so far it was {run.outcome.in_words}: {run.reason}"
        )
        self._sitting.show(self._unfinished)
        if folder := self._folder_under_way():
            files.write_unfinished(folder, turn.plan, run)

    def _folder_under_way(self) -> Path | None:
        turn = self._schedule.after(self._last)
        return self._out / turn.folder(self._tally.rounds + 1) if self._out and turn else None

    def _expect(self, seconds_left: float) -> None:
        in_all = self._schedule.seconds_left(self._tally.rounds + 1, seconds_left, self._played)
        self.metrics.expect(seconds_left, in_all, self._folder_under_way())

    def _summary(self, stopped_by: str | None = None) -> Summary:
        is_over = self._schedule.is_over(self._last)
        return Summary(
            self._sitting.soak,
            self._tally,
            self._sitting.manifest.started_at,
            is_over,
            None if is_over or not stopped_by else printable(stopped_by),
            self._unfinished,
        )

    def _is_on_disk(self, summary: Summary) -> bool:
        return bool(self._out and stored.result_in(self._out) == summary.as_json())

    def _write(self, summary: Summary) -> None:
        if self._out:
            files.write_summary(self._out, summary)
