"""A Markdown table, alone or in the text of an issue."""

import re
from collections.abc import Iterator
from itertools import chain

from tensorsoak_judge.sources.files.cells import Row, TextTable, head_of, numbered_lines, to_columns
from tensorsoak_judge.sources.files.formats.delimited import is_summary
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.support.printing import Note

_RULE = re.compile(r"^(?=.*\|)[ \t>]*\|?([ \t]*:?-+:?[ \t]*(\||$))+[ \t]*$", re.M)
# Emphasis, a sign for "about", and a remark or an emoji after the value.
_DECORATION = re.compile(r"\*+|`|<br ?/?>|^_+|_+$|^[~≈] ?(?=\d)|(?<=\S) +(\(.*\)|[^\w\s%(]+)$")
_MIN_ROWS = 4


def recognises(text: str) -> bool:
    return bool(_RULE.search(head_of(text)))


def read(text: str, note: Note) -> TextTable:
    tables = sorted(_tables(text), key=lambda table: -len(table[1]))
    (names, rows), *others = tables
    if others and len(others[0][1]) >= _MIN_ROWS:
        first, second = sorted((rows[0][0], others[0][1][0][0]))
        raise BadInputError(
            f"it has a table at line {first} and another at line {second}: judge each alone"
        )
    if others:
        note(f"tables of under {_MIN_ROWS} rows are left out: {len(others)}")
    while rows and is_summary(rows[-1][1][0]):
        note(f"line {rows.pop()[0]} is left out: it is a footer")
    return TextTable(to_columns(names, rows), delimiter="|")


def _tables(text: str) -> Iterator[tuple[list[str], list[Row]]]:
    names: list[str] = []
    rows: list[Row] = []
    above = ""
    for line, words in chain(numbered_lines(text), [(0, "")]):
        if names and "|" not in words:
            yield names, rows
            names, rows = [], []
        elif _RULE.match(words):
            names = names or [re.sub(r"\*+|`", "", cell) for cell in _cells(above)]
        elif names:
            cells = [_plain(cell) for cell in _cells(words)]
            if any(cells[len(names) :]):
                raise BadInputError(
                    f"line {line} has {len(cells)} cells, but the header has {len(names)}"
                )
            rows.append((line, (cells + [""] * len(names))[: len(names)]))
        above = words if words.strip() else above


def _cells(line: str) -> list[str]:
    inner = line.strip().lstrip("> ").removeprefix("|").removesuffix("|")
    return [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", inner)]


def _plain(cell: str) -> str:
    return _DECORATION.sub("", _DECORATION.sub("", cell).strip())
