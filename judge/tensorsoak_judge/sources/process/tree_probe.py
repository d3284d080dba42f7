"""Records a process tree: a command's, or one that is already running."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from tensorsoak_judge.model.labels import selects, split_name
from tensorsoak_judge.model.recording import MIN_DOWN_SAMPLES, Recording, Role, Series
from tensorsoak_judge.sources.classify.facts import EXIT_STATUS
from tensorsoak_judge.sources.process.command import Command
from tensorsoak_judge.sources.process.procfs import require_linux
from tensorsoak_judge.sources.process.tree import Measure, Tree
from tensorsoak_judge.sources.process.tree_series import MEASURED, PROCESSES, TOTALS, TreeSeries
from tensorsoak_judge.sources.recorder import Recorder
from tensorsoak_judge.sources.request import Request
from tensorsoak_judge.sources.sampling import (
    DEFAULT_DURATION,
    LONGEST_INTERVAL,
    SHORTEST_INTERVAL,
    Sample,
    check_schedule,
    paced_samples,
)
from tensorsoak_judge.sources.selection import SeriesSelection
from tensorsoak_judge.support.printing import Note
from tensorsoak_judge.support.progress_line import progress
from tensorsoak_judge.support.signals import Interruption
from tensorsoak_judge.support.units import format_duration

FIRST_INTERVAL = 0.2
SAMPLES_PER_RUN = 1000
CORE_SHARE = 0.012
# Cost counts only after this much CPU time, so that a short run gets the samples it needs.
FREE_CPU_SECONDS = 0.06
_TOTALS = {series.name: series for series in TOTALS}


class Pace:
    """The interval, where the run's length is not known. It widens with the run, and with cost."""

    def __init__(self, first: float) -> None:
        self._first = first
        self._cost = self._spent = 0.0
        self._cpu: float | None = None

    def __call__(self, elapsed: float) -> float:
        before, self._cpu = self._cpu, time.thread_time()
        if before is not None:
            self._cost += (self._cpu - before - self._cost) / 8
            self._spent += self._cpu - before
        affordable = self._cost / CORE_SHARE if self._spent > FREE_CPU_SECONDS else 0.0
        return max(self._first, self.spacing(elapsed), affordable)

    @staticmethod
    def spacing(elapsed: float) -> float:
        return min(elapsed / SAMPLES_PER_RUN, LONGEST_INTERVAL)


class TreeProbe:
    def __init__(self, tree: Tree, path: Path | None, interval: float | None) -> None:
        self.tree = tree
        self.elapsed = 0.0
        self._recorder = Recorder(_TOTALS.__getitem__, path)
        self._interval = interval
        self.notes = self._recorder.notes

    def samples(
        self,
        duration: float = math.inf,
        wait: Callable[[float], object] = time.sleep,
        first_interval: float = FIRST_INTERVAL,
    ) -> Iterator[float]:
        """Yields the time of each, until the duration is over or `wait` returns true."""
        # However short the duration, it has room for three times the samples that a verdict needs.
        pace = Pace(min(first_interval, max(SHORTEST_INTERVAL, duration / 60)))

        def interval_at(elapsed: float) -> float:
            return self._interval or pace(elapsed)

        def wait_within(seconds: float) -> object:
            return wait(min(seconds, max(duration - self.elapsed, SHORTEST_INTERVAL)))

        for elapsed, _ in paced_samples(self._sample, self._recorder, interval_at, wait_within):
            self.elapsed = elapsed
            yield elapsed
            # If the root has just gone, its end is still to be told.
            if self.elapsed >= duration and (self.tree.is_up or self.elapsed >= duration + 1):
                return

    def recording(
        self, ended_normally: bool, selection: SeriesSelection, *signals: Series
    ) -> Recording:
        recording = self._recorder.recording()
        series, notes = [], []
        if any(len(total.times) for total in recording.series):
            chosen = TreeSeries(
                self.tree,
                [self._evenly_spaced(total) for total in recording.series],
                ended_normally,
                lambda name: any(selects(selector, name) for selector in selection.ignored),
            )
            series, notes = chosen.series, chosen.notes
        # What the user named may never have appeared, which is no reason to lose the run.
        series += [
            Series(name)
            for name in dict.fromkeys((*selection.only, *selection.ignored))
            if not any(selects(name, one.name) for one in series)
        ]
        series = [*(series or [MEASURED[Measure.MEMORY]]), *signals]
        return replace(recording, series=series, notes=(*recording.notes, *notes))

    def _sample(self, elapsed: float) -> Sample:
        tree = self.tree
        tree.sample(elapsed)
        if not tree.is_up:
            return {}
        totals = tree.memory(), tree.total(Measure.DESCRIPTORS), tree.total(Measure.THREADS)
        return dict(zip(_TOTALS, (*totals, tree.size), strict=True))

    def _evenly_spaced(self, series: Series) -> Series:
        """The early samples are closer together, and would outweigh the late ones."""
        if self._interval or not (len(series.times) and self.elapsed):
            return series
        slots = series.times // Pace.spacing(self.elapsed)
        last_of_slot = np.diff(slots, append=np.inf) > 0
        return replace(series, times=series.times[last_of_slot], values=series.values[last_of_slot])


def record_command(request: Request, samples: Path | None) -> Recording:
    """It shows no progress, which would garble the command's own output."""
    assert request.command
    _check(request, request.duration)
    with Interruption() as interruption:
        interruption.held = True
        with Command(request.command) as command:
            probe = TreeProbe(Tree(command.pid, command.subreaper.pid), samples, request.interval)
            start = time.monotonic()
            try:
                interruption.release()
                for _ in probe.samples(request.duration or math.inf, command.wait):
                    pass
                interruption.held = True
            except KeyboardInterrupt:
                probe.notes.append(
                    f"the command was stopped after {format_duration(probe.elapsed)}"
                )
            end = max(round(time.monotonic() - start, 3), probe.elapsed)
    if command.returncode is None:
        return probe.recording(False, request.selection)
    if command.stopped:
        probe.notes.append(
            f"processes that outlived the command were stopped ({command.stopped:,})"
        )
    status = Series(
        EXIT_STATUS, np.array([end]), np.array([float(command.returncode)]), Role.EXIT_STATUS
    )
    return probe.recording(command.returncode == 0, request.selection, status)


def record_tree(request: Request, samples: Path | None, note: Note) -> Recording:
    """The status of a process that is not our child cannot be known, so its exit is a crash."""
    assert request.pid is not None
    duration = request.duration or DEFAULT_DURATION
    _check(request, duration)
    probe = TreeProbe(Tree(request.pid), samples, request.interval)
    ups: list[tuple[float, bool]] = []
    try:
        with Interruption(), progress(duration, note) as show:
            for elapsed in probe.samples(duration):
                ups.append((elapsed, probe.tree.is_up))
                show(elapsed, f"sample {len(ups):,}, {probe.tree.size:,} running")
                if not any(up for _, up in ups[-MIN_DOWN_SAMPLES:]):
                    break
    except KeyboardInterrupt:
        probe.notes.append(f"the watch was stopped after {format_duration(probe.elapsed)}")
    times, values = np.array(ups, dtype=float).reshape(-1, 2).T
    return probe.recording(False, request.selection, Series("up", times, values, Role.UP))


def _check(request: Request, duration: float | None) -> None:
    """Before the run, so that a misspelt flag does not cost a night."""
    require_linux()
    if duration and request.interval:
        check_schedule(duration, request.interval, len(TOTALS))
    named = [split_name(name)[0] for name in (*request.selection.only, *request.selection.ignored)]
    SeriesSelection(only=named).check(
        [series.name for series in (*MEASURED.values(), PROCESSES, *TOTALS)]
    )
