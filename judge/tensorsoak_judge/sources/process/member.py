"""One process of a tree, and its history."""

import math
from collections import Counter, defaultdict
from contextlib import suppress
from enum import StrEnum
from functools import reduce
from operator import and_

import numpy as np

from tensorsoak_judge.sources.process import procfs
from tensorsoak_judge.sources.process.curve import Curve, repeated_rise

UNREADABLE = (FileNotFoundError, ProcessLookupError, PermissionError)
# A process that lives for this share of the run counts towards the number of processes.
LASTING = 0.05
# Listing descriptors is slow, so it is done again only when a process is this many times as old.
_CENSUS_SPACING = 1.1


class Measure(StrEnum):
    MEMORY = "memory_bytes"
    SHARED_MEMORY = "shared_memory_bytes"
    DESCRIPTORS = "descriptors"
    THREADS = "threads"


class Member:
    def __init__(self, pid: int, lineage: procfs.Lineage, now: float) -> None:
        self.pid, self.lineage = pid, lineage
        self.program = procfs.Program("")
        self.first_seen = self.last_seen = now
        self.last_listed = now
        """Later than `last_seen` if it waits to be reaped."""
        self.status: procfs.Status | None = None
        """None once it has ended."""
        self.curves = {measure: Curve() for measure in Measure}
        self.segments: dict[bytes, int] = {}
        self.inherited_bytes = 0
        self._samples = 0
        self._census_due = 0.0
        self._censuses: dict[Measure, list[Counter[str]]] = defaultdict(list)
        """The first, and the last two."""

    @property
    def age(self) -> float:
        return self.last_seen - self.first_seen

    def lasts(self, run: float) -> bool:
        return self.last_listed - self.first_seen >= LASTING * run

    def sample(self, now: float) -> None:
        try:
            if status := procfs.read_status(self.pid):
                for curve, value in zip(self.curves.values(), self._read(status), strict=True):
                    curve.add(now, value)
                self.last_seen = now
                self._take_census()
        except UNREADABLE:
            status = None
        self.status, self.last_listed = status, now

    def growth(self, measure: Measure) -> float:
        """It ranks processes, where there are too many for each to have a series."""
        after_start_up = np.linspace(self.first_seen + self.age / 4, self.last_seen, 10)
        return repeated_rise(np.nan_to_num(self.curves[measure].values(after_start_up)))

    def breakdown(self, measure: Measure) -> dict[str, int]:
        """How many of each group it has gained. What is open only now and then is not counted."""
        if len(censuses := self._censuses[measure]) < 2:
            return {}
        gained = reduce(and_, censuses[1:]) - censuses[0]
        return {name: count for name, count in gained.most_common(3) if count > gained.total() / 10}

    def _read(self, status: procfs.Status) -> tuple[float, ...]:
        """A value for each measure."""
        self._samples += 1
        before = self.status
        # An exec may keep the name, and comes early if ever: so look again at samples 1, 2, 4...
        if not before or status.name != before.name or self._samples.bit_count() == 1:
            self.program = procfs.read_program(self.pid)
            if not procfs.read_lineage(self.pid).is_fork:
                self.inherited_bytes = 0
        descriptors = math.nan
        with suppress(PermissionError):
            descriptors = procfs.count_descriptors(self.pid)
            if status.resident_shared_bytes != (before.resident_shared_bytes if before else 0):
                self.segments = procfs.read_shared_segments(self.pid)
        return status.anonymous_bytes, sum(self.segments.values()), descriptors, status.threads

    def _take_census(self) -> None:
        if self.age < self._census_due:
            return
        self._census_due = _CENSUS_SPACING * self.age
        for measure, list_groups in (
            (Measure.DESCRIPTORS, procfs.group_descriptors),
            (Measure.THREADS, procfs.group_threads),
        ):
            kept = self._censuses[measure]
            # A first change is confirmed by one more census, even if the count stays the same.
            if len(kept) in (0, 2) or self.curves[measure].latest != kept[-1].total():
                with suppress(*UNREADABLE):
                    kept.append(list_groups(self.pid))
                    del kept[1:-2]
