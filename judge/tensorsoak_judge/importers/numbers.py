"""Numbers as spreadsheets and Grafana write them: `1.234,5`, `1 234`, `1.2 GiB`, `3 K`."""

import math
import re
from collections.abc import Iterable
from functools import cache

import numpy as np

from tensorsoak_judge.importers.cells import MISSING, Cells
from tensorsoak_judge.importers.meaning import bytes_per_unit
from tensorsoak_judge.recording import Floats, Note, Unit
from tensorsoak_judge.units import size_unit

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
    """Reads each column with the decimal mark that it proves, or else that its file does."""

    def __init__(
        self, columns: Iterable[Cells], delimiter: str, decimal: str | None, note: Note
    ) -> None:
        self._delimiter, self._decimal, self._note = delimiter, decimal, note
        self._proven = {id(cells): _proven_marks(cells) for cells in columns}

    def read(self, cells: Cells) -> tuple[Floats, Unit]:
        """The values, NaN where missing, and their unit if the cells state it."""
        mark = self._mark(cells)
        if not ("," in cells.joined if mark == "." else "." in cells.joined):
            try:
                texts = cells.joined.replace(",", ".").split("\n") if mark == "," else cells.texts
                return np.array([float(text) if text else math.nan for text in texts]), Unit.UNKNOWN
            except ValueError:
                pass
        return _read_decorated(cells, mark)

    def _mark(self, cells: Cells) -> str:
        proven = self._proven.get(id(cells)) or {}
        if self._decimal:
            for mark in proven.keys() - {self._decimal}:
                raise cells.error(cells.row_at(proven[mark]), "does not fit --decimal")
            return self._decimal
        if len(proven) == 2:
            first, second = sorted(map(cells.row_at, proven.values()))
            for row in (first, second):
                if first == second or not is_number(cells.texts[row]):
                    raise cells.error(row, "is not a number: correct or empty it")
            raise cells.error(second, f"has another decimal mark than line {cells.lines[first]}")
        if proven:
            return next(iter(proven))
        doubtful = re.search(r"[.,]", cells.joined)
        if not doubtful or (doubtful[0] == "." and self._delimiter == ","):
            return "."
        if len(in_file := {mark for marks in self._proven.values() for mark in marks}) == 1:
            return in_file.pop()
        doubt = cells.error(
            cells.row_at(doubtful.start()),
            "may have decimals or thousands: say which mark is the decimal one,"
            " with --decimal point or --decimal comma",
        )
        if doubtful[0] == "," or self._delimiter == ";":
            raise doubt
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


def _read_decorated(cells: Cells, mark: str) -> tuple[Floats, Unit]:
    numbers: dict[str, float] = {}
    bare, in_bytes = [], False
    for text in dict.fromkeys(cells.texts):
        match = _NUMBER.fullmatch(text.strip()) if len(text) < 100 else None
        if match and (factor := _factor(match[2])):
            try:
                numbers[text] = float(match[1].translate(_PLAIN[mark])) * factor
            except ValueError:
                raise cells.error(cells.texts.index(text), "is not a number") from None
            if match[2].lower().endswith(("b", "i", "byte", "bytes")):
                in_bytes = True
            else:
                bare.append(text)
        elif text.strip().lower() in MISSING:
            numbers[text] = math.nan
        else:
            raise cells.error(cells.texts.index(text), "is not a number: correct or empty it")
    if in_bytes and (scale := bytes_per_unit(cells.name)):
        numbers |= {text: numbers[text] * scale for text in bare}
    return np.array(
        [numbers[text] for text in cells.texts]
    ), Unit.BYTES if in_bytes else Unit.UNKNOWN
