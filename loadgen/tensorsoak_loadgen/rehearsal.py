"""One run of a scenario, under one policy, on a target that is already serving."""

from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

from tensorsoak_judge.choice import Choice
from tensorsoak_judge.errors import BadInputError, FetchError
from tensorsoak_judge.importers.metrics import describe_metric
from tensorsoak_judge.probes.metrics_page import GAUGES, MetricsPage
from tensorsoak_judge.probes.progress import Interruption
from tensorsoak_judge.probes.recorder import Recorder
from tensorsoak_judge.recording import Note, Recording, Role
from tensorsoak_judge.verdict.findings import Verdict
from tensorsoak_judge.verdict.judge import Thresholds, judge
from tensorsoak_loadgen.drill import Drill
from tensorsoak_loadgen.http_load import HttpLoad
from tensorsoak_loadgen.observer import START_TIME, Observer
from tensorsoak_loadgen.program import Program, observable, started, wait_until_settled
from tensorsoak_loadgen.record import Evidence, Plan
from tensorsoak_loadgen.scenario import Arm, Disarm, Jump, Policy, Scenario
from tensorsoak_loadgen.target import Json, Target
from tensorsoak_loadgen.timeline import Timeline, fault_path

_SETTINGS = ("policy", "rate", "seed", "id_bits", "memory_limit_bytes")
# Not its descriptors too, since the connections of --http-rate are the runner's doing.
_WATCHED = Choice(only=GAUGES)


def rehearse(
    plan: Plan,
    policy: Policy,
    target: Target,
    has_exited: Callable[[], bool],
    samples: Path | None,
    interruption: Interruption,
    note: Note,
) -> Evidence:
    scenario, expectation = plan.scenario, plan.scenario.expectation(policy, plan.variant)
    timeline, drill, load = Timeline(scenario, target), None, None
    with ExitStack() as stack:
        page = stack.enter_context(closing(MetricsPage(f"{target.url}/metrics", _WATCHED)))
        try_the_faults(scenario, target)
        if plan.prometheus:
            drill = Drill(
                plan.prometheus, expectation, scenario.alert_within, plan.prometheus_access
            )
            stack.callback(drill.close)
            target.call("POST", "/v1/reset", {"policy": policy})  # so that old alerts can clear
            drill.prepare(target.url, page.sample().get(START_TIME), note)
        status = start_afresh(scenario, policy, target)
        check_the_jumps(scenario, status)
        recorder = Recorder(describe_metric, samples)
        if plan.http_rate:
            load = stack.enter_context(HttpLoad(target.url, plan.http_rate))
        observer = Observer(page, recorder, timeline, drill, scenario.duration, has_exited)
        observer.run(interruption, note)

    failure = forensics = None
    with suppress(FetchError):
        timeline.settle(observer.elapsed)
        failure = target.status()["failure"]
        forensics = target.call("GET", "/v1/handles")
    recording = recorder.recording()
    thresholds = Thresholds(limit=status["memory_limit_bytes"], bounded=Role.NATIVE_BYTES)
    patched = timeline.patch_time if expectation.before_patch else None
    first_action = timeline.marks[0][0] if timeline.marks else 0
    return Evidence(
        expectation,
        judge(recording, thresholds),
        before_patch=None if patched is None else judge(_until(recording, patched), thresholds),
        seconds=observer.elapsed,
        interrupted=observer.interrupted,
        shortened=plan.shortened,
        settings={name: status[name] for name in _SETTINGS}
        | {"start_id": scenario.service.start_id, "duration_seconds": scenario.duration},
        marks=timeline.marks,
        doubts=timeline.misses() + (drill.doubts if drill else []),
        failure=failure,
        forensics=forensics,
        alerts=drill.results(first_action, timeline.fault_time or 0) if drill else None,
        load=load.result() if load else None,
    )


def rehearse_on_program(
    plan: Plan,
    program: Program,
    policy: Policy,
    samples: Path | None,
    interruption: Interruption,
    note: Note,
) -> Evidence:
    scenario = plan.scenario
    with (
        started(program, policy) as (target, command),
        closing(MetricsPage(f"{target.url}/metrics", _WATCHED)) as page,
    ):
        wait_until_settled(program, target, command, note)
        check_the_jumps(scenario, status := target.status())
        timeline, recorder = Timeline(scenario, target), Recorder(describe_metric, samples)
        observer = Observer(
            page, recorder, timeline, None, scenario.duration, lambda: command.wait(0)
        )
        # Node takes a late step of memory now and then, which only more samples tell from a leak.
        observer.needs_more = lambda: judge(recorder.recording()).verdict is Verdict.INCONCLUSIVE
        observer.run(interruption, note)
        with suppress(FetchError):
            timeline.settle(observer.elapsed)
        command.wait(0)
    recording, doubts = recorder.recording(), []
    last_answer = max((s.times[-1] for s in recording.series if s.role is Role.NATIVE), default=0)
    if command.returncode == 0:
        recording, doubts = (
            _until(recording, last_answer),
            ["the program ended before the scenario"],
        )
    elif command.returncode:
        timeline.note_a_death(last_answer)
    return Evidence(
        observable(scenario.expectation(policy, None)),
        judge(recording),
        seconds=observer.elapsed,
        interrupted=observer.interrupted,
        shortened=plan.shortened,
        settings={
            "policy": policy,
            "rate": round(status["rate"]),
            "duration_seconds": scenario.duration,
        },
        marks=timeline.marks,
        doubts=[*doubts, *timeline.misses()],
    )


def try_the_faults(scenario: Scenario, target: Target) -> None:
    """A misspelt fault or parameter is refused now, and not ten hours into the run."""
    known = [fault["name"] for fault in target.call("GET", "/v1/faults")["faults"]]
    for number, action in enumerate(scenario.timeline, 1):
        if isinstance(action, Arm | Disarm) and action.fault not in known:
            raise BadInputError(
                f"timeline {number}: no fault is called {action.fault!r};"
                f" there are {', '.join(known)}"
            )
        if isinstance(action, Arm) and action.parameters:
            if target.status()["failure"]:
                target.call("POST", "/v1/reset")
            target.call("PUT", fault_path(action.fault), action.parameters)
            target.call("DELETE", fault_path(action.fault))


def check_the_jumps(scenario: Scenario, status: Json) -> None:
    wide = status["policy"] == "wide"
    space = 2 ** (32 if wide else status["id_bits"])
    rate = 0 if status["rate"] == "max" else status["rate"]
    for number, jump in enumerate(scenario.timeline, 1):
        if isinstance(jump, Jump) and (
            (jump.ids_left or (jump.seconds_left or 0) * rate) > space
            or not (wide or -space // 2 <= (jump.next_id or 0) < space // 2)
        ):
            raise BadInputError(f"timeline {number}: the jump is outside a space of {space:,} IDs")


def start_afresh(scenario: Scenario, policy: Policy, target: Target) -> Json:
    settings = scenario.service
    fresh = settings.model_dump(include={"seed", "start_id", "id_bits"})
    fresh |= {"policy": policy, "memory_limit_bytes": settings.memory_limit}
    if settings.rate:
        target.call("PATCH", "/v1/trainer", {"rate": settings.rate})
    return target.call("POST", "/v1/reset", fresh)


def _until(recording: Recording, end: float) -> Recording:
    return replace(recording, series=[series.between(0, end) for series in recording.series])
