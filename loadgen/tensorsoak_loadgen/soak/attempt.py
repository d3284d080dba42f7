"""One try at a scenario, under one policy, from its first sample to its evidence."""

from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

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
from tensorsoak_judge.support import FetchError, Interruption, Note, format_duration
from tensorsoak_judge.verdict import Thresholds, Verdict, judge
from tensorsoak_loadgen.scenario.model import Expectation, Policy
from tensorsoak_loadgen.soak.drill import Drill
from tensorsoak_loadgen.soak.evidence import Evidence, Plan
from tensorsoak_loadgen.soak.observer import Observer, sample_interval
from tensorsoak_loadgen.soak.services import Host
from tensorsoak_loadgen.soak.state.checkpoint import Checkpoint, CheckpointFile
from tensorsoak_loadgen.soak.state.resumption import Resumption
from tensorsoak_loadgen.target.client import Target
from tensorsoak_loadgen.target.http_load import HttpLoad
from tensorsoak_loadgen.target.interference import Witness, own_reset
from tensorsoak_loadgen.target.leases import LEASE_SECONDS, Leases
from tensorsoak_loadgen.target.preparation import check_the_jumps, start_afresh, try_the_faults
from tensorsoak_loadgen.target.program import NodeProgram, observable, started, wait_until_settled
from tensorsoak_loadgen.target.timeline import Timeline

_SETTINGS = ("policy", "rate", "seed", "id_bits", "memory_limit_bytes")
# Not its descriptors too, since the connections of --http-rate are the runner's doing.
_WATCHED = SeriesSelection(only=GAUGES)
_OLD_SERVICE = (
    "the target is of release 0.1.0: a fault stays armed if the runner dies, a jump whose answer"
    " is lost may be made twice, and another client's command may go unseen"
)


@dataclass(frozen=True)
class Rehearsal:
    plan: Plan
    policy: Policy
    folder: Path | None
    interruption: Interruption
    note: Note
    on_sample: Callable[[float], None]
    """Gets the seconds that the scenario still has to run."""

    def on_service(self, host: Host, target: Target, earlier: Resumption | None) -> Evidence:
        plan, scenario = self.plan, self.plan.scenario
        expectation, drill, load = scenario.expectation(self.policy, plan.variant), None, None
        file = CheckpointFile(self.folder)
        with ExitStack() as stack:
            page = stack.enter_context(closing(MetricsPage(target.metrics_url, _WATCHED)))
            if plan.prometheus:
                drill = Drill(
                    plan.prometheus, expectation, scenario.alert_within, plan.prometheus_access
                )
                stack.callback(drill.close)
            checkpoint = earlier.checkpoint if earlier else self._begin(host, target, page, drill)
            witness = Witness(target, checkpoint.sequence)

            def save() -> None:
                checkpoint.drill = drill.memory() if drill else None
                if not witness.disturbance:  # or a resumed run would not come across it
                    checkpoint.sequence = witness.sequence
                file.save(checkpoint)

            lease = max(LEASE_SECONDS, 4 * sample_interval(scenario.duration))
            leases = Leases(target, checkpoint.leased, lease)
            timeline = Timeline(scenario, target, checkpoint.position, leases, save)
            recorder = self._recorder(earlier.recording if earlier else None)
            observer = Observer(page, recorder, timeline, drill, scenario.duration, host.has_exited)
            observer.witness, observer.start_time = witness, checkpoint.start_time
            if earlier:
                checkpoint.gaps.append(gap := earlier.gap())
                timeline.skip_gap(*gap)
                observer.elapsed = gap[1]
                if drill and checkpoint.drill:
                    drill.go_on(checkpoint.drill, *gap)
                self.note(f"going on after a gap of {format_duration(gap[1] - gap[0])}")
            recorder.notes += [*checkpoint.notes, *map(_note_on_gap, checkpoint.gaps)]
            if plan.http_rate:
                load = stack.enter_context(HttpLoad(target.url, plan.http_rate))
            save()
            self._observe(observer, save)

        failure = forensics = None
        with suppress(FetchError):
            timeline.settle(observer.elapsed)
            failure, forensics = target.status()["failure"], target.census()
        observer.look_again()
        first_action = timeline.annotations[0][0] if timeline.annotations else 0
        return self._evidence(
            observer,
            expectation,
            recorder.recording(),
            Thresholds(limit=checkpoint.settings["memory_limit_bytes"], bounded=Role.NATIVE_BYTES),
            checkpoint.settings | {"start_id": scenario.service.start_id},
            drill.warnings if drill else [],
            failure=failure,
            forensics=forensics,
            alerts=drill.results(first_action, timeline.fault_time or 0) if drill else None,
            load=load.result() if load else None,
            gaps=checkpoint.gaps,
            another_client=witness.saw_another_client,
        )

    def on_program(self, program: NodeProgram) -> Evidence:
        scenario = self.plan.scenario
        with (
            started(program, self.policy) as (target, command),
            closing(MetricsPage(target.metrics_url, _WATCHED)) as page,
        ):
            wait_until_settled(program, target, command, self.note)
            check_the_jumps(scenario, status := target.status())
            timeline, recorder = Timeline(scenario, target), self._recorder(None)
            observer = Observer(
                page, recorder, timeline, None, scenario.duration, lambda: command.wait(0)
            )
            # Node takes a late step of memory at times, which only more samples tell from a leak.
            observer.needs_more = lambda: (
                judge(recorder.recording()).verdict is Verdict.INCONCLUSIVE
            )
            self._observe(observer, lambda: None)
            with suppress(FetchError):
                timeline.settle(observer.elapsed)
            command.wait(0)
        recording, warnings = recorder.recording(), []
        answered = (one.times[-1] for one in recording.series if one.role is Role.NATIVE)
        last_answer = max(answered, default=0)
        if command.returncode == 0:
            recording = _until(recording, last_answer)
            warnings.append("the program ended before the scenario")
        elif command.returncode:
            timeline.record_death(last_answer)
        expectation = observable(scenario.expectation(self.policy, None))
        settings = {"policy": self.policy, "rate": round(status["rate"])}
        return self._evidence(observer, expectation, recording, Thresholds(), settings, warnings)

    def _begin(
        self, host: Host, target: Target, page: MetricsPage, drill: Drill | None
    ) -> Checkpoint:
        scenario = self.plan.scenario
        try_the_faults(scenario, target)
        if drill:
            target.reset({"policy": self.policy})  # so that old alerts can clear
            drill.prepare(target.url, page.sample().get(START_TIME), self.note)
        status = start_afresh(scenario, self.policy, target, host.usual)
        check_the_jumps(scenario, status)
        if not (reset := own_reset(target)):
            raise FetchError("its events do not show the reset that was just made")
        settings = {name: status[name] for name in _SETTINGS}
        checkpoint = Checkpoint(settings, page.sample().get(START_TIME), reset["sequence"])
        if "client" not in reset:
            checkpoint.notes.append(_OLD_SERVICE)
            self.note(_OLD_SERVICE)
        return checkpoint

    def _recorder(self, earlier: Recording | None) -> Recorder:
        return Recorder(describe_metric, self.folder and self.folder / SAMPLES, earlier)

    def _observe(self, observer: Observer, save: Callable[[], None]) -> None:
        def after_sample(seconds_left: float) -> None:
            save()
            self.on_sample(seconds_left)

        observer.after_sample = after_sample
        observer.run(self.interruption, self.note)
        observer.recorder.sync()

    def _evidence(
        self,
        observer: Observer,
        expectation: Expectation,
        recording: Recording,
        thresholds: Thresholds,
        settings: dict[str, Any],
        warnings: list[str],
        **of_a_service: Any,
    ) -> Evidence:
        timeline = observer.timeline
        recording = replace(recording, notes=[*recording.notes, *timeline.warnings])
        patched = timeline.patch_time if expectation.before_patch else None
        return Evidence(
            expectation,
            judge(recording, thresholds),
            before_patch=None if patched is None else judge(_until(recording, patched), thresholds),
            seconds=observer.elapsed,
            interrupted=observer.interrupted,
            shortened=self.plan.shortened,
            settings=settings | {"duration_seconds": self.plan.scenario.duration},
            marks=timeline.annotations,
            warnings=[*timeline.misses(), *warnings],
            disturbance=observer.disturbance,
            **of_a_service,
        )


def _note_on_gap(gap: tuple[float, float]) -> str:
    start, end = gap
    return (
        f"the run was resumed after a gap of {format_duration(end - start)} from"
        f" {format_duration(start)} on, which has no samples and is no part of its duration"
    )


def _until(recording: Recording, end: float) -> Recording:
    return replace(recording, series=[series.between(0, end) for series in recording.series])
