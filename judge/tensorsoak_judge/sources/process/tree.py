"""Follows a process and all that descend from it, and keeps the history of each."""

import math
import os
from array import array
from contextlib import suppress
from enum import IntEnum

import numpy as np

from tensorsoak_judge.model.recording import Floats
from tensorsoak_judge.sources.process import procfs

# The history of a process that ended is dropped once its life is under this share of the run.
BRIEF_LIFE = 0.05
_UNREADABLE = (FileNotFoundError, ProcessLookupError, PermissionError)


class Measure(IntEnum):
    MEMORY = 0
    SHARED_MEMORY = 1
    DESCRIPTORS = 2
    THREADS = 3


class Member:
    """One process of a tree. A sample that repeats the one before takes no room."""

    def __init__(self, pid: int, lineage: procfs.Lineage, now: float) -> None:
        self.pid, self.lineage = pid, lineage
        self.program = ""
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

    @property
    def life(self) -> float:
        return self.last_seen - self.first_seen

    def lasts(self, run: float) -> bool:
        return self.last_listed - self.first_seen >= BRIEF_LIFE * run

    def sample(self, now: float) -> None:
        try:
            if status := procfs.read_status(self.pid):
                self._keep(now, self._read(status))
        except _UNREADABLE:
            status = None
        self.status, self.has_ended, self.last_listed = status, status is None, now

    def values(self, measure: Measure, times: Floats) -> Floats:
        """Before its life the first value stands, and after it the last."""
        changes = np.array(self._changes).reshape(-1, 1 + len(Measure))
        rows = np.searchsorted(changes[:, 0], times, side="right") - 1
        return changes[:, 1 + measure].take(np.maximum(rows, 0))

    def _read(self, status: procfs.Status) -> tuple[float, ...]:
        self._samples += 1
        before = self.status
        # It may run another program by now, perhaps under the same name. That comes early if ever.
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


class Tree:
    """A process stays in it when it gets another parent, or starts a session of its own."""

    def __init__(self, root: int, adopter: int | None = None) -> None:
        """`adopter` is the process that takes in the tree's orphans."""
        self.root = root
        self.brief_lives = 0
        """How many processes were seen and then forgotten."""
        self._adopter = adopter
        self._listed: set[tuple[int, int]] = set()
        self._present: dict[int, Member] = {}
        self._departed: list[Member] = []
        self._root: Member | None = None

    @property
    def members(self) -> list[Member]:
        return [*self._departed, *self._present.values()]

    @property
    def size(self) -> int:
        return len(self._present)

    @property
    def is_up(self) -> bool:
        return bool(self._root and not self._root.has_ended)

    def sample(self, now: float) -> None:
        joined = self._update_members(now)
        for member in list(self._present.values()):
            member.sample(now)
            # Whoever watches the tree may be part of it, and grows with every sample.
            if member.pid == os.getpid() != self.root or member.program.endswith(procfs.SAMPLER):
                del self._present[member.pid]
        for member in joined:
            parent = self._present.get(member.lineage.parent)
            if member.lineage.is_fork and member.status and parent and parent.status:
                sizes = member.status.anonymous_bytes, parent.status.anonymous_bytes
                member.inherited_bytes = min(sizes)

    def total(self, measure: Measure) -> float:
        return sum(member.latest[measure] for member in self._present.values() if member.status)

    def memory(self) -> float:
        """A page from before a fork counts as the parent's, and a shared segment counts once."""
        private = resident_shared = 0
        segments: dict[bytes, int] = {}
        for member in self._present.values():
            if member.status:
                private += max(0, member.status.anonymous_bytes - member.inherited_bytes)
                resident_shared += member.status.resident_shared_bytes
                segments |= member.segments
        return private + min(resident_shared, sum(segments.values()))

    def _update_members(self, now: float) -> list[Member]:
        listed = procfs.list_processes()
        fresh: dict[int, procfs.Lineage] = {}
        for pid, _ in listed - self._listed:
            with suppress(*_UNREADABLE):
                fresh[pid] = procfs.read_lineage(pid)
        for pid, _ in self._listed - listed:
            member = self._present.get(pid)
            if member and not (pid in fresh and fresh[pid].started == member.lineage.started):
                self._retire(member, now)
        is_first, self._listed = not self._listed, listed
        joined = []
        # Parents start before their children, so one pass finds every generation.
        for pid in sorted(fresh.keys() - self._present.keys(), key=lambda p: (fresh[p].started, p)):
            is_root = pid == self.root and not self._root
            if is_root or self._descends(fresh[pid], is_first):
                joined.append(member := Member(pid, fresh[pid], now))
                self._present[pid] = member
                self._root = member if is_root else self._root
        return joined

    def _descends(self, lineage: procfs.Lineage, is_first: bool) -> bool:
        # A parent may come and go between two samples, but its session and its group remain.
        # At the start, the root's group may also hold the other commands of a shell's pipeline.
        kin = (lineage.parent, lineage.session, *([] if is_first else [lineage.group]))
        return lineage.parent == self._adopter or any(pid in self._present for pid in kin)

    def _retire(self, member: Member, now: float) -> None:
        del self._present[member.pid]
        member.has_ended = True
        departed = [*self._departed, member]
        self._departed = [one for one in departed if one.lasts(now)]
        self.brief_lives += len(departed) - len(self._departed)
