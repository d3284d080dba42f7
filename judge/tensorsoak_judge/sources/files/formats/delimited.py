"""CSV as people have it: any separator, with titles above and a footer below, or no header."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, filterfalse, islice

from tensorsoak_judge.model.storage import TIME_COLUMN, from_spreadsheet_text
from tensorsoak_judge.sources.files.cells import (
    MAX_COLUMNS,
    Row,
    TextTable,
    check_line_count,
    head_of,
    lines_of,
    to_columns,
)
from tensorsoak_judge.sources.files.clock_column import is_time_name
from tensorsoak_judge.sources.files.dates import is_date_or_clock
from tensorsoak_judge.sources.files.numbers import is_number
from tensorsoak_judge.support.errors import BadInputError, FormError
from tensorsoak_judge.support.printing import Note

_PROSE = "its lines are text with numbers in it, and no table"
_HEAD_ROWS = _TAIL_ROWS = 100
_MAX_TITLES = 10
# A comma comes last: it may be the decimal mark of a file that has one of the others.
_DELIMITERS = "\t;|,"
_UNIT_CELL = re.compile(r"[(\[]?(m?s|sec|seconds|min|h|count|b|bytes|[kmgt]i?b|%|-|)[)\]]?", re.I)
_SIZE_WORD = re.compile(r"[kKMGT]i?B|bytes")
# A line drawn across a table, as by tabulate, mysql or rich, or psql's count of its rows.
_RULE = re.compile(
    r"[ \t|+:]*+(?:[-=_]{3}|[\u2500-\u257f]{3})[-=_ \t|+:\u2500-\u257f]*|\(\d+ rows?\)"
)
_VERTICAL_RULES = "\u2502\u2503\u2551"
_SUMMARY = re.compile(
    r"((grand )?total|sum|summe|average|avg|mean|min|max|peak|delta)( \w+)?", re.I
)


def read(text: str, note: Note) -> TextTable:
    text = _with_plain_bars(text)
    declared = re.match(r'"?sep=(.)"?[,;\t]*\n', text, re.I)
    delimiter = declared[1] if declared else _find_delimiter(text)
    if delimiter == '"':
        raise BadInputError("line 1: a quote cannot be the separator")
    rows = islice(_rows(text, delimiter), int(bool(declared)), None)
    head = list(islice(rows, _HEAD_ROWS))
    header, names, last_header_line = _find_header(_without_repeated_text(head))
    below = [row for line, row in head if line > last_header_line and row != header]
    _check_form(below, names)
    if delimiter == " " and header:
        _check_not_prose(header, below)
    check_line_count(text, len(names))
    above = [
        line
        for line, row in head
        if line <= last_header_line and row != header and _is_value(row[0])
    ]
    if above:
        note(f"lines above the table are left out: {len(above)}, from line {above[0]}")
    body = (row for row in chain(head, rows) if row[0] > last_header_line and row[1] != header)
    columns = to_columns(names, _body_rows(body, names, text, delimiter, note))
    # With no header, words between the numbers mean that the lines are sentences.
    if delimiter == " " and not header:
        for cells in columns:
            if not cells.mostly(_is_value):
                raise FormError(_PROSE)
    if len(columns[0]) and not any(cells.mostly(is_number) for cells in columns):
        raise FormError("it has no column of numbers")
    return TextTable(columns, delimiter, has_header=bool(header))


def is_summary(cell: str) -> bool:
    return bool(_SUMMARY.fullmatch(cell.strip(" :")))


def _without_repeated_text(head: list[Row]) -> list[Row]:
    """A command that is run in a loop prints its header each time."""
    rows = [row for _, row in head]
    return [head[i] for i, row in enumerate(rows) if _is_data(row) or row not in rows[:i]]


def _check_form(rows: Sequence[list[str]], names: Sequence[str]) -> None:
    misfits = sum(len(row) != len(names) and not _is_value(row[0]) for row in rows)
    if misfits > max(3, len(rows) / 3):
        raise FormError("its lines differ in form, so it is no table")


def _check_not_prose(header: list[str], rows: Sequence[list[str]]) -> None:
    """A log's messages may have the same number of words by chance, and so look like a table."""
    has_reading = any(map(is_number, header)) and not is_time_name(header[0])
    messages = sum(not _is_data(row) for row in rows)
    # A unit that stands apart from its number would be a column of its own.
    units = sum(len(row) == len(header) and any(map(_SIZE_WORD.fullmatch, row)) for row in rows)
    if has_reading or max(messages, units) > max(3, len(rows) / 3):
        raise FormError(_PROSE)


def _with_plain_bars(text: str) -> str:
    for bar in _VERTICAL_RULES:
        text = text.replace(bar, "|") if bar in head_of(text) else text
    return text


def _body_rows(
    rows: Iterator[Row], names: list[str], text: str, delimiter: str, note: Note
) -> Iterator[Row]:
    """The rows, padded to the header's width, without a footer or a cut-off last row."""
    width, short = len(names), False
    tail: deque[Row] = deque()
    for line, row in rows:
        # Between spaces, an empty cell would shift the later columns.
        if short and delimiter == " " and not _is_footer(tail[-1][1]):
            raise FormError(
                f"line {tail[-1][0]} has fewer words than the header, so it is no table"
            )
        if short := len(row) < width:
            row += [""] * (width - len(row))
        elif len(row) > width:
            if "".join(row[width:]).strip():
                raise FormError(
                    f"line {line} has {len(row)} cells, but the header has {width}:"
                    f" is there a {delimiter!r} in a cell that is not quoted?"
                )
            del row[width:]
        tail.append((line, row))
        if len(tail) > _TAIL_ROWS:
            yield tail.popleft()
    if tail and text.count('"') % 2 and any("\n" in cell.rstrip("\n") for cell in tail[-1][1]):
        raise BadInputError(f"line {tail[-1][0]}: a quote is not closed")
    cut = short or names[0] == TIME_COLUMN or (len(tail) > 1 and _looks_cut(tail[-1], tail[-2]))
    if tail and cut and not text.endswith("\n"):
        note(f"line {tail.pop()[0]} is left out: the file seems cut off in it")
    while tail and _is_footer(tail[-1][1]):
        note(f"line {tail.pop()[0]} is left out: it is a footer")
    yield from tail


def _find_delimiter(text: str) -> str:
    unquoted = re.sub(r'"[^"\n]*"', "", head_of(text))
    written = (line for line in unquoted.split("\n") if line.strip() and line[0] != "#")
    lines = list(islice(filterfalse(_RULE.fullmatch, written), _HEAD_ROWS))
    if sum(is_number(line) and "," not in line for line in lines) > len(lines) * 0.8:
        return ","  # one column
    for delimiter in _DELIMITERS + " ":
        if (
            sum(delimiter in line.replace("\xa0", " ").strip(" ") for line in lines)
            > len(lines) / 2
        ):
            return delimiter
    return max(reversed(_DELIMITERS), key=unquoted.count)


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    """All but the empty rows, the rules and the comments."""
    lines = ("" if _RULE.fullmatch(line) else line for line in lines_of(text))
    if delimiter == " ":
        lines = (line.replace("\xa0", " ").strip(" ") for line in lines)
    elif delimiter == "|":
        lines = (_without_frame(line) for line in lines)
    source = (f"{line}\n" for line in lines)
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


def _without_frame(line: str) -> str:
    """Strips the outer bars, and the padding, which may differ in each repeated header."""
    line = line.strip()
    inner = line[1:-1] if line.startswith("| ") and line.endswith(" |") else line
    return "|".join(map(str.strip, inner.split("|")))


def _is_value(cell: str) -> bool:
    return is_number(cell) or is_date_or_clock(cell)


def _is_data(row: Sequence[str]) -> bool:
    row = row[:MAX_COLUMNS]
    # Grafana heads its columns with their legends, which may be numbers.
    if is_time_name(row[0]):
        return False
    # Two cells may be a label and its reading, as in `After 10 reloads,250 MB`.
    return (
        _is_value(row[0]) or sum(map(_is_value, row)) > 1 or (len(row) == 2 and is_number(row[1]))
    )


def _is_units(row: Sequence[str]) -> bool:
    return any(row[1:]) and all(_UNIT_CELL.fullmatch(cell.strip()) for cell in row[1:])


def _find_header(head: list[Row]) -> tuple[list[str], list[str], int]:
    """The header as written, the columns' names, and the line that the data follow."""
    least = 1 if sum(len(row) == 1 for _, row in head) > len(head) * 0.8 else 2
    is_data = [len(row) >= least and _is_data(row) for _, row in head]
    start = next((i for i in range(len(head)) if all(is_data[i : i + 3])), len(head))
    above = [i for i in range(start) if not is_data[i] and len(head[i][1]) >= least]
    unit_rows = [i for i in above if i - 1 in above and _is_units(head[i][1])]
    above = [i for i in above if i not in unit_rows]
    if not above:
        if start == len(head):
            raise FormError(
                "it is no table of numbers with commas, semicolons or tabs between them"
            )
        return [], [f"column {i + 1}" for i in range(len(head[start][1]))], head[start][0] - 1

    # Of the text rows above the data, the header is the last that names the most columns.
    width = max((len(row) for _, row in head[start:]), default=MAX_COLUMNS)

    def likelihood(i: int) -> tuple[int, bool, int]:
        words = [cell for cell in head[i][1][:MAX_COLUMNS] if cell.strip() and not _is_value(cell)]
        return min(len(words), width - 1), any(map(is_time_name, words)), i

    best = max(above, key=likelihood)
    line, header = head[best]
    if sum(is_data[:best]) > _MAX_TITLES:
        raise FormError(f"it has rows of numbers above what seems its header, at line {line}")
    names = [from_spreadsheet_text(cell).strip() for cell in header]
    names[0] = re.sub(r"^#\s*(?=\w)", "", names[0])
    if best + 1 in unit_rows:
        line, units = head[best + 1]
        for i, unit in enumerate(cell.strip("()[] -") for cell in units[: len(names)]):
            names[i] += f" ({unit})" if unit and unit != "count" else ""
    return header, names, line


def _looks_cut(row: Row, row_above: Row) -> bool:
    """Whether the last number is shorter than the one above. Editors omit newlines too."""
    if not is_number(row_above[1][-1]):
        return False
    last, above = (
        re.sub(r"\d", "0", re.sub(r"[.,]\d*(?![\d.,])", "", cells[-1].strip()))
        for _, cells in (row, row_above)
    )
    return last != above and above.startswith(last) and bool(last)


def _is_footer(row: Sequence[str]) -> bool:
    first = next(cell for cell in row if cell.strip()).strip(" :")
    return is_summary(first) or (not _is_value(first) and not _is_data(row))
