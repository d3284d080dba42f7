"""What a run does at each sample: act, and stop when the scenario is over."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from tensorsoak_judge.errors import FetchError
from tensorsoak_judge.probes.metrics_page import GAUGES, MetricsPage
from tensorsoak_judge.probes.progress import Interruption, progress
from tensorsoak_judge.probes.recorder import Recorder
from tensorsoak_judge.probes.sampling import samples
from tensorsoak_judge.recording import Note
from tensorsoak_judge.units import format_size
from tensorsoak_judge.verdict.signals import ALWAYS_SUSTAINED_SECONDS, START_TIME_JITTER_SECONDS
from tensorsoak_loadgen.drill import Drill
from tensorsoak_loadgen.timeline import Timeline

FAILED = 'tensorsoak_state{state="failed"}'
START_TIME = "process_start_time_seconds"
SAMPLES_AFTER_FAILURE = 10  # enough for the verdict to see that orphans stay, or a death does
MAX_SAMPLES = 400_000


def sample_interval(duration: float) -> float:
    """A second at most where that fits: from a wrap to the cliff is only a minute."""
    return max(min(1.0, max(0.1, duration / 300)), duration / MAX_SAMPLES)


@dataclass
class Observer:
    page: MetricsPage
    recorder: Recorder
    timeline: Timeline
    drill: Drill | None
    duration: float
    has_exited: Callable[[], bool]
    needs_more: Callable[[], bool] | None = None
    """Asked once, at the end. If so, the run goes on for as long again."""
    elapsed: float = 0.0
    interrupted: bool = False

    def __post_init__(self) -> None:
        self._start_time: float | None = None
        self._last_answer = self._last_sound = 0.0
        self._samples_since_failure = 0

    def run(self, interruption: Interruption, note: Note) -> None:
        ticks = self._ticks(interruption, note)
        try:
            with progress(self.duration, note) as show:
                for values in ticks:
                    on_its_clock = self.elapsed - self.timeline.held_seconds
                    show(min(on_its_clock, self.duration), _counts(values))
                    if self.drill and on_its_clock >= self.duration:
                        break
            if self.drill and not interruption.held:
                with progress(self.drill.alert_within, note) as show:
                    for values in ticks:
                        waited = min(self._since_fault, self.drill.alert_within)
                        show(waited, f"waiting for alerts, {_counts(values)}")
        except KeyboardInterrupt:
            self.interrupted = True
            note("interrupted: judging what there is")

    @property
    def _since_fault(self) -> float:
        return self.elapsed - (self.timeline.fault_time or 0)

    def _ticks(self, interruption: Interruption, note: Note) -> Iterator[Mapping[str, float]]:
        interval = sample_interval(self.duration)
        for elapsed, values in samples(self.page.sample, self.recorder, interval):
            self.elapsed = elapsed
            self._tick(values, note)
            if self._is_over():
                interruption.held = True
                return
            yield values

    def _tick(self, values: Mapping[str, float], note: Note) -> None:
        now, marks = self.elapsed, len(self.timeline.marks)
        if values["up"]:
            self._last_answer = now
        if self._samples_since_failure or self._shows_failure(values):
            self._samples_since_failure += 1
        if values["up"]:
            with suppress(FetchError):
                if not self._samples_since_failure:
                    self.timeline.advance(now)
                elif self._samples_since_failure == 1:
                    self.timeline.settle(now)
        for _, label in self.timeline.marks[marks:]:
            note(f"{now:.1f} s: {label}")
        if self.drill:
            sound = values["up"] and not self._samples_since_failure
            self._last_sound = now if sound else self._last_sound
            self.drill.crash_time = None if sound else self._last_sound
            self.drill.poll(now)

    def _shows_failure(self, values: Mapping[str, float]) -> bool:
        started = values.get(START_TIME)
        self._start_time = self._start_time or started
        restarted = started and abs(started - (self._start_time or 0)) > START_TIME_JITTER_SECONDS
        gone = self.has_exited() or self.elapsed - self._last_answer > ALWAYS_SUSTAINED_SECONDS
        return bool(values.get(FAILED) or restarted or gone)

    def _is_over(self) -> bool:
        timeline = self.timeline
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
    resident, logical, native, live, _ = (values.get(name, 0) for name in GAUGES)
    counts = f"logical {logical:,.0f}, native {native:,.0f}, live {live:,.0f}"
    return f"{counts}, resident {format_size(resident)}" + (
        ", failed" if values.get(FAILED) else ""
    )
