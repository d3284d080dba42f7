"""A bounded log of what happened to the run."""

import logging
import time
from collections import deque
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Annotated

from pydantic import Field

MAX_EVENTS = 256
# Repeats this close to the first always share its entry, so no reader can make them flood the log.
BURST_SECONDS = 1.0

logger = logging.getLogger("tensorsoak")


class EventKind(StrEnum):
    JUMP = "jump"
    WRAP = "wrap"
    COLLISION = "collision"
    FAULT = "fault"
    FAST_FORWARD = "fast_forward"
    FAILURE = "failure"
    PATCH = "patch"
    RESET = "reset"


_REPEATING = (EventKind.WRAP, EventKind.COLLISION)


@dataclass(frozen=True)
class Event:
    sequence: Annotated[int, Field(description="Rises by 1, and outlives a reset")]
    time: Annotated[float, Field(description="Seconds since the Unix epoch")]
    step: Annotated[int, Field(description="Of the run that it happened in")]
    kind: Annotated[EventKind, Field(description="What happened")]
    message: Annotated[str, Field(description="The details, for people")]
    count: Annotated[
        int, Field(description="Wraps or collisions in a row share the entry of the first")
    ]
    client: Annotated[
        str | None,
        Field(description='The name of its sender, "" if it gave none, or null for the service'),
    ]


class EventLog:
    def __init__(self) -> None:
        self._events: deque[Event] = deque(maxlen=MAX_EVENTS)
        self._last_added_at = 0.0
        self.recent: tuple[Event, ...] = ()
        self.totals = dict.fromkeys(EventKind, 0)
        self.read_through = 0
        """The latest entry that a reader has moved past. It would not see that entry grow."""

    def add(
        self, kind: EventKind, step: int, message: str, count: int = 1, client: str | None = None
    ) -> None:
        self.totals[kind] += count
        last = self._events[-1] if self._events else None
        if last and self._shares_entry(kind, last):
            self._events[-1] = replace(last, count=last.count + count)
        else:
            sequence = last.sequence + 1 if last else 1
            self._events.append(Event(sequence, time.time(), step, kind, message, count, client))
            self._last_added_at = time.monotonic()
            logger.info("step %d: %s: %s", step, kind, message + (f" [{client}]" if client else ""))
        self.recent = tuple(self._events)

    def _shares_entry(self, kind: EventKind, last: Event) -> bool:
        """An 8-bit counter wraps 80 times a second, which would push all else out of the log."""
        if kind is not last.kind or kind not in _REPEATING:
            return False
        in_burst = time.monotonic() - self._last_added_at < BURST_SECONDS
        return in_burst or last.sequence > self.read_through
