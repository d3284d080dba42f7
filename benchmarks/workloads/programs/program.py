"""What the two programs in Python share."""

import random
import sys
from collections.abc import Callable, Iterator


class Program:
    def __init__(self) -> None:
        self.workload = sys.argv[1]
        self.leaks, seed, self.cache_entries, self.entry_bytes, self.ttl = map(int, sys.argv[2:])
        random.seed(seed)
        self.leaked_bytes = self._owed_bytes = self._job_bytes = 0
        self._leaked: list[object] = []
        self._job: list[object] = []

    def ticks(self) -> Iterator[list[int]]:
        for line in sys.stdin:
            yield [int(number) for number in line.split()]
            print(self.leaked_bytes, flush=True)

    def pieces(self, faulty_bytes: int, mean_size: int) -> Iterator[int]:
        """Cuts the faulty path's bytes into sizes, and carries the remainder to the next tick."""
        self._owed_bytes += faulty_bytes
        while self._owed_bytes >= mean_size:
            size = vary(mean_size)
            self._owed_bytes -= size
            yield size

    def maybe_leak(self, item: object, size: int) -> None:
        if self.leaks:
            self._leaked.append(item)
            self.leaked_bytes += size

    def hold_job(self, job_bytes: int, make: Callable[[int], object], mean_size: int) -> None:
        if not job_bytes:
            self._job.clear()
            self._job_bytes = 0
        while self._job_bytes < job_bytes:
            size = vary(mean_size)
            self._job.append(make(size))
            self._job_bytes += size


def vary(size: float) -> int:
    return int(size * random.uniform(0.2, 1.8))


def blob(size: int) -> bytes:
    return b"x" * max(1, size)
