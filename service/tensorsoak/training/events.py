"""A bounded log of what happened to the run."""

import logging
import time
from collections import deque
from dataclasses import dataclass, replace
from enum import StrEnum

MAX_EVENTS = 256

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
    sequence: int
    time: float
    """Seconds since the Unix epoch."""
    step: int
    kind: EventKind
    message: str
    count: int
    """Wraps or collisions in a row share the entry of the first."""


class EventLog:
    def __init__(self) -> None:
        self._events: deque[Event] = deque(maxlen=MAX_EVENTS)
        self.recent: tuple[Event, ...] = ()
        self.totals = dict.fromkeys(EventKind, 0)

    def add(self, kind: EventKind, step: int, message: str, count: int = 1) -> None:
        self.totals[kind] += count
        last = self._events[-1] if self._events else None
        # An 8-bit counter wraps 80 times a second, which would push all else out of the log.
        if last and last.kind is kind and kind in _REPEATING:
            self._events[-1] = replace(last, count=last.count + count)
        else:
            sequence = last.sequence + 1 if last else 1
            self._events.append(Event(sequence, time.time(), step, kind, message, count))
            logger.info("step %d: %s: %s", step, kind, message)
        self.recent = tuple(self._events)
