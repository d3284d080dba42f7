"""JSON Lines: an object on each line, whose keys are the columns."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tensorsoak_judge.model.recording import Series
from tensorsoak_judge.sources.files.cells import Row, TextTable, head_of, lines_of, to_columns
from tensorsoak_judge.sources.files.formats.lines import KIBIBYTES, Unread
from tensorsoak_judge.sources.request import Request
from tensorsoak_judge.support.errors import FormError
from tensorsoak_judge.support.printing import Note

_NODE_KEYS = ("rss", "heapTotal", "heapUsed", "external", "arrayBuffers")
# V8's heap never has less, so a smaller number was divided by its logger.
_LEAST_HEAP_BYTES = 1e6


def recognises(text: str) -> bool:
    lines = [line.strip() for line in head_of(text).split("\n") if line.strip()]
    objects = sum(bool(re.match(r'\{\s*"', line)) for line in lines)
    return objects > len(lines) / 3 or bool(re.match(r'\s*(\[\s*)?\{\s*"', head_of(text)))


def read(text: str, options: Request, note: Note) -> TextTable:
    names: list[str] = []
    columns = to_columns(names, _rows(text, names, note))
    if not names:
        raise FormError("it is JSON, but neither an object on each line nor Prometheus's answer")
    heaps = (c.sample[0] for c in columns if c.name in ("heapTotal", "heapUsed") and c.sample)
    heap = next(heaps, "")
    from_node = heap.isdecimal() and float(heap) >= _LEAST_HEAP_BYTES

    def known(name: str) -> Series | None:
        return replace(KIBIBYTES, scale=1) if from_node and name in _NODE_KEYS else None

    return TextTable(columns, known=known)


def _rows(text: str, names: list[str], note: Note) -> Iterator[Row]:
    """Adds each new key to `names`."""
    seen: set[str] = set()
    unread = Unread()
    for line, fields in _objects(text, unread):
        if not fields.keys() <= seen:
            names += [name for name in fields if name not in seen]
            seen.update(fields)
        yield line, [fields.get(name, "") for name in names]
    unread.tell(note)


def _objects(text: str, unread: Unread) -> Iterator[tuple[int, dict[str, str]]]:
    # Numbers stay as they were written, which shows how they were rounded.
    decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode
    for line, words in enumerate(lines_of(text), 1):
        try:
            if isinstance(fields := decode(words.strip().removesuffix(",")), dict):
                yield line, dict(_flat(fields))
                continue
        except (ValueError, RecursionError):
            pass
        if words.strip():
            unread.add(line)


def _flat(fields: dict[str, Any], path: str = "") -> Iterator[tuple[str, str]]:
    for key, value in fields.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{path}{key}.")
        elif value is not None:
            yield path + key, value if isinstance(value, str) else json.dumps(value)
