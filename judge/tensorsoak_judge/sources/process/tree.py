"""Follows a process and all that descend from it, and keeps the history of each."""

import os
from contextlib import suppress
from heapq import nlargest

from tensorsoak_judge.model.recording import BRIEF_SECONDS
from tensorsoak_judge.sources.process import procfs
from tensorsoak_judge.sources.process.member import UNREADABLE, Measure, Member

MAX_SERIES_PER_MEASURE = 32


class Tree:
    """A process stays in it when it gets another parent, or starts a session of its own."""

    def __init__(self, root: int, adopter: int | None = None) -> None:
        """`adopter` is the process that takes in the tree's orphans."""
        self.root = root
        self.forgotten = 0
        """How many short-lived processes were seen, and have no history any more."""
        self.uses_shared_memory = False
        self._adopter = adopter
        self._listed: set[tuple[int, int]] = set()
        self._present: dict[int, Member] = {}
        self._departed: dict[Member, dict[Measure, float]] = {}
        """With their growth in each measure."""

    @property
    def members(self) -> list[Member]:
        return [*self._departed, *self._present.values()]

    @property
    def running(self) -> list[Member]:
        return [member for member in self._present.values() if member.status]

    @property
    def size(self) -> int:
        return len(self._present)

    @property
    def is_up(self) -> bool:
        return self.root in self._present and self._present[self.root].status is not None

    def sample(self, now: float) -> None:
        joined = self._update_members(now)
        for member in list(self._present.values()):
            member.sample(now)
            self.uses_shared_memory |= bool(member.segments or member.program.tracks_shared_memory)
            # Whoever watches the tree may be part of it, and grows with every sample.
            if member.pid == os.getpid() != self.root or member.program.name.endswith(
                procfs.SAMPLER
            ):
                del self._present[member.pid]
        for member in joined:
            parent = self._present.get(member.lineage.parent)
            if member.lineage.is_fork and member.status and parent and parent.status:
                sizes = member.status.anonymous_bytes, parent.status.anonymous_bytes
                member.inherited_bytes = min(sizes)

    def total(self, measure: Measure) -> float:
        return sum(member.curves[measure].latest for member in self.running)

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
            with suppress(*UNREADABLE):
                fresh[pid] = procfs.read_lineage(pid)
        for pid, _ in self._listed - listed:
            member = self._present.get(pid)
            if member and not (pid in fresh and fresh[pid].started == member.lineage.started):
                self._retire(member, now)
        is_first, self._listed = not self._listed, listed
        joined = []
        # Parents start before their children, so one pass finds every generation.
        for pid in sorted(fresh.keys() - self._present.keys(), key=lambda p: (fresh[p].started, p)):
            if (is_first and pid == self.root) or self._descends(fresh[pid], is_first):
                joined.append(member := Member(pid, fresh[pid], now))
                self._present[pid] = member
        return joined

    def _descends(self, lineage: procfs.Lineage, is_first: bool) -> bool:
        # A parent may come and go between two samples, but its session and its group remain.
        # At the start, the root's group may also hold the other commands of a shell's pipeline.
        kin = (lineage.parent, lineage.session, *([] if is_first else [lineage.group]))
        return lineage.parent == self._adopter or any(pid in self._present for pid in kin)

    def _retire(self, member: Member, now: float) -> None:
        """A day of short jobs must not fill the memory, so only those that grew most are kept."""
        del self._present[member.pid]
        departed = self._departed
        departed[member] = {
            m: member.growth(m) if member.age >= BRIEF_SECONDS else 0 for m in Measure
        }
        kept = {one for one in departed if one.lasts(now)}
        for measure in Measure:
            growing = {one: growth[measure] for one, growth in departed.items() if growth[measure]}
            kept.update(nlargest(MAX_SERIES_PER_MEASURE, growing, key=growing.__getitem__))
        self.forgotten += len(departed) - len(kept)
        self._departed = {one: growth for one, growth in departed.items() if one in kept}
