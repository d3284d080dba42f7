"""The last ten minutes of the gauges, for the live page's charts and its banner."""

import asyncio
import time
import uuid
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Annotated

import psutil
from fastapi import APIRouter, FastAPI, Query
from pydantic import BaseModel, Field

from tensorsoak.api.banner import Banner, decide
from tensorsoak.api.banner_measures import Reading
from tensorsoak.api.problems import documented
from tensorsoak.api.schemas import Status
from tensorsoak.training.snapshot import Snapshot

INTERVAL_SECONDS = 0.5
MAX_SAMPLES = 1200


@dataclass(frozen=True, slots=True)
class Sample:
    sequence: Annotated[int, Field(description="Rises by 1 with each sample")]
    time: Annotated[float, Field(description="Seconds since the Unix epoch")]
    step: Annotated[int, Field(description="Steps of the run")]
    logical: Annotated[int, Field(description="Tensors that the program believes it holds")]
    native: Annotated[int, Field(description="Entries in the handle table")]
    live: Annotated[int, Field(description="Tensors that are allocated, orphans included")]
    native_bytes: Annotated[int, Field(description="Native memory that is held")]
    host_bytes: Annotated[int, Field(description="What faults hold on the host")]
    resident_bytes: Annotated[int, Field(description="The process's resident memory")]
    mean_return: Annotated[float, Field(description="Of the last 100 episodes")]


class History(BaseModel):
    process: str = Field(description="Changes at a restart, when `sequence` starts again from 1")
    interval_seconds: float = Field(description="Between samples")
    capacity: int = Field(description="The most samples that are kept")
    samples: list[Sample] = Field(description="Oldest first")


class Present(BaseModel):
    """Both are from one snapshot, so that the page's words and figures agree."""

    status: Status
    banner: Banner


class Recorder:
    """Only the event loop touches it, so it needs no lock."""

    def __init__(self, read: Callable[[], Snapshot], capacity: int = MAX_SAMPLES) -> None:
        self._read = read
        self._capacity = capacity
        self._samples: deque[Sample] = deque(maxlen=capacity)
        self._readings: deque[Reading] = deque(maxlen=capacity)
        self._sequence = 0
        self._process = psutil.Process()
        self._process_name = uuid.uuid4().hex  # in a container, every restart has the same PID

    def record(self) -> None:
        snapshot = self._read()
        self._readings.append(Reading(time.monotonic(), snapshot))
        self._sequence += 1
        sample = Sample(
            sequence=self._sequence,
            time=time.time(),
            step=snapshot.step,
            logical=snapshot.logical,
            native=snapshot.native,
            live=snapshot.live,
            native_bytes=snapshot.native_bytes,
            host_bytes=snapshot.host_bytes,
            resident_bytes=self._process.memory_info().rss,
            mean_return=snapshot.mean_return,
        )
        self._samples.append(sample)

    def since(self, sequence: int) -> History:
        newest_first = list(islice(reversed(self._samples), max(0, self._sequence - sequence)))
        return History(
            process=self._process_name,
            interval_seconds=INTERVAL_SECONDS,
            capacity=self._capacity,
            samples=newest_first[::-1],
        )

    def present(self) -> Present:
        now = Reading(time.monotonic(), self._read())
        return Present(status=Status.of(now.snapshot), banner=decide([*self._readings, now]))

    @asynccontextmanager
    async def recording(self, _: FastAPI) -> AsyncIterator[None]:
        self.record()
        task = asyncio.create_task(self._keep_recording())
        try:
            yield
        finally:
            task.cancel()

    async def _keep_recording(self) -> None:
        while True:
            await asyncio.sleep(INTERVAL_SECONDS)
            # With no file descriptor to spare, resident memory cannot be read. That leaves a gap.
            with suppress(OSError):
                self.record()


def history_routes(recorder: Recorder) -> APIRouter:
    router = APIRouter(tags=["monitoring"], lifespan=recorder.recording)

    @router.get("/v1/history", responses=documented(422))
    async def history(
        since: Annotated[int, Query(ge=0, description="Only samples after this `sequence`")] = 0,
    ) -> History:
        """The counts, memory and return of the last ten minutes. It outlives a reset."""
        return recorder.since(since)

    @router.get("/page/present", include_in_schema=False)
    async def present() -> Present:
        """For the live page alone."""
        return recorder.present()

    return router
