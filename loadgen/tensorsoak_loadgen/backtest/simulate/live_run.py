"""Runs scenarios side by side on services of their own, and keeps every series of their pages."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import zip_longest

import numpy as np

from tensorsoak_judge.model import Series
from tensorsoak_judge.sources import (
    FAILED,
    RESIDENT,
    Command,
    MetricsPage,
    Recorder,
    SeriesSelection,
    samples,
)
from tensorsoak_judge.support import FetchError, Note
from tensorsoak_loadgen.backtest.errors import InconclusiveError
from tensorsoak_loadgen.backtest.simulate.config import SimulationConfig
from tensorsoak_loadgen.backtest.simulate.measurement import HANDLES, NEXT_ID, Measurement
from tensorsoak_loadgen.scenario.model import Scenario
from tensorsoak_loadgen.target.client import Target
from tensorsoak_loadgen.target.launch import launched
from tensorsoak_loadgen.target.preparation import check_the_jumps, start_afresh, try_the_faults
from tensorsoak_loadgen.target.program import started, wait_until_settled
from tensorsoak_loadgen.target.timeline import Timeline

SERVICE_BOUNDS = ("tensorsoak_native_bytes", "tensorsoak_host_bytes")
MOST_MEMORY = 2**30
"""A measured run holds no more than this, whatever limit it is projected to."""
SAMPLE_SECONDS = 0.1
# What a handle costs does not depend on the rate, so the last stretch runs at one that is easy.
TAIL_RATE = 20_000
SETTLE_SECONDS = 5.0
STILL_SECONDS = 1.0
PLAIN_GROWTH_BYTES = 16 * 2**20
_EVERYTHING = SeriesSelection(metrics=['{__name__=~".+"}'])


def measure(
    config: SimulationConfig, scenarios: Sequence[Scenario], note: Note
) -> list[Measurement]:
    """The first scenario is the incident."""
    with ExitStack() as stack:
        runs: list[_MeasuredRun] = []
        programs = []
        for scenario in scenarios:
            command = None
            if config.program:
                policy = scenario.service.policy or "legacy"
                target, command = stack.enter_context(started(config.program, policy))
                programs.append((config.program, target, command))
            else:
                url, _ = stack.enter_context(launched(config.serve_command))
                target = stack.enter_context(closing(Target(url, None)))
            page = stack.enter_context(closing(MetricsPage(target.metrics_url, _EVERYTHING)))
            runs.append(
                _MeasuredRun(_with_settings(scenario, config), target, page, bool(runs), command)
            )
        for each in programs:
            wait_until_settled(*each, note)
        for _ in zip_longest(*(run.steps() for run in runs)):
            pass
        return [run.measurement() for run in runs]


def _with_settings(scenario: Scenario, config: SimulationConfig) -> Scenario:
    settings = {
        "rate": config.rate or scenario.service.rate,
        "memory_limit": min(config.memory_limit, MOST_MEMORY),
    }
    return scenario.model_copy(update={"service": scenario.service.model_copy(update=settings)})


class _MeasuredRun:
    def __init__(
        self,
        scenario: Scenario,
        target: Target,
        page: MetricsPage,
        is_control: bool,
        command: Command | None,
    ) -> None:
        """`command` is the user's program, which sets its own rate, or None for the simulator."""
        self._command = command
        self._scenario, self._target, self._page = scenario, target, page
        self._may_be_faint = scenario.arms_a_fault and not is_control
        self._timeline = Timeline(scenario, target)
        self._recorder = Recorder(Series, None)
        self._samples = self._answers()
        self._now = self._moved_at = 0.0
        self._values: Mapping[str, float] = {}
        self._rate = math.nan
        self._rates: list[tuple[float, float]] = []
        self._changes: dict[str, float] = {}

    def steps(self) -> Iterator[None]:
        """Takes one sample at each step."""
        scenario, timeline = self._scenario, self._timeline
        if self._command:
            self._rate = float(scenario.service.rate or math.nan)
        else:
            try_the_faults(scenario, self._target)
            start_afresh(scenario, scenario.service.policy or "legacy", self._target)
            self._read_the_rate()
        check_the_jumps(scenario, self._target.status())
        last_action = max(scenario.action_times(), default=0)
        while self._sample():
            yield
            if self._now - timeline.held_seconds >= last_action and not timeline.is_holding:
                break
        self._set_the_rate(TAIL_RATE)
        held = self._held()
        yield from self._sample_until(scenario.duration + timeline.held_seconds)
        is_moving = self._now - self._moved_at < STILL_SECONDS
        if self._may_be_faint and is_moving and self._held() - held < PLAIN_GROWTH_BYTES:
            self._set_the_rate("max")
            yield from self._sample_until(self._now + SETTLE_SECONDS)

    def measurement(self) -> Measurement:
        if self._command and self._command.returncode:
            self._timeline.record_death(self._now)
            failure: str | None = f"exit status {self._command.returncode}"
        else:
            self._timeline.settle(self._now)
            failure = self._target.status()["failure"]["kind"] if self._values.get(FAILED) else None
        times, rates = np.array(self._rates).T
        values = {}
        for series in self._recorder.recording().series:
            if series.name != "up":
                values[series.name] = np.full(len(times), np.nan)
                values[series.name][times.searchsorted(series.times)] = series.values
        annotations = self._timeline.annotations
        return Measurement(
            times,
            values,
            rates,
            (RESIDENT,) if self._command else SERVICE_BOUNDS,
            annotations,
            sorted([*self._changes.values(), *(time for time, _ in annotations)]),
            failure,
            self._timeline.misses(),
        )

    def _answers(self) -> Iterator[tuple[float, Mapping[str, float]]]:
        answered = 0.0
        for now, values in samples(self._page.sample, self._recorder, SAMPLE_SECONDS):
            if values["up"]:
                answered = now
                yield now, values
            elif self._command and self._command.wait(0):
                if not self._command.returncode:
                    raise InconclusiveError("the program ended before it had been measured")
                return
            elif now - answered > SETTLE_SECONDS:
                raise InconclusiveError("the measured service stopped answering")

    def _sample_until(self, end: float) -> Iterator[None]:
        while self._now < max([end, *(time + SETTLE_SECONDS for time in self._changes.values())]):
            if not self._sample():
                return
            yield

    def _sample(self) -> bool:
        """Returns False once the run has failed."""
        if self._values.get(FAILED):
            return False
        before, known = self._values, len(self._timeline.annotations)
        if not (sample := next(self._samples, None)):
            return False
        self._now, self._values = sample
        self._rates.append((self._now, self._rate))
        if self._values.get(HANDLES) != before.get(HANDLES):
            self._moved_at = self._now
        if self._now - self._moved_at > STILL_SECONDS:
            self._changes["stop"] = self._moved_at
        if self._values.get(NEXT_ID, 0) < 0:
            self._changes.setdefault("wrap", self._now)
        with suppress(FetchError):  # it has just failed, as the next sample will show
            self._timeline.advance(self._now)
        if any(label.startswith("patch") for _, label in self._timeline.annotations[known:]):
            self._read_the_rate()
        return not self._values.get(FAILED)

    def _held(self) -> float:
        return sum(self._values.get(name, 0) for name in SERVICE_BOUNDS)

    def _read_the_rate(self) -> None:
        rate = self._target.status()["rate"]
        self._rate = math.nan if rate == "max" else rate

    def _set_the_rate(self, rate: float | str) -> None:
        # A run at the rate `max` is timed by the wall clock, so its rate must not change.
        if not (self._command or math.isnan(self._rate)):
            self._target.patch({"rate": rate})
