"""A recording on disk: samples.csv, and beside it what its columns mean."""

import csv
import io
import math
from array import array
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError

from tensorsoak_judge.model.recording import Floats, Recording, Series
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.support.files import replacing

TIME_COLUMN, ROW_COLUMN = "elapsed_seconds", "row"
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_BLOCK_CELLS = 200_000
_RECORDING = TypeAdapter(Recording)
_SAMPLES = {"series": {"__all__": {"times", "values", "metric", "labels"}}}


def description_of(path: Path) -> Path:
    return path.with_name(f"{path.stem}.meta.json")


def save(recording: Recording, path: Path) -> None:
    times = np.unique(np.concatenate([[], *(series.times for series in recording.series)]))
    rows = _BLOCK_CELLS // (len(recording.series) + 1) + 1
    with replacing(path) as file:
        file.write(_header(recording))
        for block in np.split(times, range(rows, len(times), rows)) if len(times) else ():
            table = [block, *(_cells(series, block) for series in recording.series)]
            file.writelines(map(as_line, np.column_stack(table).tolist()))
    with replacing(description_of(path)) as file:
        file.write(
            _RECORDING.dump_json(recording, exclude=_SAMPLES, by_alias=True, indent=2).decode()
        )


def load(path: Path) -> Recording | None:
    """None if it has no description, or is no longer as `save` wrote it."""
    if not description_of(path).is_file():
        return None
    try:
        described = _RECORDING.validate_json(description_of(path).read_bytes())
    except ValidationError as error:
        raise BadInputError(f"{description_of(path)}: {error.errors()[0]['msg']}") from None
    header, width = _header(described).encode(), len(described.series) + 1
    # Buffers grow in place, where joining blocks would hold every sample twice.
    clock = array("d")
    columns = [(bytearray(), array("d")) for _ in described.series]
    with path.open("rb") as file:
        if file.read(len(header)) != header:
            return None
        while lines := file.readlines(_BLOCK_CELLS):
            # A last line without its newline was cut off by a kill.
            rows = [line[:-1].split(b",") for line in lines if line.endswith(b"\n")]
            try:
                table = np.array([[float(c or "nan") for c in row] for row in rows])
                table = table.reshape(len(rows), width)
            except ValueError:
                return None
            clock.frombytes(table[:, 0].tobytes())
            for cells, (present, values) in zip(table.T[1:], columns, strict=True):
                finite = np.isfinite(cells)
                present.extend(finite.tobytes())
                values.frombytes(cells[finite].tobytes())
    series, every_time = [], np.frombuffer(clock)
    for column in described.series:
        present, values = columns.pop(0)
        times = every_time[np.frombuffer(present, bool)] if 0 in present else every_time
        if not (np.diff(times) > 0).all():
            return None
        series.append(replace(column, times=times, values=np.frombuffer(values) * column.scale))
    return replace(described, series=series)


def as_line(numbers: Iterable[float]) -> str:
    return ",".join(repr(n).removesuffix(".0") if math.isfinite(n) else "" for n in numbers) + "\n"


def from_spreadsheet_text(cell: str) -> str:
    return cell.removeprefix("'") if _is_formula(cell) else cell


def _cells(series: Series, times: Floats) -> Floats:
    """Targets are scraped at different times, so most may be empty."""
    inside, cells = series.between(times[0], times[-1]), np.full(len(times), math.nan)
    cells[times.searchsorted(inside.times)] = inside.values / series.scale
    return cells


def _is_formula(cell: str) -> bool:
    return cell.lstrip("' ").startswith(_FORMULA_STARTS)


def _header(recording: Recording) -> str:
    names = [f"'{s.name}" if _is_formula(s.name) else s.name for s in recording.series]
    # A spreadsheet may split at a semicolon too, and so start a cell inside a name.
    splits = any(mark in name for name in names for mark in ";\t\r")
    clock = ROW_COLUMN if any(series.by_row for series in recording.series) else TIME_COLUMN
    line = io.StringIO()
    csv.writer(
        line, lineterminator="\n", quoting=csv.QUOTE_ALL if splits else csv.QUOTE_MINIMAL
    ).writerow([clock, *names])
    return line.getvalue()
