"""Samples a process tree, as often as a small share of one core allows."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from tensorsoak_judge.model.labels import selects
from tensorsoak_judge.model.recording import DEFAULT_MIN_BYTES, Recording, Role, Series, Unit
from tensorsoak_judge.sources.process import procfs
from tensorsoak_judge.sources.process.member import Measure, repeated_rise
from tensorsoak_judge.sources.process.pss import PSS, WITHOUT_COPIES, PssReader
from tensorsoak_judge.sources.process.tree import Tree
from tensorsoak_judge.sources.process.tree_series import MEASURED, TOTALS, TREE_MEMORY, TreeSeries
from tensorsoak_judge.sources.recorder import Recorder
from tensorsoak_judge.sources.sampling import (
    LONGEST_INTERVAL,
    SHORTEST_INTERVAL,
    Sample,
    paced_samples,
)
from tensorsoak_judge.sources.selection import SeriesSelection
from tensorsoak_judge.support.units import format_size

FIRST_INTERVAL = 0.2
SAMPLES_PER_RUN = 1000
CORE_SHARE = 0.007
# Cost counts only after this much CPU time, so that a short run gets the samples it needs.
FREE_CPU_SECONDS = 0.1
UNMAPPED = Series("unmapped_shared_memory_bytes", role=Role.MEMORY, unit=Unit.BYTES)
RECORDED = {one.name: one for one in (*TOTALS, PSS, WITHOUT_COPIES, UNMAPPED)}
_UP = Series("up", role=Role.UP)


class TreeProbe:
    def __init__(
        self, tree: Tree, path: Path | None, interval: float | None, records_up: bool = False
    ) -> None:
        """`records_up` where the exit of the tree's root cannot be told from a crash."""
        self.tree, self.elapsed = tree, 0.0
        self.recorder = Recorder(lambda name: RECORDED.get(name, _UP), path)
        self._interval, self._records_up = interval, records_up
        self._pss = PssReader(tree)
        self._earlier_files = procfs.list_shared_files()
        self._cost = self._spent = 0.0
        self._cpu: float | None = None

    def samples(
        self,
        duration: float = math.inf,
        wait: Callable[[float], object] = time.sleep,
        shortest: float = FIRST_INTERVAL,
    ) -> Iterator[tuple[float, Sample]]:
        """They end when `wait` returns true."""
        # However short the duration, it has room for three times the samples that a verdict needs.
        shortest = min(shortest, max(SHORTEST_INTERVAL, duration / 60))

        def interval_at(elapsed: float) -> float:
            widened = min(elapsed / SAMPLES_PER_RUN, LONGEST_INTERVAL)
            return self._interval or max(shortest, widened, self._affordable_interval())

        return paced_samples(self._sample, self.recorder, interval_at, wait)

    def recording(self, ended_normally: bool, selection: SeriesSelection) -> Recording:
        recording = self.recorder.recording()
        totals = {one.name: one for one in recording.series}
        series, notes, warnings = [], [*recording.notes], [*recording.warnings]
        if memory := totals.get(TREE_MEMORY.name):
            tree = TreeSeries(self.tree, memory, ended_normally, selection.ignores)
            judged = {TREE_MEMORY.name: tree.piles_up, PSS.name: self._pss.has_forks, "up": True}
            series = tree.series + [
                replace(one, is_total=True, has_exited=ended_normally)
                if judged.get(one.name)
                else replace(one, left_out="it moves as workers come and go")
                for one in recording.series
            ]
            notes += dict.fromkeys(tree.notes)
        if PSS.name not in totals and any(one.inherited_bytes for one in self.tree.members):
            notes.append(f"{PSS.name} could not be read in time, so copy-on-write is not judged")
        if left := self._left_in_shared_memory(totals.get(UNMAPPED.name, UNMAPPED)):
            (warnings if self.tree.uses_shared_memory else notes).append(left)
        # What the user named may never have appeared, which is no reason to lose the run.
        series += [
            Series(name)
            for name in dict.fromkeys((*selection.only, *selection.ignored))
            if not any(selects(name, one.name) for one in series)
        ]
        series = series or [MEASURED[Measure.MEMORY]]
        return replace(recording, series=series, notes=notes, warnings=warnings)

    def _sample(self, elapsed: float) -> Sample:
        tree, self.elapsed = self.tree, elapsed
        tree.sample(elapsed)
        values = {"up": float(tree.is_up)} if self._records_up else {}
        if tree.is_up:
            totals = tree.memory(), tree.total(Measure.DESCRIPTORS), tree.total(Measure.THREADS)
            values |= zip((one.name for one in TOTALS), (*totals, tree.size), strict=True)
            if self._pss.is_due(elapsed):
                values |= self._pss.read(elapsed) | {UNMAPPED.name: self._unmapped_bytes()}
        return values

    def _affordable_interval(self) -> float:
        """PSS has a share of its own, so its cost is left out."""
        before, self._cpu = self._cpu, time.thread_time() - self._pss.cpu_seconds
        if before is not None:
            self._cost += (self._cpu - before - self._cost) / 8
            self._spent += self._cpu - before
        return self._cost / CORE_SHARE if self._spent > FREE_CPU_SECONDS else 0.0

    def _unmapped_bytes(self) -> int:
        """In the files of /dev/shm that are new, and that no process of the tree maps."""
        mapped = {int(key.split()[-1]) for one in self.tree.running for key in one.segments}
        files = procfs.list_shared_files()
        return sum(files[inode] for inode in files.keys() - self._earlier_files.keys() - mapped)

    @staticmethod
    def _left_in_shared_memory(unmapped: Series) -> str:
        lows = [part.min() for part in np.array_split(unmapped.values, 10) if len(part)]
        if repeated_rise(np.array(lows)) < DEFAULT_MIN_BYTES or np.ptp(lows[5:] or 0) == 0:
            return ""
        return (
            f"/dev/shm gained {format_size(unmapped.values.max())} that no process of the tree"
            " maps, so its owner cannot be seen: look there for segments that are never unlinked"
        )
