"""The output of a soak of one scenario. Several policies get a folder each, and are compared."""

import time
from pathlib import Path

from tensorsoak_judge.report import REPORT, RESULT
from tensorsoak_loadgen.soak.context import SoakContext
from tensorsoak_loadgen.soak.evidence import ScoredRun
from tensorsoak_loadgen.soak.report.comparison import comparison_page, comparison_text
from tensorsoak_loadgen.soak.report.files import run_case, run_result, write_files, write_run
from tensorsoak_loadgen.soak.report.run import describe_run, describe_stored_run
from tensorsoak_loadgen.soak.results import (
    PoliciesResult,
    RunOutcome,
    RunResult,
    SoakResult,
    stored_runs,
)
from tensorsoak_loadgen.soak.schedule import ScheduleEntry


class ScenarioOutput:
    """Knows which policies are finished, and stores and shows each new run."""

    was_finished = False
    """Whether an earlier runner finished the soak, so that nothing is left to run or write."""
    played_seconds = 0.0
    """A comparison has no --repeat-for to use up."""

    def __init__(self, context: SoakContext) -> None:
        self._context, self._out = context, context.config.out
        self._entries = context.schedule.entries
        self._compares = len(self._entries) > 1
        self._to_run = list(self._entries)
        self._results = [run_result(ScoredRun.not_run(entry)) for entry in self._entries]
        self._texts = [describe_run(ScoredRun.not_run(entry)) for entry in self._entries]
        if self._out and context.is_resumed:
            self._load(self._out)

    @property
    def has_sampled(self) -> bool:
        return any(result.seconds for result in self._results)

    def next_entry(self) -> ScheduleEntry | None:
        return next(iter(self._to_run), None)

    def add(self, run: ScoredRun) -> None:
        folder, result = run.entry.folder, run_result(run)
        try:  # The verdict is shown first, so that a full disk does not lose it.
            self._record(run.entry, result, describe_run(run), time.time())
        finally:
            if folder:
                write_run(folder, run, result)
        if folder and run.evidence:
            self._context.log(f"the report is {folder / REPORT}")
        if not run.interrupted:
            self._to_run.remove(run.entry)
        self.save_summary()

    def save_summary(self, stopped_by: str | None = None) -> None:
        if self._out and self._compares:
            result = self._comparison()
            cases = list(map(run_case, self._results, self._texts))
            page = comparison_page(self._context.config, result, self._out)
            write_files(self._out, result, result.scenario, cases, page)

    def finish(self, stopped_by: str | None) -> SoakResult:
        if not self._compares:
            return self._results[0]
        if self._out:
            self._context.log(f"the report that compares them is {self._out / REPORT}")
        self._context.show(comparison_text(self._results, self._entries[0].scenario))
        return self._comparison()

    def _load(self, out: Path) -> None:
        listed = {run.policy: run for run in stored_runs(out) if run.is_finished}
        for entry in self._entries:
            path = out / entry.path / RESULT
            result = RunResult.read(path) or listed.get(entry.policy)
            if result and result.is_finished:
                written = (path if path.exists() else out / RESULT).stat().st_mtime
                self._record(entry, result, describe_stored_run(entry, result), written)
                self._to_run.remove(entry)
        self.was_finished = len(listed) == len(self._entries) and not self._to_run

    def _record(self, entry: ScheduleEntry, result: RunResult, text: str, ended: float) -> None:
        self._results[entry.index], self._texts[entry.index] = result, text
        if result.is_finished:
            self._context.metrics.count(entry.key, result.outcome, ended)
        if not self._compares:
            self._context.show(text)
        elif not entry.skip_reason:  # The comparison gives the reason.
            self._context.show(text + "\n")

    def _comparison(self) -> PoliciesResult:
        loaded = self._entries[0].loaded
        outcome = RunOutcome.worst(result.outcome for result in self._results)
        return PoliciesResult(
            outcome=outcome,
            passed=outcome.is_good,
            scenario=loaded.name,
            description=loaded.scenario.description,
            runs=self._results,
        )
