"""Reads a recording of tfjs-node, and checks that it is well formed. See docs/traces.md."""

import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from tensorsoak.fidelity.errors import MalformedTraceError

FORMAT = 1
MAX_LINE_CHARACTERS = 2**20
VARIANTS = ("legacy", "workaround", "fixed")
ERRORS = ("read_unknown_id", "delete_unknown_id", "input_unknown_id", "kernel")

TraceEvent = dict[str, Any]


def _is_int(value: object) -> bool:
    return type(value) is int


_FIELDS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "format": (str(FORMAT), lambda value: _is_int(value) and value == FORMAT),
    "variant": (" or ".join(VARIANTS), lambda value: value in VARIANTS),
    "name": ("a string", lambda value: isinstance(value, str)),
    "inputs": (
        "a list of names",
        lambda value: isinstance(value, list) and all(isinstance(name, str) for name in value),
    ),
    "id": ("an integer", lambda value: value is None or _is_int(value)),
    "next_id": ("a 32-bit integer", lambda value: _is_int(value) and -(2**31) <= value < 2**31),
    "native": ("an integer", lambda value: value is None or _is_int(value)),
    "logical": ("an integer", _is_int),
    "aliased": ("true or false", lambda value: isinstance(value, bool)),
    "error": (f"null or one of {', '.join(ERRORS)}", lambda value: value in (None, *ERRORS)),
}
_ON_A_BUFFER = ("name", "id", "error", "native")
_REQUIRED = {
    "meta": ("format", "variant"),
    "host": _ON_A_BUFFER,
    "materialize": _ON_A_BUFFER,
    "alloc": _ON_A_BUFFER,
    "incref": _ON_A_BUFFER,
    "dispose": _ON_A_BUFFER,
    "read": (*_ON_A_BUFFER, "aliased"),
    "exec": ("inputs", "aliased", "error", "native"),
    "jump": ("next_id", "error", "native"),
    "mark": ("logical", "next_id", "native"),
    "end": ("logical", "next_id", "native"),
}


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
    line = 0
    try:
        with path.open("rb") as file:
            binary = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
            wide = binary.peek(2)[:2] in (b"\xff\xfe", b"\xfe\xff")  # PowerShell writes UTF-16
            reader = io.TextIOWrapper(binary, "utf-16" if wide else "utf-8-sig")
            while text := reader.readline(MAX_LINE_CHARACTERS):
                line += 1
                if len(text) == MAX_LINE_CHARACTERS:
                    raise MalformedTraceError(line, f"over {MAX_LINE_CHARACTERS:,} characters")
                if text.strip():
                    yield line, text
    except UnicodeError:
        raise MalformedTraceError(None, "not UTF-8 text, plain or gzipped") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise MalformedTraceError(None, f"damaged gzip data: {error}") from None
    except OSError as error:
        raise MalformedTraceError(None, error.strerror or str(error)) from None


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
    if not isinstance(op, str) or op not in _REQUIRED:
        raise ValueError(f"`op` must be one of {', '.join(_REQUIRED)}, not {_shown(op)}")
    for field in _REQUIRED[op]:
        accepted, accepts = _FIELDS[field]
        if field not in event:
            raise ValueError(f"`{op}` needs `{field}`")
        if not accepts(event[field]):
            raise ValueError(f"`{field}` must be {accepted}, not {_shown(event[field])}")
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
        if "name" in _REQUIRED[op]:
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
