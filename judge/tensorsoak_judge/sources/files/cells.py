"""A file's columns, still as text."""

import io
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, compress, islice, zip_longest

import numpy as np
from numpy.typing import NDArray

from tensorsoak_judge.model.recording import Series
from tensorsoak_judge.support.errors import BadInputError

MAX_ROWS, MAX_CELLS, MAX_COLUMNS = 7_000_000, 30_000_000, 1000
MISSING = frozenset(
    {"", "-", "--", "\u2013", "\u2014", "?", "na", "n/a", "null", "nil", "none", "\\n", "no data"}
    | {"undefined", "nan", "inf", "+inf", "-inf", "infinity", "-infinity", "∞", "...", "…"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!"}
    | {"[n/a]", "[not supported]", "[unknown error]", "[insufficient permissions]"}
)
_MAX_NAME = 2000
_SAMPLE_SIZE = 200
_BLOCK = 1 << 16

Row = tuple[int, list[str]]
"""A line number and cells."""
Rows = NDArray[np.intp]


def lines_of(text: str) -> Iterator[str]:
    """Splits a block at a time, since a list of all lines takes many times the text's memory."""
    return chain.from_iterable(block.split("\n") for block in _blocks_of(text))


def _blocks_of(text: str) -> Iterator[str]:
    start = 0
    while (end := text.find("\n", start + _BLOCK)) >= 0:
        yield text[start:end]
        start = end + 1
    yield text[start:]


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """For a format that has a row on each line."""
    check_line_count(text, 1)
    return enumerate(lines_of(text), 1)


def head_of(text: str) -> str:
    """The start of the text, which is enough to recognise its format."""
    return text[:_BLOCK]


def is_missing(text: str) -> bool:
    return text.strip().lower() in MISSING


@dataclass(frozen=True, eq=False)
class Cells:
    name: str
    joined: str
    """A line for each cell, so that one call of a regular expression covers the column."""
    lines: Rows
    """The line number of each cell."""

    def __len__(self) -> int:
        return len(self.lines)

    def __iter__(self) -> Iterator[str]:
        return islice(lines_of(self.joined), len(self))

    @cached_property
    def filled(self) -> NDArray[np.bool_]:
        return ~np.fromiter(map(is_missing, self), bool, len(self))

    @cached_property
    def sample(self) -> list[str]:
        """Up to 200 filled cells, evenly spread over the column."""
        spread = list(islice(self, 0, None, len(self) // _SAMPLE_SIZE + 1))
        if any(map(is_missing, spread)):
            step = int(self.filled.sum()) // _SAMPLE_SIZE + 1
            spread = list(islice(compress(self, self.filled), 0, None, step))
        return [text.strip() for text in spread]

    @cached_property
    def coded(self) -> tuple[list[str], Rows]:
        """The distinct cells, and each row's index among them."""
        codes: dict[str, int] = {}
        rows = np.fromiter((codes.setdefault(text.strip(), len(codes)) for text in self), np.intp)
        return list(codes), rows

    def split(self, groups: Sequence[Rows]) -> list["Cells"]:
        """The cells of each group. A group's row numbers must be in rising order."""
        if len(groups) == 1 and len(groups[0]) == len(self):
            return [self]
        owners = np.full(len(self), len(groups))
        for i, rows in enumerate(groups):
            owners[rows] = i
        buffers = [io.StringIO() for _ in range(len(groups) + 1)]
        for owner, text in zip(owners.tolist(), self, strict=True):
            buffers[owner].write(f"{text}\n")
        return [
            replace(self, joined=buffers.pop(0).getvalue()[:-1], lines=self.lines[rows])
            for rows in groups
        ]

    def mostly(self, test: Callable[[str], object]) -> bool:
        return sum(bool(test(text)) for text in self.sample) > len(self.sample) / 2

    def row_at(self, offset: int) -> int:
        """The row that holds this offset into `joined`."""
        return self.joined.count("\n", 0, offset)

    def text_at(self, row: int) -> str:
        return next(islice(self, int(row), None)).strip()

    def error(self, row: int, problem: str) -> BadInputError:
        shown = re.sub(r"(?<=.{40}).+", "...", self.text_at(row)[:50])
        return BadInputError(f"line {self.lines[row]}, column {self.name!r}: {shown!r} {problem}")


@dataclass(frozen=True)
class TextTable:
    """The columns, and what their format states about them. The rest is inferred."""

    columns: Sequence[Cells]
    delimiter: str = ","
    has_header: bool = True
    clock: str | None = None
    keys: Sequence[str] | None = None
    """The columns that tell one series' rows from another's."""
    known: Callable[[str], Series | None] = lambda _: None
    """The role and unit that the format gives a column of this name."""
    day: str = ""
    """The date of the first row, where rows have only a time of day."""
    judges_all: bool = False
    """The user chose the columns, so none is left out."""

    @property
    def names(self) -> list[str]:
        return [cells.name for cells in self.columns]


def to_columns(names: Sequence[str], rows: Iterable[Row]) -> list[Cells]:
    """`names` may grow as `rows` are drawn. Earlier rows are empty in the later columns."""
    # One buffer a column, since the allocator would not give back many small strings.
    buffers: list[bytearray] = []
    lines, rows = array("q"), iter(rows)
    while True:
        block = list(islice(rows, _BLOCK // (10 * len(names) or _BLOCK) + 1))
        _check_size(names, len(lines) + len(block))
        buffers += (bytearray(b"\n" * len(lines)) for _ in names[len(buffers) :])
        if not block:
            break
        numbers, cells = zip(*block, strict=True)
        lines.extend(numbers)
        for buffer, texts in zip(buffers, zip_longest(*cells, fillvalue=""), strict=True):
            joined = "\n".join(texts)
            if joined.count("\n") >= len(texts):
                joined = "\n".join(text.replace("\n", " ") for text in texts)
            buffer.extend(f"{joined}\n".encode(errors="replace"))
    where = np.frombuffer(lines, np.intp)
    return [Cells(name, str(memoryview(buffers.pop(0))[:-1], "utf-8"), where) for name in names]


def check_line_count(text: str, columns: int) -> None:
    """Refuses a table that is over the limit before it is parsed, which takes far longer."""
    most = min(MAX_ROWS, MAX_CELLS // max(columns, 1))
    if text.count("\n") > most:
        # Empty lines, rules and comments are no rows, and nor is the header.
        rows = sum(1 for _ in islice(re.finditer(r"\n[^\n\d#]*+\d", text), most + 1))
        _check_size([""] * columns, rows)


def _check_size(names: Sequence[str], rows: int) -> None:
    if len(names) > MAX_COLUMNS or max(map(len, names), default=0) > _MAX_NAME:
        raise BadInputError(
            f"it is over the limit of {MAX_COLUMNS:,} columns, or {_MAX_NAME:,} characters a name"
        )
    if rows > MAX_ROWS or rows * len(names) > MAX_CELLS:
        raise BadInputError(f"it is over the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells")
