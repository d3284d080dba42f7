"""The tree's proportional set size (PSS), which shows the pages that forked workers copy."""

import time
from collections.abc import Sequence
from contextlib import suppress

from tensorsoak_judge.model.recording import BRIEF_SECONDS
from tensorsoak_judge.sources.process import procfs
from tensorsoak_judge.sources.process.member import UNREADABLE, Member

PSS, WITHOUT_COPIES = "tree_pss_bytes", "tree_pss_without_copies_bytes"
CORE_SHARE = 0.005
SHORTEST_INTERVAL = 0.4
# The kernel walks every page.
_SECONDS_PER_BYTE = 0.009 / 2**30


class PssReader:
    def __init__(self) -> None:
        self.cpu_seconds = 0.0
        self.has_forks = False
        """Whether a forked worker outlived its start-up."""
        self._read_at = self._last_cost = 0.0
        self._shared: dict[int, int] = {}
        """By the pid of a fork: the bytes that it still shared after its start-up."""

    def is_due(self, now: float, anonymous_bytes: float) -> bool:
        cost = max(self._last_cost, _SECONDS_PER_BYTE * anonymous_bytes)
        return now - self._read_at >= max(SHORTEST_INTERVAL, cost / CORE_SHARE)

    def read(self, now: float, members: Sequence[Member]) -> dict[str, float]:
        """What a worker copies as it starts is a cost of starting, and so is no copy here."""
        before = time.thread_time()
        total = without_copies = 0
        earlier, self._shared = self._shared, {}
        for member in members:
            with suppress(*UNREADABLE, KeyError):  # An old kernel does not split Pss.
                sizes = procfs.read_rollup(member.pid)
                total += sizes["Pss_Anon"] + sizes["Pss_Shmem"]  # without mapped files
                shared = 0
                if member.inherited_bytes:
                    shared = max(0, sizes["Anonymous"] - sizes["Private_Dirty"])
                    if member.age >= BRIEF_SECONDS:
                        shared = self._shared[member.pid] = earlier.get(member.pid, shared)
                        self.has_forks = True
                without_copies += max(0, sizes["Anonymous"] - shared) + sizes["Pss_Shmem"]
        self._read_at, self._last_cost = now, time.thread_time() - before
        self.cpu_seconds += self._last_cost
        return {PSS: total, WITHOUT_COPIES: without_copies} if total else {}
