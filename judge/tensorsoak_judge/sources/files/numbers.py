"""Numbers as spreadsheets and Grafana write them: `1.234,5`, `1 234`, `1.2 GiB`, `3 K`."""

import math
import re
from collections import Counter
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.sources.classify import name_patterns
from tensorsoak_judge.sources.files.cells import Cells, TextTable, is_missing
from tensorsoak_judge.support.printing import Note
from tensorsoak_judge.support.units import size_unit

_SPACES = " \xa0\u202f\u2009"
_GROUPS = f"{_SPACES}'\u2019_"
_NUMBER = re.compile(
    rf"(?:'|=\"?)?([-+\u2212]?(?:\d{{1,3}}(?:[.,{_GROUPS}]\d{{3}})+|\d+|(?=[.,]\d))"
    rf"(?:[.,]\d*)?(?:e[-+]?\d+)?)[{_SPACES}]*([a-z%]*)\"?",
    re.IGNORECASE | re.ASCII,
)
_PLAIN = {
    mark: str.maketrans(dict.fromkeys(_GROUPS + other) | {mark: ".", "\u2212": "-"})
    for mark, other in (".,", ",.")
}
# Grafana's "short" unit, and percentages.
_FACTORS = {"": 1.0, "%": 1.0, "mil": 1e6, "bil": 1e9, "tri": 1e12}


@cache
def _factor(suffix: str) -> float | None:
    return _FACTORS.get(suffix.lower()) or size_unit(suffix)


def is_number(text: str) -> bool:
    match = _NUMBER.fullmatch(text.strip()) if len(text) < 100 else None
    return bool(match and _factor(match[2]))


class NumberReader:
    """Reads a column with the decimal mark that its cells prove, or else that of the file."""

    def __init__(self, table: TextTable, decimal: str | None, note: Note) -> None:
        self._delimiter, self._note = table.delimiter, note
        self._decimal = {"point": ".", "comma": ","}.get(decimal or "")
        self._in_file = {
            mark
            for cells in table.columns
            if cells.mostly(is_number)
            for mark in _proven_marks(cells)
        }

    def read(self, cells: Cells, column: Series) -> Series:
        """`column` with its values, NaN where missing, and with any unit that the cells state."""
        mark = self._mark(cells)
        if ("," if mark == "." else ".") not in cells.joined:
            try:
                plain = (
                    cells if mark == "." else replace(cells, joined=cells.joined.replace(",", "."))
                )
                values = np.fromiter((float(text or "nan") for text in plain), float, len(cells))
                return replace(column, values=values, resolution=_last_digit(cells, mark)[1])
            except ValueError:
                pass
        return _read_decorated(cells, mark, column)

    def _mark(self, cells: Cells) -> str:
        proven = _proven_marks(cells)
        if self._decimal:
            for mark in proven.keys() - {self._decimal}:
                raise cells.error(cells.row_at(proven[mark]), "does not fit --decimal")
            return self._decimal
        if len(proven) == 2:
            first, second = sorted(map(cells.row_at, proven.values()))
            for row in (first, second):
                if first == second or not is_number(cells.text_at(row)):
                    raise cells.error(row, "is not a number: correct or empty it")
            raise cells.error(second, f"has another decimal mark than line {cells.lines[first]}")
        if proven:
            return next(iter(proven))
        ambiguous = re.search(r"[.,]", cells.joined)
        if not ambiguous or (ambiguous[0] == "." and self._delimiter in (",", "")):
            return "."
        if len(self._in_file) == 1:
            return next(iter(self._in_file))
        warning = cells.error(
            cells.row_at(ambiguous.start()),
            "may have decimals or thousands: say which mark is the decimal one,"
            " with --decimal point or --decimal comma",
        )
        if ambiguous[0] == "," or self._delimiter == ";":
            raise warning
        self._note(f"the point in {cells.name!r} is read as a decimal point (see --decimal)")
        return "."


def _proven_marks(cells: Cells) -> dict[str, int]:
    """Each mark that some cell shows to be the decimal one, with the offset of that proof."""
    proven = {}
    for mark, other in (".,", ",."):
        m, o = re.escape(mark), re.escape(other)
        cannot_group = (
            r"(?!\d{3}(?![\deE]))",  # 1.25
            rf"(?<=\d{{4}}{m})",  # 1234.500
            rf"(?<=(?<![\d.,])0{m})",  # 0.125
            rf"(?<=\d[{o}{_GROUPS}]\d{{3}}{m})",  # 1,234.500
        )
        other_groups = rf"{o}\d{{3}}{o}"  # 1,234,567
        for proof in (f"{m}(?:{'|'.join(cannot_group)})", other_groups):
            if found := re.search(proof, cells.joined):
                proven[mark] = found.start()
    return proven


def _parts(text: str, mark: str) -> tuple[str, str] | None:
    """The number as Python writes it, and its suffix."""
    match = _NUMBER.fullmatch(text.strip()) if len(text) < 100 else None
    return (match[1].translate(_PLAIN[mark]), match[2]) if match and _factor(match[2]) else None


def _last_digit(cells: Cells, mark: str) -> tuple[str, float]:
    """The commonest suffix in the later half, and the place value of the last digit."""
    written = [parts for text in cells.sample if (parts := _parts(text, mark))]
    if not written:
        return "", 0.0
    suffix = Counter(suffix for _, suffix in written[len(written) // 2 :]).most_common(1)[0][0]
    numbers = (number for number, its_suffix in written if its_suffix == suffix)
    place = min(map(_place_of_last_digit, numbers))
    return suffix, 10.0 ** min(max(place, -80), 80)


def _place_of_last_digit(number: str) -> int:
    digits, _, exponent = number.lower().partition("e")
    return int(exponent or 0) - len(digits.partition(".")[2])


def _read_decorated(cells: Cells, mark: str, column: Series) -> Series:
    stated = (
        column.scale if column.unit is Unit.BYTES else name_patterns.bytes_per_unit(column.name)
    )
    is_memory = bool(stated) or name_patterns.role_of(column.name) in (
        Role.MEMORY,
        Role.FREE_MEMORY,
    )
    # Grafana writes `3 K` for 3,000 of anything. top and ps write `3K` for 3 KiB.
    binary = is_memory and not re.search(rf"\d[{_SPACES}][KMGT]$", cells.joined, re.MULTILINE)
    # An example of each: a size, a percentage, and a number with no unit.
    seen: dict[Unit, str] = {}

    def unit_and_factor(suffix: str) -> tuple[Unit, float]:
        if len(suffix) == 1 and suffix.lower() in "kmgt" and binary:
            suffix += "i"
        if suffix.lower().endswith(("b", "i", "byte", "bytes")) and suffix.lower() != "tri":
            return Unit.BYTES, (size_unit(suffix) or 1) / (stated or 1)
        factor = 1e-3 if suffix == "m" else _factor(suffix) or 1
        return Unit.PERCENT if suffix == "%" else Unit.UNKNOWN, factor

    @lru_cache(maxsize=4096)
    def value_of(text: str) -> float:
        if is_missing(text):
            return math.nan
        number, suffix = _parts(text, mark) or ("", "")
        try:
            value, (unit, factor) = float(number), unit_and_factor(suffix)
        except ValueError:
            raise cells.error(
                list(cells).index(text), "is not a number: correct or empty it"
            ) from None
        if value or unit is not Unit.UNKNOWN:
            seen.setdefault(unit, text)
        return value * factor

    values = np.fromiter(map(value_of, cells), float, len(cells))
    if Unit.BYTES in seen and Unit.UNKNOWN in seen and not stated:
        problem = f"has no unit, though other cells do: add one, as in --unit '{cells.name}=KiB'"
        raise cells.error(list(cells).index(seen[Unit.UNKNOWN]), problem)
    suffix, place = _last_digit(cells, mark)
    column = replace(column, values=values, resolution=place * unit_and_factor(suffix)[1])
    if Unit.BYTES in seen:
        return replace(column, unit=Unit.BYTES, scale=stated or 1)
    return replace(column, unit=Unit.PERCENT, scale=1) if Unit.PERCENT in seen else column
