"""Samples a process tree, as often as a small share of one core allows."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from tensorsoak_judge.model.recording import DEFAULT_MIN_BYTES, Floats, Recording, Role, Series
from tensorsoak_judge.sources.process import procfs
from tensorsoak_judge.sources.process.curve import lows_of, repeated_rise
from tensorsoak_judge.sources.process.member import Measure
from tensorsoak_judge.sources.process.pss import PSS, WITHOUT_COPIES, PssReader
from tensorsoak_judge.sources.process.tree import Tree
from tensorsoak_judge.sources.process.tree_series import TreeSeries, bytes_or_count
from tensorsoak_judge.sources.recorder import Recorder
from tensorsoak_judge.sources.sampling import LONGEST_INTERVAL, SHORTEST_INTERVAL, Samples, ticks
from tensorsoak_judge.support.units import format_size

FIRST_INTERVAL = 0.2
SAMPLES_PER_RUN = 1000
CORE_SHARE = 0.007
# Cost counts only after this much CPU time, so that a short run gets the samples it needs.
FREE_CPU_SECONDS = 0.1
TREE_MEMORY, UNMAPPED = "tree_memory_bytes", "unmapped_shared_memory_bytes"
_TOTALS = TREE_MEMORY, "tree_descriptors", "tree_threads", "tree_processes"
RECORDED = {name: bytes_or_count(name) for name in (*_TOTALS, PSS, WITHOUT_COPIES, UNMAPPED)}
RECORDED[PSS] = replace(RECORDED[PSS], role=Role.PSS, baseline=WITHOUT_COPIES)
_UP = Series("up", role=Role.UP)


class TreeProbe:
    def __init__(
        self, tree: Tree, path: Path | None, interval: float | None, records_up: bool = False
    ) -> None:
        """`records_up` where the exit of the tree's root cannot be told from a crash."""
        self.tree, self.elapsed = tree, 0.0
        self.recorder = Recorder(lambda name: RECORDED.get(name, _UP), path)
        self._interval, self._records_up = interval, records_up
        self._pss = PssReader()
        self._earlier_files = procfs.list_shared_files()
        self._cost = self._spent = 0.0
        self._cpu: float | None = None

    def samples(
        self,
        duration: float = math.inf,
        wait: Callable[[float], object] = time.sleep,
        shortest: float = FIRST_INTERVAL,
    ) -> Samples:
        """They end when `wait` returns true."""
        # However short the duration, it has room for three times the samples that a verdict needs.
        tree, shortest = self.tree, min(shortest, max(SHORTEST_INTERVAL, duration / 60))

        def interval_at(elapsed: float) -> float:
            widened = min(elapsed / SAMPLES_PER_RUN, LONGEST_INTERVAL)
            return self._interval or max(shortest, widened, self._affordable_interval())

        for now in ticks(interval_at, wait):
            self.elapsed = now
            tree.sample(now)
            values = {"up": float(tree.is_up)} if self._records_up else {}
            if tree.is_up:
                counts = tree.total(Measure.DESCRIPTORS), tree.total(Measure.THREADS), tree.size
                values |= zip(_TOTALS, (tree.memory(), *counts), strict=True)
                if self._pss.is_due(now, tree.total(Measure.MEMORY)):
                    values |= self._pss.read(now, tree.running) | {UNMAPPED: self._unmapped()}
            self.recorder.add(now, values)
            yield now, values

    def recording(
        self, ended_normally: bool, is_ignored: Callable[[str], bool] = lambda _: False
    ) -> Recording:
        recording = self.recorder.recording()
        totals = {one.name: one for one in recording.series}
        if TREE_MEMORY not in totals:  # It ended before the first sample.
            return replace(recording, series=[bytes_or_count(Measure.MEMORY.value)])
        tree = TreeSeries(self.tree, totals[TREE_MEMORY], ended_normally, is_ignored)
        judged = {TREE_MEMORY: tree.piles_up, PSS: self._pss.has_forks, "up": True}
        series = tree.series + [
            replace(one, is_total=True, has_exited=ended_normally)
            if judged.get(one.name)
            else replace(one, left_out="it moves as workers come and go")
            for one in recording.series
        ]
        notes, warnings = [*recording.notes, *dict.fromkeys(tree.notes)], list[str]()
        if PSS not in totals and any(one.inherited_bytes for one in self.tree.members):
            notes.append(f"{PSS} could not be read in time, so copy-on-write is not judged")
        if UNMAPPED in totals and _keeps_growing(unmapped := totals[UNMAPPED].values):
            (warnings if self.tree.uses_shared_memory else notes).append(
                f"/dev/shm gained {format_size(unmapped.max())} that no process of the tree maps,"
                " so its owner cannot be seen: look there for segments that are never unlinked"
            )
        return replace(recording, series=series, notes=notes, warnings=warnings)

    def _affordable_interval(self) -> float:
        """PSS has a share of its own, so its cost is left out."""
        before, self._cpu = self._cpu, time.thread_time() - self._pss.cpu_seconds
        if before is not None:
            self._cost += (self._cpu - before - self._cost) / 8
            self._spent += self._cpu - before
        return self._cost / CORE_SHARE if self._spent > FREE_CPU_SECONDS else 0.0

    def _unmapped(self) -> int:
        """The bytes in the files of /dev/shm that are new, and that no process of the tree maps."""
        mapped = {int(key.split()[-1]) for one in self.tree.running for key in one.segments}
        files = procfs.list_shared_files()
        return sum(files[inode] for inode in files.keys() - self._earlier_files.keys() - mapped)


def _keeps_growing(sizes: Floats) -> bool:
    tenths = lows_of(sizes, 10)
    return repeated_rise(tenths) >= DEFAULT_MIN_BYTES and bool(np.diff(tenths[5:]).any())
