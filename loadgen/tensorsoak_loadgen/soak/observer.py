"""An attempt's sampling loop: after each sample it acts, and decides whether the run is over."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from tensorsoak_judge.sources import FAILED, GAUGES, START_TIME, MetricsPage, Recorder, samples
from tensorsoak_judge.support import (
    FetchError,
    Interruption,
    JudgeError,
    Note,
    format_duration,
    format_size,
    progress,
)
from tensorsoak_judge.verdict import ALWAYS_SUSTAINED_SECONDS, START_TIME_JITTER_SECONDS
from tensorsoak_loadgen.soak.drill import Drill
from tensorsoak_loadgen.soak.suspension import SuspensionWatch
from tensorsoak_loadgen.target.interference import InterferenceDetector
from tensorsoak_loadgen.target.timeline import Timeline

SAMPLES_AFTER_FAILURE = 10
"""Enough for the verdict to see that orphans remain, or that the target stays down."""
MAX_SAMPLES = 400_000


def sample_interval(duration: float) -> float:
    """At most a second where MAX_SAMPLES allows, since a leak can reach its limit in a minute."""
    return max(min(1.0, max(0.1, duration / 300)), duration / MAX_SAMPLES)


@dataclass
class Observer:
    page: MetricsPage
    recorder: Recorder
    timeline: Timeline
    has_exited: Callable[[], bool]
    on_sample: Callable[[float], None]
    """Called with the seconds that the scenario still has to run."""
    drill: Drill | None = None
    detector: InterferenceDetector | None = None
    start_time: float | None = None
    """When the target's process started."""
    needs_more: Callable[[], bool] | None = None
    """Called once, at the end. If it returns true, the duration is doubled."""
    elapsed: float = 0.0
    interrupted: bool = False
    disturbance: str | None = None
    """Why the samples say nothing about the scenario. It ends the run."""

    def run(self, interruption: Interruption, log: Note) -> None:
        self.duration = self.timeline.duration
        self._last_answer = self._last_healthy = self.elapsed
        self._samples_since_failure, self._has_restarted = 0, False
        with SuspensionWatch() as self._suspension:
            self._follow(interruption, log)
        self.recorder.sync()
        with suppress(FetchError):
            self.timeline.settle(self.elapsed)

    def check_for_interference(self) -> None:
        if self.detector and not self._has_restarted:
            with suppress(JudgeError):
                self.detector.poll()
            self.disturbance = self.disturbance or self.detector.disturbance

    def _follow(self, interruption: Interruption, log: Note) -> None:
        ticks = self._ticks(interruption, log)
        try:
            with progress(self.duration, log) as show:
                for values in ticks:
                    scenario_time = self.elapsed - self.timeline.held_seconds
                    show(min(scenario_time, self.duration), _counts(values))
                    if self.drill and scenario_time >= self.duration:
                        break
            if self.drill and not interruption.held:
                with progress(self.drill.alert_within, log) as show:
                    for values in ticks:
                        waited = min(self._since_fault, self.drill.alert_within)
                        show(waited, f"waiting for alerts, {_counts(values)}")
        except KeyboardInterrupt:
            self.interrupted = True
            log("interrupted: judging what there is")

    @property
    def _since_fault(self) -> float:
        return self.elapsed - (self.timeline.position.fault_time or 0)

    def _ticks(self, interruption: Interruption, log: Note) -> Iterator[Mapping[str, float]]:
        interval = sample_interval(self.duration)
        for elapsed, values in samples(self.page.sample, self.recorder, interval, self.elapsed):
            self.elapsed = elapsed
            self._tick(values, log)
            self.timeline.save()
            self.on_sample(max(0, self.duration + self.timeline.held_seconds - elapsed))
            if self._is_over():
                interruption.held = True
                return
            yield values

    def _tick(self, values: Mapping[str, float], log: Note) -> None:
        now = self.elapsed
        annotations, warnings = len(self.timeline.annotations), len(self.timeline.position.warnings)
        if values["up"]:
            self._last_answer = now
        if started := values.get(START_TIME):
            self.start_time = self.start_time or started
            self._has_restarted |= abs(started - self.start_time) > START_TIME_JITTER_SECONDS
        if self._samples_since_failure or self._shows_failure(values):
            self._samples_since_failure += 1
        if values["up"]:
            # This comes first, so that no action goes to a target that another client uses.
            self.check_for_interference()
        if suspended := self._suspension.seconds():
            self.disturbance = f"the runner was suspended for {format_duration(suspended)}"
        if self.disturbance:
            return
        if values["up"]:
            with suppress(FetchError):
                if not self._samples_since_failure:
                    self.timeline.advance(now)
                elif self._samples_since_failure == 1:
                    self.timeline.settle(now)
        for _, label in self.timeline.annotations[annotations:]:
            log(f"{now:.1f} s: {label}")
        for warning in self.timeline.position.warnings[warnings:]:
            log(warning)
        if self.drill:
            healthy = values["up"] and not self._samples_since_failure
            self._last_healthy = now if healthy else self._last_healthy
            self.drill.crash_time = None if healthy else self._last_healthy
            self.drill.poll(now)

    def _shows_failure(self, values: Mapping[str, float]) -> bool:
        gone = self.has_exited() or self.elapsed - self._last_answer > ALWAYS_SUSTAINED_SECONDS
        return bool(values.get(FAILED) or self._has_restarted or gone)

    def _is_over(self) -> bool:
        timeline = self.timeline
        if self.disturbance:
            return True
        if self.drill and self.drill.is_waiting(self._since_fault):
            return False
        if self._samples_since_failure:
            return self._samples_since_failure >= SAMPLES_AFTER_FAILURE
        if timeline.is_holding or self.elapsed - timeline.held_seconds < self.duration:
            return False
        needs_more, self.needs_more = self.needs_more, None
        if needs_more and needs_more():
            self.duration *= 2
            return False
        return True


def _counts(values: Mapping[str, float]) -> str:
    if not values["up"]:
        return "no answer"
    resident, logical, native, live, _ = map(values.get, GAUGES)
    counts = {"logical": logical, "native": native, "live": live}
    parts = [f"{name} {count:,.0f}" for name, count in counts.items() if count is not None]
    if resident is not None:
        parts.append(f"resident {format_size(resident)}")
    return ", ".join([*parts, "failed"] if values.get(FAILED) else parts)
