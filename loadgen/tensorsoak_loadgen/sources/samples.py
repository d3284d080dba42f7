"""samples.csv, written as a run goes."""

import csv
import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from tensorsoak_loadgen.series import Series, Unit
from tensorsoak_loadgen.sources.roles import bytes_per_unit, passes_for_bytes

TIME_COLUMN = "elapsed_seconds"
"""Also tells the reader that every whole row ends in a newline, so any other was cut off."""

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def as_spreadsheet_text(name: str) -> str:
    return f"'{name}" if name.lstrip("' ").startswith(_FORMULA_STARTS) else name


def from_spreadsheet_text(cell: str) -> str:
    return cell.removeprefix("'") if cell.lstrip("' ").startswith(_FORMULA_STARTS) else cell


class SampleWriter:
    """Holds nothing back, so a kill loses nothing and a long run takes no memory."""

    def __init__(self, path: Path, columns: Iterable[str]) -> None:
        self._columns = tuple(columns)
        self._file = path.open("w", encoding="utf-8", errors="replace", newline="")
        header = [TIME_COLUMN, *map(as_spreadsheet_text, self._columns)]
        # A spreadsheet may split at a semicolon too, and so start a cell inside a name.
        splits = any(mark in name for name in header for mark in ";\t\r")
        csv.writer(
            self._file, lineterminator="\n", quoting=csv.QUOTE_ALL if splits else csv.QUOTE_MINIMAL
        ).writerow(header)
        self._file.flush()

    def write(self, time: float, values: Mapping[str, float]) -> None:
        """A column that has no finite value stays empty."""
        cells = (_cell(values.get(name, math.nan)) for name in self._columns)
        self._file.write(f"{time:.3f},{','.join(cells)}\n")
        self._file.flush()

    def close(self) -> None:
        self._file.close()


def write_series(path: Path, series: Sequence[Series]) -> None:
    """Series that were read elsewhere, in a form that reads back the same."""
    times = np.unique(np.concatenate([[], *(s.times for s in series)]))
    columns = {}
    for one in series:
        scale = bytes_per_unit(one.name) if one.unit is Unit.BYTES else 1
        is_plain = scale or passes_for_bytes(one.name, one.values)
        columns[one.name if is_plain else f"{one.name} (bytes)"] = (one, scale or 1)
    # Targets are scraped at different times, so the table is sparse, and is built row by row.
    rows: list[dict[str, float]] = [{} for _ in times]
    for name, (one, scale) in columns.items():
        for row, value in zip(np.searchsorted(times, one.times), one.values / scale, strict=True):
            rows[row][name] = value
    with closing(SampleWriter(path, columns)) as writer:
        for time, values in zip(times, rows, strict=True):
            writer.write(time, values)


def _cell(value: float) -> str:
    return repr(float(value)).removesuffix(".0") if math.isfinite(value) else ""
