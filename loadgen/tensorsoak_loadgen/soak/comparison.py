"""The output of a soak of one scenario. Several policies get a folder each, and are compared."""

from datetime import UTC, datetime
from pathlib import Path

from tensorsoak_judge.report import REPORT, RESULT
from tensorsoak_loadgen.soak.context import SoakContext
from tensorsoak_loadgen.soak.evidence import ScoredRun
from tensorsoak_loadgen.soak.output import SoakOutput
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


class ComparisonOutput(SoakOutput):
    def __init__(self, context: SoakContext) -> None:
        super().__init__(context)
        self._entries = self.schedule.entries
        self._compares = len(self._entries) > 1
        self._to_run = list(self._entries)
        self._results = [run_result(ScoredRun.not_run(entry)) for entry in self._entries]
        self._texts = [describe_run(ScoredRun.not_run(entry)) for entry in self._entries]
        if self._out and context.is_resumed:
            self._load(self._out)

    def next_entry(self) -> ScheduleEntry | None:
        return next(iter(self._to_run), None)

    @property
    def folder(self) -> Path | None:
        return self._folder_of(self._out, self._to_run[0]) if self._out and self._to_run else None

    def add(self, run: ScoredRun) -> None:
        folder, result = self.folder, run_result(run)
        try:  # The verdict is shown first, so that a full disk does not lose it.
            self._record(run.entry, result, describe_run(run), datetime.now(UTC))
        finally:
            if folder:
                write_run(folder, run, result)
        if folder and run.evidence:
            self._context.log(f"the report is {folder / REPORT}")
        if not run.interrupted:
            self._to_run.remove(run.entry)
        self.save_summary()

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
            path = self._folder_of(out, entry) / RESULT
            result = RunResult.read(path) or listed.get(entry.policy)
            if result and result.is_finished:
                written = (path if path.exists() else out / RESULT).stat().st_mtime
                text = describe_stored_run(entry, result)
                self._record(entry, result, text, datetime.fromtimestamp(written, UTC))
                self._to_run.remove(entry)
        self.was_finished = len(listed) == len(self._entries) and not self._to_run

    def _record(self, entry: ScheduleEntry, result: RunResult, text: str, end: datetime) -> None:
        self._results[entry.index], self._texts[entry.index] = result, text
        if result.is_finished:
            self.stats.add(self._next_round(entry, result, end))
        if not self._compares:
            self._context.show(text)
        elif not entry.skip_reason:  # The comparison's table gives the reason.
            self._context.show(text + "\n")

    def _folder_of(self, out: Path, entry: ScheduleEntry) -> Path:
        return out / entry.policy if self._compares else out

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

    def save_summary(self, stopped_by: str | None = None) -> None:
        if self._out and self._compares:
            result = self._comparison()
            cases = list(map(run_case, self._results, self._texts))
            page = comparison_page(self._context.config, result, self._out)
            write_files(self._out, result, result.scenario, cases, page)
