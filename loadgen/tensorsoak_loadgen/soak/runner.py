"""A soak from start to end: take --out, then run each entry of the schedule and record it."""

import gc
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from tensorsoak_judge.support import (
    BadInputError,
    FetchError,
    Interruption,
    JudgeError,
    Note,
    format_duration,
)
from tensorsoak_loadgen.soak.attempt import Attempt, run_with_retry
from tensorsoak_loadgen.soak.config import SoakConfig
from tensorsoak_loadgen.soak.context import SoakContext
from tensorsoak_loadgen.soak.evidence import ScoredRun
from tensorsoak_loadgen.soak.metrics import RunnerMetrics, exported, longest_round
from tensorsoak_loadgen.soak.results import RunOutcome, SoakResult
from tensorsoak_loadgen.soak.rounds_output import RoundsOutput
from tensorsoak_loadgen.soak.scenario_output import ScenarioOutput
from tensorsoak_loadgen.soak.schedule import ScheduleEntry, SoakSchedule
from tensorsoak_loadgen.soak.state import folders
from tensorsoak_loadgen.soak.state.manifest import manifest_to_resume, new_manifest
from tensorsoak_loadgen.soak.state.ownership import claimed, locked
from tensorsoak_loadgen.target.preparation import start_afresh, try_the_faults
from tensorsoak_loadgen.target.services import ServiceManager, settings_at

RETRY_TIMEOUT_SECONDS = 60
FIRST_BACKOFF_SECONDS, LONGEST_BACKOFF_SECONDS = 4, 60


def run_soak(config: SoakConfig, log: Note, show: Callable[[str], None]) -> SoakResult:
    out = config.out
    with ExitStack() as stack:
        if out:
            stack.enter_context(locked(out))
        earlier = manifest_to_resume(config, out) if out and config.resume else None
        manifest = earlier or new_manifest(config, settings_at(config.url))
        interruption = stack.enter_context(Interruption())
        interruption.held = True  # Signals take effect only inside `interruption.allowed()`.
        limits = [one.scenario.service.memory_limit for one in config.scenarios]
        services = ServiceManager(
            config.url, config.token, manifest.sender, manifest.usual, config.serve_command, limits
        )
        stack.callback(services.close)
        schedule = SoakSchedule(config, manifest.usual)
        metrics = RunnerMetrics(schedule)
        context = SoakContext(
            config, manifest, bool(earlier), schedule, metrics, services, interruption, log, show
        )
        runner = SoakRunner(context)
        if config.metrics_address:
            stack.enter_context(exported(metrics, config.metrics_address, log))
        if out and not earlier:
            stack.enter_context(claimed(config, out, manifest))
        result = runner.run()
        with suppress(KeyboardInterrupt), interruption.allowed():
            metrics.wait_for_last_scrape(log)
        return result


class SoakRunner:
    def __init__(self, context: SoakContext) -> None:
        self._context = context
        self._has_rounds = context.config.has_rounds
        self._output = RoundsOutput(context) if self._has_rounds else ScenarioOutput(context)
        self._last_run: ScoredRun | None = None
        if entry := self._output.next_entry():
            self._set_time_left(longest_round(entry))

    def run(self) -> SoakResult:
        output = self._output
        if output.was_finished:
            return output.finish(None)
        try:
            output.save_summary()
            with suppress(KeyboardInterrupt):
                self._run_schedule()
        except JudgeError as error:
            with suppress(JudgeError):
                output.save_summary(f"an error ({error})")
            raise
        finally:
            self._release_target()
        stopped_by = self._context.interruption.by
        return output.finish(signal.Signals(stopped_by).name if stopped_by else None)

    def _run_schedule(self) -> None:
        context, output, backoff = self._context, self._output, 0
        first = context.schedule.entries[0]
        has_begun = output.next_entry() != first or (first.folder and first.folder.exists())
        if self._has_rounds and not has_begun and not context.config.program:
            self._check_every_entry()
        while entry := output.next_entry():
            self._set_time_left(backoff + longest_round(entry))
            if backoff:
                context.log(f"the next round begins in {format_duration(backoff)}")
            with context.interruption.allowed():
                time.sleep(backoff)
            self._last_run = run = self._run(entry)
            output.add(run)
            if run.interrupted or (run.saw_another_client and not self._has_rounds):
                return
            gc.collect()  # A round leaves HTTP clients and templates in reference cycles.
            # Back off from a target that cannot be set up, or that somebody else is using.
            backs_off = self._has_rounds and (run.failed_to_start or run.saw_another_client)
            backoff = min(2 * backoff or FIRST_BACKOFF_SECONDS, LONGEST_BACKOFF_SECONDS) * backs_off

    def _check_every_entry(self) -> None:
        """Refuses now what the service would refuse in a later round."""
        context, services = self._context, self._context.services
        for entry in (one for one in context.schedule.entries if not one.skip_reason):
            try:
                with context.interruption.allowed():
                    target = services.target(context.log)
                    try_the_faults(entry.scenario, target)
                    start_afresh(entry.scenario, entry.policy, target, services.usual)
            except BadInputError as error:
                raise BadInputError(f"{entry.loaded.name} under {entry.policy}: {error}") from None
            except FetchError:
                return  # The first round waits for the target, and makes its own checks.

    def _run(self, entry: ScheduleEntry) -> ScoredRun:
        context, has_sampled = self._context, self._output.has_sampled
        if entry.folder:
            folders.create(entry.folder)
        timeout = RETRY_TIMEOUT_SECONDS if self._has_rounds or context.is_resumed else 0
        try:
            return run_with_retry(Attempt(context, entry, self._set_time_left), timeout)
        except KeyboardInterrupt as interrupt:
            return ScoredRun.not_run(entry, interrupt)
        except FetchError as error:
            if not (self._has_rounds or has_sampled):
                raise BadInputError(f"the target cannot be set up: {error}") from None
            return ScoredRun.not_run(entry, error)
        except JudgeError as error:
            # Rounds outlast an error once one of them has run. Until then the command is at fault.
            if not (self._has_rounds and has_sampled):
                raise
            return ScoredRun.not_run(entry, error)

    def _release_target(self) -> None:
        """Resets the service at --url, unless the run is to be resumed or looked into."""
        context, entry, last = self._context, self._output.next_entry(), self._last_run
        stopped_by = context.interruption.by
        # SIGHUP keeps the run resumable, and SIGINT resets the target. Otherwise the flags decide.
        is_unattended = context.config.resume or self._has_rounds
        resumes = stopped_by == signal.SIGHUP or (stopped_by != signal.SIGINT and is_unattended)
        is_left = last and (last.outcome is RunOutcome.FAILED or last.saw_another_client)
        if resumes and entry and entry.folder and (entry.folder / folders.CHECKPOINT).exists():
            context.log("the run is not finished; the same command with --resume goes on with it")
        elif (context.is_resumed or context.services.was_commanded) and not is_left:
            context.services.restore()

    def _set_time_left(self, round_seconds: float) -> None:
        if entry := self._output.next_entry():
            context, played = self._context, self._output.played_seconds
            in_all = context.schedule.seconds_left(entry.number, round_seconds, played)
            context.metrics.set_time_left(round_seconds, in_all, entry.folder)
