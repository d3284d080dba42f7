"""A real server process for a benchmark to drive, on loopback."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import httpx
import psutil

from tensorsoak.cli.soak import SERVE
from tensorsoak_loadgen.target.client import Json
from tensorsoak_loadgen.target.launch import launched

FORWARD = "/v1/counter/fast-forward"


@dataclass(frozen=True)
class Service:
    url: str
    client: httpx.Client
    process: psutil.Process

    def call(self, method: str, path: str, **body: object) -> Json:
        answer: Json = (
            self.client.request(method, path, json=body or None).raise_for_status().json()
        )
        return answer

    def status(self) -> Json:
        return self.call("GET", "/v1/status")

    def wait(self, condition: Callable[[Json], object], seconds: float, every: float = 0.1) -> Json:
        deadline = time.monotonic() + seconds
        while not condition(status := self.status()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"still waiting after {seconds} s: {status}")
            time.sleep(every)
        return status

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])

    def resident_bytes(self) -> int:
        return self.process.memory_info().rss


@contextmanager
def serving(*flags: str) -> Iterator[Service]:
    with (
        launched([*SERVE, *flags]) as (url, child),
        httpx.Client(base_url=url, timeout=30, trust_env=False) as client,
    ):
        service = Service(url, client, psutil.Process(child.pid))
        service.status()
        yield service


def has_forwarded(status: Json) -> bool:
    return bool(status["fast_forward"]["state"] != "running")


def conclude(checks: dict[str, bool]) -> bool:
    for claim, holds in checks.items():
        print(f"{'ok  ' if holds else 'FAIL'} {claim}", flush=True)
    return all(checks.values())
