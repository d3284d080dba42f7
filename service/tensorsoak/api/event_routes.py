"""The route that reads the event log, and waits for it to grow."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Annotated

from fastapi import APIRouter, FastAPI, Query, Request
from pydantic import BaseModel, Field

from tensorsoak.api.problems import documented
from tensorsoak.training.errors import BadValueError
from tensorsoak.training.events import Event
from tensorsoak.training.trainer import Trainer

MAX_WAIT_SECONDS = 3600
PARAMETERS = ("after", "wait")


class Events(BaseModel):
    events: tuple[Event, ...] = Field(description="Oldest first")
    last_sequence: int = Field(
        description="Of the latest event, or 0. Below your `after`, it shows a restarted service."
    )


class EventWaiters:
    """Requests that wait for an event. Each is a sleeping task, and holds no thread."""

    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self._changed = asyncio.Event()
        self._released = False

    @asynccontextmanager
    async def listening(self, _: FastAPI) -> AsyncIterator[None]:
        wake = partial(asyncio.get_running_loop().call_soon_threadsafe, self._wake)
        self._trainer.on_event(wake)
        try:
            yield
        finally:
            self._trainer.on_event(None)

    async def until_after(self, sequence: int) -> None:
        while self._trainer.snapshot.last_sequence <= sequence and not self._released:
            await self._changed.wait()

    def release(self) -> None:
        """Ends every wait, so that a shutdown need not."""
        self._released = True
        self._wake()

    def _wake(self) -> None:
        self._changed.set()
        self._changed.clear()


def event_routes(trainer: Trainer, waiters: EventWaiters) -> APIRouter:
    router = APIRouter(tags=["monitoring"], lifespan=waiters.listening)

    @router.get("/v1/events", responses=documented(422))
    async def events(
        request: Request,
        after: Annotated[int, Query(ge=0, description="Only events after this `sequence`")] = 0,
        wait: Annotated[
            float,
            Query(ge=0, le=MAX_WAIT_SECONDS, description="With none, seconds to wait for one"),
        ] = 0,
    ) -> Events:
        """The most recent jumps, wraps, collisions, faults and failures."""
        for name in request.query_params:
            if name not in PARAMETERS:
                raise BadValueError(name, f"unknown parameter; it takes {', '.join(PARAMETERS)}")
        trainer.mark_events_read(after)
        if wait:
            ends = [*map(asyncio.create_task, (waiters.until_after(after), _until_gone(request)))]
            try:
                await asyncio.wait(ends, timeout=wait, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in ends:
                    task.cancel()
        snapshot = trainer.snapshot
        later = tuple(event for event in snapshot.events if event.sequence > after)
        return Events(events=later, last_sequence=snapshot.last_sequence)

    return router


async def _until_gone(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
