"""Attempts at a scenario under one policy, from setting up the target to the scored run."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace

from tensorsoak_judge.model import Recording, Role
from tensorsoak_judge.report import SAMPLES
from tensorsoak_judge.sources import (
    GAUGES,
    START_TIME,
    MetricsPage,
    Recorder,
    SeriesSelection,
    describe_metric,
)
from tensorsoak_judge.support import FetchError, format_duration
from tensorsoak_judge.verdict import Judgement, Thresholds, Verdict, judge
from tensorsoak_loadgen.scenario.model import Expectation
from tensorsoak_loadgen.soak.context import SoakContext
from tensorsoak_loadgen.soak.drill import Drill
from tensorsoak_loadgen.soak.evidence import Evidence, ScoredRun
from tensorsoak_loadgen.soak.observer import Observer, sample_interval
from tensorsoak_loadgen.soak.results import RunOutcome
from tensorsoak_loadgen.soak.schedule import ScheduleEntry
from tensorsoak_loadgen.soak.scoring import score
from tensorsoak_loadgen.soak.state import folders
from tensorsoak_loadgen.soak.state.checkpoint import Checkpoint
from tensorsoak_loadgen.soak.state.interrupted_attempt import (
    Resumption,
    gap_may_explain,
    resume_or_set_aside,
)
from tensorsoak_loadgen.target.client import Target
from tensorsoak_loadgen.target.http_load import HttpLoad
from tensorsoak_loadgen.target.interference import InterferenceDetector, own_reset
from tensorsoak_loadgen.target.leases import LEASE_SECONDS, Leases
from tensorsoak_loadgen.target.preparation import check_the_jumps, start_afresh, try_the_faults
from tensorsoak_loadgen.target.program import NodeProgram, observable, started, wait_until_settled
from tensorsoak_loadgen.target.timeline import Timeline

_RETRY_SECONDS = 0.5
_SETTINGS = ("policy", "rate", "seed", "id_bits", "memory_limit_bytes")
# Descriptors are not judged, since the runner's own --http-rate opens connections.
_JUDGED = SeriesSelection(only=GAUGES)
_OLD_SERVICE = (
    "the target is of release 0.1.0: a fault stays armed if the runner dies, a jump whose answer"
    " is lost may be made twice, and another client's command may go unseen"
)


@dataclass(frozen=True)
class Attempt:
    context: SoakContext
    entry: ScheduleEntry
    on_sample: Callable[[float], None]
    """Called with the seconds that the scenario still has to run."""

    def run(self) -> Evidence:
        """Resumes the attempt in the entry's folder if it can, and else starts a new one."""
        config, log = self.context.config, self.context.log
        if config.program:
            resume_or_set_aside(self.entry.folder, None, log)
            return self._on_program(config.program)
        target = self.context.services.target(log)
        earlier = resume_or_set_aside(self.entry.folder, target if config.url else None, log)
        return self._on_service(target, earlier)

    def _on_service(self, target: Target, earlier: Resumption | None) -> Evidence:
        context, config, scenario = self.context, self.context.config, self.entry.scenario
        expectation = scenario.expectation(self.entry.policy, self.entry.loaded.variant)
        drill = load = None
        with ExitStack() as stack:
            page = stack.enter_context(closing(MetricsPage(target.metrics_url, _JUDGED)))
            if config.prometheus:
                drill = Drill(
                    config.prometheus, expectation, scenario.alert_within, config.prometheus_auth
                )
                stack.callback(drill.close)
            checkpoint = earlier.checkpoint if earlier else self._reset(target, page, drill)
            detector = InterferenceDetector(target, checkpoint.sequence)

            def save() -> None:
                # A disturbing event stays unread in the checkpoint, so that a resumed run sees it.
                if not detector.disturbance:
                    checkpoint.sequence = detector.sequence
                if self.entry.folder:
                    checkpoint.save(self.entry.folder)

            lease = max(LEASE_SECONDS, 4 * sample_interval(scenario.duration))
            leases = Leases(target, checkpoint.leased, lease)
            timeline = Timeline(scenario, target, checkpoint.position, leases, save)
            recorder = self._recorder(earlier.recording if earlier else None)
            has_exited, on_sample = context.services.has_exited, self.on_sample
            observer = Observer(page, recorder, timeline, has_exited, on_sample, drill, detector)
            observer.start_time = checkpoint.start_time
            if earlier:
                checkpoint.gaps.append(gap := earlier.gap())
                timeline.skip_gap(*gap)
                observer.elapsed = gap[1]
                if drill and checkpoint.drill:
                    drill.resume(checkpoint.drill, *gap)
                context.log(f"going on after a gap of {format_duration(gap[1] - gap[0])}")
            recorder.notes += [*checkpoint.notes, *map(_note_on_gap, checkpoint.gaps)]
            if config.http_rate:
                load = stack.enter_context(HttpLoad(target.url, config.http_rate))
            save()
            observer.run(context.interruption, context.log)

        failure = forensics = None
        with suppress(FetchError):
            failure, forensics = target.status()["failure"], target.census()
        observer.check_for_interference()
        limit = checkpoint.settings["memory_limit_bytes"]
        thresholds = Thresholds(limit=limit, bounded=Role.NATIVE_BYTES)
        evidence = self._evidence(observer, expectation, recorder.recording(), thresholds)
        evidence.settings |= checkpoint.settings | {"start_id": scenario.service.start_id}
        evidence.failure, evidence.forensics = failure, forensics
        evidence.gaps, evidence.another_client = checkpoint.gaps, detector.saw_another_client
        evidence.judgement = _judge_after_gap(evidence, thresholds)
        evidence.load = load.result() if load else None
        if drill:
            first_action = timeline.annotations[0][0] if timeline.annotations else 0
            evidence.alerts = drill.results(first_action, timeline.position.fault_time or 0)
            evidence.warnings += drill.state.warnings
        return evidence

    def _on_program(self, program: NodeProgram) -> Evidence:
        scenario, policy = self.entry.scenario, self.entry.policy
        with (
            started(program, policy) as (target, command),
            closing(MetricsPage(target.metrics_url, _JUDGED)) as page,
        ):
            wait_until_settled(program, target, command, self.context.log)
            check_the_jumps(scenario, status := target.status())
            timeline, recorder = Timeline(scenario, target), self._recorder(None)
            observer = Observer(page, recorder, timeline, lambda: command.wait(0), self.on_sample)
            # Node's memory may take one late step, which only more samples can tell from a leak.
            observer.needs_more = lambda: (
                judge(recorder.recording()).verdict is Verdict.INCONCLUSIVE
            )
            observer.run(self.context.interruption, self.context.log)
            command.wait(0)
        recording, warnings = recorder.recording(), []
        answered = (one.times[-1] for one in recording.series if one.role is Role.NATIVE)
        last_answer = max(answered, default=0)
        if command.returncode == 0:
            recording = _between(recording, 0, last_answer)
            warnings.append("the program ended before the scenario")
        elif command.returncode:
            timeline.record_death(last_answer)
        expectation = observable(scenario.expectation(policy, None))
        evidence = self._evidence(observer, expectation, recording, Thresholds())
        evidence.settings |= {"policy": policy, "rate": round(status["rate"])}
        evidence.warnings += warnings
        return evidence

    def _reset(self, target: Target, page: MetricsPage, drill: Drill | None) -> Checkpoint:
        scenario, policy, log = self.entry.scenario, self.entry.policy, self.context.log
        try_the_faults(scenario, target)
        if drill:
            target.reset({"policy": policy})  # The alerts of an earlier run can then clear.
            drill.prepare(target.url, page.sample().get(START_TIME), log)
        status = start_afresh(scenario, policy, target, self.context.services.usual)
        if not (reset := own_reset(target)):
            raise FetchError("its events do not show the reset that was just made")
        checkpoint = Checkpoint(
            settings={name: status[name] for name in _SETTINGS},
            start_time=page.sample().get(START_TIME),
            sequence=reset["sequence"],
            drill=drill.state if drill else None,
        )
        if "client" not in reset:
            checkpoint.notes.append(_OLD_SERVICE)
            log(_OLD_SERVICE)
        if self.entry.folder and (earlier := folders.count_interrupted_attempts(self.entry.folder)):
            checkpoint.notes.append(
                f"this is attempt {earlier + 1}: the target was reset, and the scenario began again"
            )
        return checkpoint

    def _recorder(self, earlier: Recording | None) -> Recorder:
        return Recorder(describe_metric, self.entry.folder and self.entry.folder / SAMPLES, earlier)

    def _evidence(
        self,
        observer: Observer,
        expectation: Expectation,
        recording: Recording,
        thresholds: Thresholds,
    ) -> Evidence:
        timeline, before_patch = observer.timeline, None
        recording = replace(recording, notes=[*recording.notes, *timeline.position.warnings])
        if expectation.before_patch and (patched := timeline.position.patch_time) is not None:
            before_patch = judge(_between(recording, 0, patched), thresholds)
        return Evidence(
            expectation,
            judge(recording, thresholds),
            before_patch,
            seconds=observer.elapsed,
            interrupted=observer.interrupted,
            shortened=self.entry.loaded.shortened,
            settings={"duration_seconds": self.entry.scenario.duration},
            annotations=timeline.annotations,
            warnings=timeline.misses(),
            disturbance=observer.disturbance,
            has_acted=timeline.has_acted,
        )


def run_with_retry(attempt: Attempt, retry_timeout: float) -> ScoredRun:
    """Raises FetchError if the target cannot be set up within `retry_timeout` seconds."""
    entry, context = attempt.entry, attempt.context
    if entry.skip_reason:
        return ScoredRun(entry, RunOutcome.NOT_APPLICABLE, entry.skip_reason)
    while True:
        context.log(f"{entry.loaded.name} under {entry.policy}")
        with context.interruption.allowed():
            evidence = _run_when_reachable(attempt, retry_timeout)
        outcome, reason = score(evidence)
        if not (entry.folder and gap_may_explain(outcome, evidence, entry.scenario.duration)):
            return ScoredRun(entry, outcome, reason, evidence, evidence.interrupted)
        gap = format_duration(evidence.gap_seconds)
        context.log(f"starting again, since the gap of {gap} may be why it did not pass: {reason}")
        folders.set_attempt_aside(entry.folder)


def _run_when_reachable(attempt: Attempt, retry_timeout: float) -> Evidence:
    deadline, has_logged = time.monotonic() + retry_timeout, False
    while True:
        try:
            return attempt.run()
        except FetchError as error:  # An attempt raises this only before its first sample.
            if time.monotonic() >= deadline:
                raise
            if not has_logged:
                attempt.context.log(f"{error}; trying for up to {format_duration(retry_timeout)}")
            has_logged = True
        time.sleep(_RETRY_SECONDS)


def _judge_after_gap(evidence: Evidence, thresholds: Thresholds) -> Judgement:
    """The judge refuses a series that is mostly gap, but what follows the gap can show a leak.

    Those samples alone never make a run clean, since they leave out what grew before them.
    """
    whole, recording, gaps = evidence.judgement, evidence.judgement.recording, evidence.gaps
    if not (gaps and any(found.verdict is Verdict.INCONCLUSIVE for found in whole.series)):
        return whole
    note = "only the samples after the last gap were judged, since the whole run allows no verdict"
    after = _between(replace(recording, notes=[*recording.notes, note]), gaps[-1][1], math.inf)
    later = judge(after, thresholds)
    shows_more = {one.kind for one in later.symptoms} > {one.kind for one in whole.symptoms}
    return later if shows_more else whole


def _note_on_gap(gap: tuple[float, float]) -> str:
    start, end = gap
    return (
        f"the run was resumed after a gap of {format_duration(end - start)} from"
        f" {format_duration(start)} on, which has no samples and is no part of its duration"
    )


def _between(recording: Recording, start: float, end: float) -> Recording:
    return replace(recording, series=[series.between(start, end) for series in recording.series])
