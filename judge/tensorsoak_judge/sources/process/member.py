"""One process of a tree, and its history."""

import math
from array import array
from collections import Counter, deque
from contextlib import suppress
from enum import IntEnum
from functools import reduce
from operator import and_

import numpy as np

from tensorsoak_judge.model.recording import Floats
from tensorsoak_judge.sources.process import procfs

UNREADABLE = (FileNotFoundError, ProcessLookupError, PermissionError)
# A process that lives for this share of the run counts towards the number of processes.
LASTING = 0.05
# Listing descriptors is slow, so it is done again only when a process is this many times as old.
_CENSUS_SPACING = 1.1


class Measure(IntEnum):
    MEMORY = 0
    SHARED_MEMORY = 1
    DESCRIPTORS = 2
    THREADS = 3


_LISTERS = {Measure.DESCRIPTORS: procfs.group_descriptors, Measure.THREADS: procfs.group_threads}


class Member:
    """A sample that repeats the one before takes no room."""

    def __init__(self, pid: int, lineage: procfs.Lineage, now: float) -> None:
        self.pid, self.lineage = pid, lineage
        self.program = procfs.Program("")
        self.first_seen = self.last_seen = now
        self.last_listed = now
        """Later than `last_seen` if it waits to be reaped."""
        self.has_ended = False
        self.status: procfs.Status | None = None
        self.segments: dict[bytes, int] = {}
        self.inherited_bytes = 0
        self.latest: tuple[float, ...] = ()
        self._changes = array("d")
        self._samples = 0
        self._census_due = 0.0
        self._first_census: dict[Measure, Counter[str]] = {}
        self._last_censuses = {measure: deque[Counter[str]](maxlen=2) for measure in _LISTERS}

    @property
    def age(self) -> float:
        return self.last_seen - self.first_seen

    def lasts(self, run: float) -> bool:
        return self.last_listed - self.first_seen >= LASTING * run

    def sample(self, now: float) -> None:
        try:
            if status := procfs.read_status(self.pid):
                self._keep(now, self._read(status))
                self._take_census()
        except UNREADABLE:
            status = None
        self.status, self.has_ended, self.last_listed = status, status is None, now

    def values(self, measure: Measure, times: Floats) -> Floats:
        """Before it started the first value stands, and after it ended the last."""
        changes = np.array(self._changes).reshape(-1, 1 + len(Measure))
        rows = np.searchsorted(changes[:, 0], times, side="right") - 1
        return changes[:, 1 + measure].take(np.maximum(rows, 0))

    def growth(self, measure: Measure) -> float:
        """It ranks processes, where there are too many for each to have a series."""
        if not self.latest:
            return 0.0
        after_start_up = np.linspace(self.first_seen + self.age / 4, self.last_seen, 10)
        return repeated_rise(np.nan_to_num(self.values(measure, after_start_up)))

    def breakdown(self, measure: Measure) -> dict[str, int]:
        """How many of each group it has gained. What is open only now and then is not counted."""
        if not (censuses := self._last_censuses.get(measure)):
            return {}
        gained = reduce(and_, censuses) - self._first_census[measure]
        return {name: count for name, count in gained.most_common(3) if count > gained.total() / 10}

    def _read(self, status: procfs.Status) -> tuple[float, ...]:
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

    def _keep(self, now: float, reading: tuple[float, ...]) -> None:
        self.last_seen = now
        if reading != self.latest:
            self._changes.extend((now, *reading))
            self.latest = reading

    def _take_census(self) -> None:
        if self.age < self._census_due:
            return
        self._census_due = _CENSUS_SPACING * self.age
        for measure, list_groups in _LISTERS.items():
            first, last = self._first_census.get(measure), self._last_censuses[measure]
            with suppress(*UNREADABLE):
                if first is None:
                    self._first_census[measure] = list_groups(self.pid)
                elif (
                    self.latest[measure] != (last[-1] if last else first).total() or len(last) == 1
                ):
                    last.append(list_groups(self.pid))


def repeated_rise(values: Floats) -> float:
    """The sum of its rises, without the largest."""
    return float(np.sort(np.maximum(np.diff(values), 0))[:-1].sum())
