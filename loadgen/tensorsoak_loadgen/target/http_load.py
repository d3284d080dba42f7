"""Open-loop load on the read routes.

Requests are due on a schedule, and latency runs from then. So a slow server cannot hide by slowing
the client down.
"""

import math
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count, cycle
from typing import Self

import httpx

from tensorsoak_judge.support import open_client
from tensorsoak_loadgen.target.client import READ_ROUTES

WORKERS = 16
MAX_BACKLOG = 1000
TIMEOUT_SECONDS = 5
BUCKET_RATIO = 1.02  # latencies are counted in buckets this far apart, so memory stays flat


@dataclass(frozen=True)
class LoadResult:
    rate: float
    requests: int
    errors: dict[str, int]
    latency_ms: dict[str, float]
    """Of the requests that succeeded: p50, p90, p99 and max."""


class HttpLoad:
    def __init__(self, url: str, rate: float) -> None:
        self._url, self._rate = url, rate
        self._client = open_client(url, TIMEOUT_SECONDS)
        self._workers = ThreadPoolExecutor(WORKERS)
        self._backlog = threading.Semaphore(MAX_BACKLOG)
        self._scheduler = threading.Thread(target=self._schedule, daemon=True)
        self._stop = threading.Event()
        self._lock = threading.Lock()
        self._buckets: Counter[int] = Counter()
        self._errors: Counter[str] = Counter()

    def __enter__(self) -> Self:
        self._scheduler.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        self._scheduler.join()
        self._workers.shutdown()
        self._client.close()

    def result(self) -> LoadResult:
        shares = {"p50": 0.5, "p90": 0.9, "p99": 0.99, "max": 1.0} if self._buckets else {}
        latencies = {name: round(self._quantile(share) * 1000, 2) for name, share in shares.items()}
        requests = self._buckets.total() + self._errors.total()
        return LoadResult(self._rate, requests, dict(self._errors), latencies)

    def _quantile(self, share: float) -> float:
        left = share * self._buckets.total()
        for bucket in sorted(self._buckets):
            if (left := left - self._buckets[bucket]) <= 0:
                break
        return BUCKET_RATIO**bucket

    def _schedule(self) -> None:
        start = time.monotonic()
        for number, route in zip(count(), cycle(READ_ROUTES)):
            due = start + number / self._rate
            if self._stop.wait(due - time.monotonic()):
                return
            if self._backlog.acquire(blocking=False):
                self._workers.submit(self._request, due, route)
            else:
                self._count_error("not sent")

    def _request(self, due: float, route: str) -> None:
        self._backlog.release()
        if self._stop.is_set() and time.monotonic() - due > 1:
            self._count_error("not sent")  # A backlog is not worked off after the run.
            return
        try:
            status = self._client.get(self._url + route).status_code
        except httpx.HTTPError as error:
            self._count_error(type(error).__name__)
            return
        if status != 200:
            self._count_error(f"status {status}")
            return
        latency = max(time.monotonic() - due, 1e-6)
        with self._lock:
            self._buckets[math.ceil(math.log(latency, BUCKET_RATIO))] += 1

    def _count_error(self, kind: str) -> None:
        with self._lock:
            self._errors[kind] += 1
