"""From the text of a CSV file to named columns of text."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from tensorsoak_judge.errors import BadInputError
from tensorsoak_judge.importers.cells import Cells
from tensorsoak_judge.importers.clock import is_time_name
from tensorsoak_judge.importers.dates import is_date_or_clock
from tensorsoak_judge.importers.numbers import is_number
from tensorsoak_judge.recording import Note
from tensorsoak_judge.samples_file import TIME_COLUMN, from_spreadsheet_text

MAX_ROWS = 3_000_000
MAX_CELLS = 30_000_000
MAX_COLUMNS = 1000
_MAX_NAME = 2000
_HEAD_ROWS = 100
# A comma comes last: it may be the decimal mark of a file that has one of the others.
_DELIMITERS = "\t;|,"
_UNIT_CELL = re.compile(r"[(\[]?(m?s|sec|seconds|min|h|count|b|bytes|[kmgt]i?b|%|-|)[)\]]?", re.I)
_SUMMARY = re.compile(r"(grand )?total|sum|summe|average|avg|mean|min|max", re.I)

Row = tuple[int, list[str]]
"""A line number and cells."""


@dataclass(frozen=True)
class Table:
    columns: list[Cells]
    delimiter: str


def read_table(text: str, note: Note) -> Table:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if declared := re.match(r'"?sep=(.)"?[,;\t]*\n', text, re.I):
        delimiter, text = declared[1], text[declared.end() - 1 :]
    else:
        delimiter = _find_delimiter(text)
    if delimiter == '"':
        raise BadInputError("line 1: a quote cannot be the separator")
    if text.count("\n") > MAX_ROWS or text.count(delimiter) > MAX_CELLS:
        raise BadInputError(f"it is over the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells")

    unfinished = not text.endswith("\n")
    if unfinished and text.rpartition("\n")[2].count('"') % 2:
        text += '"'
    header, names, last_header_line = _find_header(list(islice(_rows(text, delimiter), _HEAD_ROWS)))
    width = len(names)
    if width > MAX_COLUMNS or max(map(len, names)) > _MAX_NAME:
        raise BadInputError(
            f"line {last_header_line}: over the limit of {MAX_COLUMNS:,} columns,"
            f" or of {_MAX_NAME:,} characters in a name"
        )

    # One flat list, since a list for each row keeps the garbage collector busy.
    cells: list[str] = []
    lines: list[int] = []
    short = False
    for line, row in _rows(text, delimiter):
        if line <= last_header_line or row == header:
            continue
        if short := len(row) < width:
            row += [""] * (width - len(row))
            if len(cells) > MAX_CELLS:
                raise BadInputError(f"it is over the limit of {MAX_CELLS:,} cells")
        elif len(row) > width and "".join(row[width:]).strip():
            raise BadInputError(
                f"line {line} has {len(row)} cells, but the header has {width}:"
                f" is there a {delimiter!r} in a cell that is not quoted?"
            )
        cells += row[:width]
        lines.append(line)
    if lines and text.count('"') % 2 and any("\n" in cell for cell in cells[-width:]):
        raise BadInputError(f"line {lines[-1]}: a quote is not closed")
    if unfinished and lines and (short or names[0] == TIME_COLUMN or _looks_cut(cells, width)):
        note(f"line {lines.pop()} is left out: the file seems cut off in it")
        del cells[-width:]
    while lines and _is_footer(cells[-width:]):
        note(f"line {lines.pop()} is left out: it is a footer")
        del cells[-width:]
    return Table([Cells(name, cells[i::width], lines) for i, name in enumerate(names)], delimiter)


def _find_delimiter(text: str) -> str:
    unquoted = re.sub(r'"[^"\n]*"', "", text[:200_000])
    lines = [line for line in unquoted.split("\n") if line.strip() and line[0] != "#"][:_HEAD_ROWS]
    for delimiter in _DELIMITERS + " ":
        if sum(delimiter in line.strip(" ") for line in lines) > len(lines) / 2:
            return delimiter
    return max(reversed(_DELIMITERS), key=unquoted.count)


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    """All but the empty rows and the comments."""
    source = io.StringIO(re.sub(r"(?m)^ +", "", text) if delimiter == " " else text)
    reader = csv.reader(source, delimiter=delimiter, skipinitialspace=True)
    line, seen_data = 1, False
    try:
        for row in reader:
            # Above the data, a row that starts with # may be the header.
            if "".join(row).strip() and not (
                seen_data and row[0].startswith("#") and not _is_data(row)
            ):
                seen_data = seen_data or _is_data(row)
                yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise BadInputError(
            f"line {line}: a cell is too long, or its quote is not closed"
        ) from None


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date_or_clock(cell)


def _is_data(row: Sequence[str]) -> bool:
    row = row[:MAX_COLUMNS]
    return len(row) > 1 and (_is_value(row[0]) or sum(map(_is_value, row)) > 1)


def _is_units(row: Sequence[str]) -> bool:
    return any(row[1:]) and all(_UNIT_CELL.fullmatch(cell.strip()) for cell in row[1:])


def _find_header(head: list[Row]) -> tuple[list[str], list[str], int]:
    """The header as written, the columns' names, and the line that the data follow."""
    is_data = [_is_data(row) for _, row in head]
    start = next((i for i in range(len(head)) if all(is_data[i : i + 3])), len(head))
    above = [i for i in range(start) if not is_data[i] and len(head[i][1]) > 1]
    unit_rows = [i for i in above if i - 1 in above and _is_units(head[i][1])]
    above = [i for i in above if i not in unit_rows]
    if not above:
        if start == len(head):
            raise BadInputError(
                f"line {head[0][0] if head else 1}: expected a time column and at least one series,"
                " separated by commas, semicolons or tabs"
            )
        return [], [f"column {i + 1}" for i in range(len(head[start][1]))], head[start][0] - 1

    # Titles come before the header. They may be wider than the data, but no fuller than it is.
    width = max((len(row) for _, row in head[start:]), default=MAX_COLUMNS)

    def likelihood(i: int) -> tuple[int, bool, int]:
        words = [cell for cell in head[i][1][:MAX_COLUMNS] if cell.strip() and not _is_value(cell)]
        return min(len(words), width - 1), any(map(is_time_name, words)), i

    best = max(above, key=likelihood)
    line, header = head[best]
    names = [from_spreadsheet_text(cell).strip() for cell in header]
    names[0] = re.sub(r"^#\s*(?=\w)", "", names[0])
    if best + 1 in unit_rows:
        line, units = head[best + 1]
        for i, unit in enumerate(cell.strip("()[] -") for cell in units[: len(names)]):
            names[i] += f" ({unit})" if unit and unit != "count" else ""
    return header, names, line


def _looks_cut(cells: list[str], width: int) -> bool:
    """Editors leave out the last newline too, so only a last number that lost its shape is cut."""
    if len(cells) < 2 * width or not is_number(above := cells[-1 - width]):
        return False
    last, above = (
        re.sub(r"\d", "0", re.sub(r"[.,]\d*(?![\d.,])", "", c)) for c in (cells[-1], above)
    )
    return last != above and above.startswith(last) and bool(last)


def _is_footer(row: Sequence[str]) -> bool:
    first = next(cell for cell in row if cell.strip()).strip(" :")
    return bool(_SUMMARY.fullmatch(first)) or (not _is_value(first) and not _is_data(row))
