"""JSON objects whose keys are the columns: one on each line, or an array of them."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tensorsoak_judge.model.recording import Series
from tensorsoak_judge.sources.files.cells import (
    Row,
    TextTable,
    check_line_count,
    head_of,
    lines_of,
    to_columns,
)
from tensorsoak_judge.sources.files.formats.logs import KIBIBYTES, SkippedLines
from tensorsoak_judge.sources.request import Request
from tensorsoak_judge.support.errors import BadInputError, FormError
from tensorsoak_judge.support.printing import Note

_NODE_KEYS = ("rss", "heapTotal", "heapUsed", "external", "arrayBuffers")
# V8's heap is never smaller than this, so a smaller number is not in bytes.
_MIN_HEAP_BYTES = 1e6
# An array of objects, or objects that are printed over several lines each, as jq does.
_SPANS_LINES = re.compile(r"\s*(\[\s*\{|\{[ \t]*\n)")
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]]*")
# Numbers stay as they were written, which shows how they were rounded.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def recognises(text: str) -> bool:
    lines = [line.strip() for line in head_of(text).split("\n") if line.strip()]
    objects = sum(bool(re.match(r'\{\s*"', line)) for line in lines)
    return objects > len(lines) / 3 or bool(re.match(r'\s*(\[\s*)?\{\s*"', head_of(text)))


def read(text: str, request: Request, note: Note) -> TextTable:
    names: list[str] = []
    columns = to_columns(names, _rows(text, names, note))
    if not names:
        raise FormError("it is JSON, but neither a sequence of samples nor Prometheus's answer")
    heaps = (c.sample[0] for c in columns if c.name in ("heapTotal", "heapUsed") and c.sample)
    heap = next(heaps, "")
    from_node = heap.isdecimal() and float(heap) >= _MIN_HEAP_BYTES

    def known(name: str) -> Series | None:
        return replace(KIBIBYTES, scale=1) if from_node and name in _NODE_KEYS else None

    return TextTable(columns, known=known)


def _rows(text: str, names: list[str], note: Note) -> Iterator[Row]:
    """Adds each new key to `names`."""
    seen: set[str] = set()
    skipped = SkippedLines()
    objects = _objects_in_array if _SPANS_LINES.match(text) else _objects_on_lines
    for line, fields in objects(text, skipped):
        if not fields.keys() <= seen:
            names += [name for name in fields if name not in seen]
            seen.update(fields)
        yield line, [fields.get(name, "") for name in names]
    skipped.report(note)


def _objects_in_array(text: str, skipped: SkippedLines) -> Iterator[tuple[int, dict[str, str]]]:
    """One at a time, since a large array's objects take many times the memory of its text."""
    line, start, end = 1, 0, 0
    while (between := _BETWEEN_OBJECTS.match(text, end)) and between.end() < len(text):
        line, start = line + text.count("\n", start, between.end()), between.end()
        try:
            fields, end = _DECODER.raw_decode(text, start)
            sample = dict(_flat(fields)) if isinstance(fields, dict) else None
        except json.JSONDecodeError as error:
            if "}" in text[error.pos :]:
                raise BadInputError(f"line {error.lineno} is not JSON: {error.msg}") from None
            skipped.add(line)  # The file was cut off in its last object.
            return
        except RecursionError:
            raise BadInputError(f"line {line} is nested too deeply") from None
        if sample is None:
            skipped.add(line)
        else:
            yield line, sample


def _objects_on_lines(text: str, skipped: SkippedLines) -> Iterator[tuple[int, dict[str, str]]]:
    check_line_count(text, 1)
    for line, words in enumerate(lines_of(text), 1):
        try:
            if isinstance(fields := _DECODER.decode(words.strip().removesuffix(",")), dict):
                yield line, dict(_flat(fields))
                continue
        except (ValueError, RecursionError):
            pass
        if words.strip():
            skipped.add(line)


def _flat(fields: dict[str, Any], path: str = "") -> Iterator[tuple[str, str]]:
    for key, value in fields.items():
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            value = {str(index): item for index, item in enumerate(value)}
        if isinstance(value, dict):
            yield from _flat(value, f"{path}{key}.")
        elif value is not None:
            yield path + key, value if isinstance(value, str) else json.dumps(value)
