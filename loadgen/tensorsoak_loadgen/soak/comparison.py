"""A soak of one scenario: once under each of its policies."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from tensorsoak_judge.report import REPORT, RESULT
from tensorsoak_judge.support import BadInputError, FetchError, printable
from tensorsoak_loadgen.scenario.model import Policy
from tensorsoak_loadgen.soak.attempt import Rehearsal
from tensorsoak_loadgen.soak.context import Ending, Sitting
from tensorsoak_loadgen.soak.evidence import Plan, Run, not_run, overall
from tensorsoak_loadgen.soak.metrics import RunnerMetrics, longest_round
from tensorsoak_loadgen.soak.report import files as results
from tensorsoak_loadgen.soak.report import text as tables
from tensorsoak_loadgen.soak.retry import PATIENCE_SECONDS, play
from tensorsoak_loadgen.soak.state import folders
from tensorsoak_loadgen.soak.state import results as stored
from tensorsoak_loadgen.soak.state.checkpoint import CHECKPOINT
from tensorsoak_loadgen.soak.stats import Round, Tally
from tensorsoak_loadgen.target.client import Json


class Comparison:
    def __init__(self, sitting: Sitting) -> None:
        self._sitting, self._out = sitting, sitting.soak.out
        (self._plan,) = sitting.soak.plans
        self._policies = self._plan.policies_on(sitting.manifest.usual)
        self._name = printable(self._plan.name)
        self._tally = Tally((self._name, policy) for policy in self._policies)
        self._runs: dict[Policy, Run] = {}
        for policy in self._policies if sitting.is_resumed else ():
            if (folder := self._folder(policy)) and (
                run := stored.finished_run(stored.result_in(folder))
            ):
                self._count(run, (folder / RESULT).stat().st_mtime)
        self.metrics = RunnerMetrics(self._tally)
        self._expect(longest_round(self._plan))

    @property
    def folders(self) -> list[Path]:
        return list(filter(None, map(self._folder, self._policies)))

    def run(self) -> Ending:
        sitting, plan = self._sitting, self._plan
        for policy in self._policies:
            if run := self._runs.get(policy):
                sitting.show(_describe(plan, run, len(self._policies)))
                continue
            run = self._run_under(policy)
            self._write_comparison()  # after each, so that a kill leaves a list of the folders
            if sitting.interruption.requested or (run.evidence and run.evidence.another_client):
                break
        if self._out and len(self._policies) > 1:
            if not stored.finished_runs_in(self._out):  # a kill came before the last writing
                self._write_comparison()
            sitting.note(f"the report that compares them is {self._out / REPORT}")
        runs = self._all_runs()
        return _ending(runs, results.soak_as_json(plan, runs))

    def _run_under(self, policy: Policy) -> Run:
        sitting, plan, folder = self._sitting, self._plan, self._folder(policy)
        run = None
        try:
            run = self._play(policy, folder)
            self._count(run, datetime.now(UTC).timestamp())
            try:  # first, so that a full disk does not lose the verdict
                sitting.show(_describe(plan, run, len(self._policies)))
            finally:
                self._write(run, folder)
        finally:
            sitting.hand_back(run, folder)
            sitting.host.close()
        return run

    def _play(self, policy: Policy, folder: Path | None) -> Run:
        sitting, interruption = self._sitting, self._sitting.interruption
        rehearsal = Rehearsal(self._plan, policy, folder, interruption, sitting.note, self._expect)
        self._expect(longest_round(self._plan))
        try:
            return play(rehearsal, sitting.host, PATIENCE_SECONDS if sitting.is_resumed else 0)
        except (KeyboardInterrupt, FetchError) as error:
            if not self._runs and isinstance(error, FetchError):
                raise BadInputError(f"the target cannot be set up: {error}") from None
            return not_run(policy, error)

    def _write(self, run: Run, folder: Path | None) -> None:
        if not folder:
            return
        try:
            results.write_run(folder, self._plan, run)
        finally:
            if run.is_finished and (folder / RESULT).exists():
                folders.remove(folder, [CHECKPOINT])
        if run.evidence:
            self._sitting.note(f"the report is {folder / REPORT}")

    def _write_comparison(self) -> None:
        if self._out and len(self._policies) > 1:
            results.write_comparison(self._out, self._plan, self._all_runs())

    def _all_runs(self) -> list[Run]:
        return [self._runs.get(policy) or not_run(policy) for policy in self._policies]

    def _count(self, run: Run, end: float) -> None:
        self._runs[run.policy] = run
        if run.is_finished:
            number, ended_at = len(self._runs), datetime.fromtimestamp(end, UTC)
            self._tally.add(Round.of(run, self._name, number, number - 1, ended_at))

    def _expect(self, seconds_left: float) -> None:
        to_run = [policy for policy in self._policies if policy not in self._runs]
        in_all = seconds_left + len(to_run[1:]) * self._plan.scenario.duration
        self.metrics.expect(seconds_left, in_all, self._folder(to_run[0]) if to_run else None)

    def _folder(self, policy: Policy) -> Path | None:
        return self._out / policy if self._out and len(self._policies) > 1 else self._out


def stored_ending(out: Path, plan: Plan, runs: Sequence[Run]) -> Ending:
    """Of a finished soak that left no manifest."""
    ending = _ending(runs, stored.result_in(out) or {})
    text = "\n".join([*(_describe(plan, run, len(runs)) for run in runs), ending.text])
    return replace(ending, text=text.rstrip())


def _ending(runs: Sequence[Run], result: Json) -> Ending:
    return Ending(overall(runs), result, tables.compare(runs) if len(runs) > 1 else "")


def _describe(plan: Plan, run: Run, policies: int) -> str:
    return tables.describe_run(plan, run) + "\n" * (policies > 1)
