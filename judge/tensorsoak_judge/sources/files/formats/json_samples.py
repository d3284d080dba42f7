"""JSON objects whose keys are the columns: one on each line, or an array of them."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tensorsoak_judge.model.recording import Series
from tensorsoak_judge.sources.files.cells import Row, TextTable, head_of, numbered_lines
from tensorsoak_judge.sources.files.formats.logs import KIBIBYTES, log_columns
from tensorsoak_judge.support.errors import BadInputError, FormError
from tensorsoak_judge.support.printing import Note

_NODE_KEYS = ("rss", "heapTotal", "heapUsed", "external", "arrayBuffers")
# V8's heap is never smaller than this, so a smaller number is not in bytes.
_MIN_HEAP_BYTES = 1e6
# An array of objects, or objects that are printed over several lines each, as jq does.
_SPANS_LINES = re.compile(r"\s*(\[\s*\{|\{[ \t]*\n)")
_NEXT_VALUE = re.compile(r"[^\s,\[\]]")
# Numbers stay as they were written, which shows how they were rounded.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def recognises(text: str) -> bool:
    lines = [line.strip() for line in head_of(text).split("\n") if line.strip()]
    objects = sum(bool(re.match(r'\{\s*"', line)) for line in lines)
    return objects > len(lines) / 3 or bool(re.match(r'\s*(\[\s*)?\{\s*"', head_of(text)))


def read(text: str, note: Note) -> TextTable:
    names: list[str] = []
    try:
        columns = log_columns(names, _rows(text, names), note)
    except RecursionError:
        raise BadInputError("its JSON is nested too deeply") from None
    if not names:
        raise FormError("it is JSON, but neither a sequence of samples nor Prometheus's answer")
    heaps = (c.sample[0] for c in columns if c.name in ("heapTotal", "heapUsed") and c.sample)
    heap = next(heaps, "")
    from_node = heap.isdecimal() and float(heap) >= _MIN_HEAP_BYTES

    def known(name: str) -> Series | None:
        return replace(KIBIBYTES, scale=1) if from_node and name in _NODE_KEYS else None

    return TextTable(columns, known=known)


def _rows(text: str, names: list[str]) -> Iterator[Row]:
    """Adds each new key to `names`."""
    seen: set[str] = set()
    objects = _objects_in_array if _SPANS_LINES.match(text) else _objects_on_lines
    for line, value in objects(text):
        fields = dict(_flat(value)) if isinstance(value, dict) else {}
        if not fields.keys() <= seen:
            names += [name for name in fields if name not in seen]
            seen.update(fields)
        yield line, [fields.get(name, "") for name in names] if fields else []


def _objects_in_array(text: str) -> Iterator[tuple[int, Any]]:
    """One at a time, since a large array's objects take many times the memory of its text."""
    line, start, end = 1, 0, 0
    while found := _NEXT_VALUE.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            if "}" in text[error.pos :]:
                raise BadInputError(f"line {error.lineno} is not JSON: {error.msg}") from None
            value, end = None, len(text)  # The file was cut off in its last object.
        yield line, value


def _objects_on_lines(text: str) -> Iterator[tuple[int, Any]]:
    for line, words in numbered_lines(text):
        try:
            yield line, _DECODER.decode(words.strip().removesuffix(","))
        except ValueError:
            if words.strip():
                yield line, None


def _flat(fields: dict[str, Any], path: str = "") -> Iterator[tuple[str, str]]:
    for key, value in fields.items():
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            value = {str(index): item for index, item in enumerate(value)}
        if isinstance(value, dict):
            yield from _flat(value, f"{path}{key}.")
        elif value is not None:
            yield path + key, value if isinstance(value, str) else json.dumps(value)
