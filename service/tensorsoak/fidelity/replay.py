"""Drives the trainer's own backend and C table with a recording, and compares every result.

Traces omit values, so each buffer here holds its own number. Whose data an ID leads to is then
read back from the table, not tracked on the side.
"""

import json
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tensorsoak.fidelity.trace import TraceEvent, read_trace
from tensorsoak.runtime.backend import Backend, Buffer
from tensorsoak.runtime.errors import TensorsoakError, UnknownIdError
from tensorsoak.runtime.policy import MAX_ID_BITS, Policy


@dataclass(frozen=True)
class Difference:
    line: int
    op: str
    field: str
    recorded: object
    replayed: object

    def __str__(self) -> str:
        return (
            f"line {self.line} ({self.op}): `{self.field}` is {json.dumps(self.recorded)}"
            f" in the trace and {json.dumps(self.replayed)} here"
        )


@dataclass(frozen=True)
class Outcome:
    events: int
    difference: Difference | None
    """The first one."""
    unexplained_refusals: list[int]
    """Lines where a kernel refused inputs that were not aliased. Replay cannot check why."""


def replay(path: Path) -> Outcome:
    """Raises MalformedTraceError if the file is malformed anywhere, even past a difference."""
    trace = read_trace(path)
    _, meta = next(trace)
    events, difference, unexplained = 1, None, []
    with closing(Backend(Policy(meta["variant"]), MAX_ID_BITS, None)) as backend:
        player = _Player(backend)
        for line, event in trace:
            events += 1
            difference = difference or _compare(line, event, player.play(event))
            if event["op"] == "exec" and event["error"] == "kernel" and not event["aliased"]:
                unexplained.append(line)
    return Outcome(events, difference, unexplained)


def _compare(line: int, recorded: TraceEvent, replayed: TraceEvent) -> Difference | None:
    for field, value in replayed.items():
        if recorded.get(field) != value:
            return Difference(line, recorded["op"], field, recorded.get(field), value)
    return None


class _Player:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._buffers: dict[str, Buffer] = {}
        self._names: list[str] = []

    def play(self, event: TraceEvent) -> TraceEvent:
        """The fields that the recording must agree with."""
        results: TraceEvent = getattr(self, f"_{event['op']}")(event)
        if event["native"] is not None:
            results["native"] = self._backend.counts().native
        return results

    def _host(self, event: TraceEvent) -> TraceEvent:
        buffer = self._backend.write(np.array(len(self._names), np.int32))
        self._buffers[event["name"]] = buffer
        self._names.append(event["name"])
        return {"id": buffer.id, "error": None}

    def _materialize(self, event: TraceEvent) -> TraceEvent:
        return {"id": self._backend.input_id(self._buffers[event["name"]]), "error": None}

    def _alloc(self, event: TraceEvent) -> TraceEvent:
        self._host(event)
        return self._materialize(event)

    def _exec(self, event: TraceEvent) -> TraceEvent:
        ids = [self._buffers[name].id for name in event["inputs"]]
        error = _error_of(lambda: self._backend.require_inputs(ids))
        aliased = any(self._other_owner(name) is not None for name in event["inputs"])
        # A refusal depends on dtypes and shapes, which traces omit, so it is taken as recorded.
        # But a kernel runs, and can refuse, only once all of its inputs were found.
        if event["error"] == "kernel" and not error:
            error = "kernel"
        return {"aliased": aliased, "error": error}

    def _incref(self, event: TraceEvent) -> TraceEvent:
        buffer = self._buffers[event["name"]]
        self._backend.retain(buffer)
        return {"id": buffer.id, "error": None}

    def _read(self, event: TraceEvent) -> TraceEvent:
        buffer, owner = self._buffers[event["name"]], self._other_owner(event["name"])
        error = _error_of(lambda: self._backend.read(buffer))
        return {"id": buffer.id, "error": error, "aliased": owner is not None, "owner": owner}

    def _dispose(self, event: TraceEvent) -> TraceEvent:
        buffer, owner = self._buffers[event["name"]], self._other_owner(event["name"])
        entries = self._backend.counts().native
        error = _error_of(lambda: self._backend.release(buffer))
        deleted = self._backend.counts().native < entries
        return {"id": buffer.id, "error": error, "victim": owner if deleted else None}

    def _jump(self, event: TraceEvent) -> TraceEvent:
        self._backend.counter.jump(event["next_id"])
        return {"error": None}

    def _mark(self, event: TraceEvent) -> TraceEvent:
        return {"logical": self._backend.logical, "next_id": self._backend.counter.next_id}

    _end = _mark

    def _other_owner(self, name: str) -> str | None:
        try:
            owner = self._names[int(self._backend.read(self._buffers[name]))]
        except UnknownIdError:
            return None
        return None if owner == name else owner


def _error_of(action: Callable[[], object]) -> str | None:
    try:
        action()
    except TensorsoakError as error:
        return error.kind.value
    return None
