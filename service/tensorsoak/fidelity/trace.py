"""Reads a recording of tfjs-node, and checks that it is well formed. See docs/incident.md."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError, create_model

from tensorsoak.fidelity.errors import MalformedTraceError
from tensorsoak_judge.support import BadInputError, decode

MAX_BYTES = 2**30

TraceEvent = dict[str, Any]

_ERROR = Literal["read_unknown_id", "delete_unknown_id", "input_unknown_id", "kernel", None]
_INT32 = Annotated[int, Field(ge=-(2**31), lt=2**31)]
_ON_A_BUFFER = {"name": str, "id": int | None, "error": _ERROR, "native": int | None}
_COUNTS = {"logical": int, "next_id": _INT32, "native": int}
_FIELDS: dict[str, dict[str, Any]] = {
    "meta": {"format": Literal[1], "variant": Literal["legacy", "workaround", "fixed"]},
    **dict.fromkeys(["host", "materialize", "alloc", "incref", "dispose"], _ON_A_BUFFER),
    "read": {**_ON_A_BUFFER, "aliased": bool},
    "exec": {"inputs": list[str], "aliased": bool, "error": _ERROR, "native": int},
    "jump": {"next_id": _INT32, "error": _ERROR, "native": int},
    "mark": _COUNTS,
    "end": _COUNTS,
}


def _model(op: str) -> type[BaseModel]:
    required: dict[str, Any] = {field: (kind, ...) for field, kind in _FIELDS[op].items()}
    return create_model(op, **required)


_MODELS = {op: _model(op) for op in _FIELDS}


def read_trace(path: Path) -> Iterator[tuple[int, TraceEvent]]:
    """Each event with its line number, from `meta` to `end`."""
    grammar = _Grammar()
    for line, text in _lines(path):
        try:
            event = _parse(text)
            grammar.accept(event)
        except ValueError as error:
            raise MalformedTraceError(line, str(error)) from None
        yield line, event
    if grammar.previous is None:
        raise MalformedTraceError(None, "the file is empty")
    if grammar.previous["op"] != "end":
        raise MalformedTraceError(None, "the trace is cut short: its last line is not `end`")


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        lines = re.split(r"\r\n?|\n", decode(_content(path)))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise MalformedTraceError(None, f"damaged gzip data: {error}") from None
    except (OSError, BadInputError) as error:
        raise MalformedTraceError(None, getattr(error, "strerror", None) or str(error)) from None
    return ((line, text) for line, text in enumerate(lines, 1) if text.strip())


def _content(path: Path) -> bytes:
    content = bytearray()
    with path.open("rb") as file:
        source = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        while chunk := source.read(2**20):  # one read up to the limit would reserve all of it
            content += chunk
            if len(content) > MAX_BYTES:
                raise MalformedTraceError(None, f"over {MAX_BYTES >> 20} MiB")
    return bytes(content)


def _parse(text: str) -> TraceEvent:
    try:
        event = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON: {error.msg} at column {error.colno}") from None
    except RecursionError:
        raise ValueError("not a trace event: nested too deeply") from None
    if not isinstance(event, dict):
        raise ValueError("not a JSON object")
    op = event.get("op")
    if not isinstance(op, str) or op not in _MODELS:
        raise ValueError(f"`op` must be one of {', '.join(_MODELS)}, not {_shown(op)}")
    try:
        _MODELS[op].model_validate(event, strict=True)
    except ValidationError as error:
        field, problem = error.errors()[0]["loc"][0], error.errors()[0]["msg"]
        if field not in event:
            raise ValueError(f"`{op}` needs `{field}`") from None
        problem = problem.replace("Input should", "must")
        raise ValueError(f"`{field}` {problem}, not {_shown(event[field])}") from None
    return event


def _shown(value: object) -> str:
    return json.dumps(value)[:60]


class _Grammar:
    """Which event may follow which, and which names each may use."""

    def __init__(self) -> None:
        self.previous: TraceEvent | None = None
        self._names: set[str] = set()
        self._on_host: set[str] = set()

    def accept(self, event: TraceEvent) -> None:
        self._check_order(event)
        self._check_names(event)
        self.previous = event

    def _check_order(self, event: TraceEvent) -> None:
        op, previous = event["op"], self.previous
        if (op == "meta") != (previous is None):
            raise ValueError("`meta` must be the first line, and only that")
        if previous is None:
            return
        if previous["op"] == "end":
            raise ValueError("nothing may follow `end`")
        if op == "alloc" and (previous["op"] not in ("exec", "alloc") or previous["error"]):
            raise ValueError("`alloc` must follow an `exec` that succeeded")
        count_withheld = previous["op"] == "alloc" and previous["native"] is None
        if op != "alloc" and (event["native"] is None or count_withheld):
            raise ValueError("`native` may be null only on an `alloc` that another follows")

    def _check_names(self, event: TraceEvent) -> None:
        op = event["op"]
        names = event["inputs"] if op == "exec" else []
        if "name" in _FIELDS[op]:
            names = [event["name"]]
        for name in names:
            if (name in self._names) == (op in ("host", "alloc")):
                problem = "is made twice" if name in self._names else "was never made"
                raise ValueError(f"{_shown(name)} {problem}")
            if op == "exec" and name in self._on_host:
                raise ValueError(f"the input {_shown(name)} was never materialized")
            if op == "materialize" and name not in self._on_host:
                raise ValueError(f"{_shown(name)} is not on the host")
            self._names.add(name)
            if op == "host":
                self._on_host.add(name)
            elif op == "materialize":
                self._on_host.remove(name)
