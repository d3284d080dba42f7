"""The judge for a program: the same verdict as the command's, on arrays, a file or a recording."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tensorsoak_judge.model.recording import Floats, Recording, Series
from tensorsoak_judge.sources.classify.columns import classify_columns
from tensorsoak_judge.sources.files.reader import read_file
from tensorsoak_judge.sources.request import Request
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.verdict import overall
from tensorsoak_judge.verdict.findings import Judgement
from tensorsoak_judge.verdict.thresholds import Thresholds

_UNNAMED = "values"


def read(
    path: str | os.PathLike[str], *, pattern: str | None = None, interval: float | None = None
) -> Recording:
    """The recording in a file that `tensorsoak judge` reads, with its flags of these names.

    Raises JudgeError, with the cause, if it cannot be read for certain.
    """
    return read_file(os.fspath(path), Request("-", pattern=pattern, interval=interval))


def judge(
    source: Recording | str | os.PathLike[str] | Mapping[str, ArrayLike] | ArrayLike,
    *,
    times: ArrayLike | None = None,
    unit: str | Mapping[str, str] | None = None,
    only: Sequence[str] | None = None,
    skip: float | None = None,
    min_growth: float | str | None = None,
    min_count: float | None = None,
    limit: float | str | None = None,
    max_rate: float | str | None = None,
) -> Judgement:
    """Says whether `source` leaks.

    It is a recording, the path of a file, one array, or arrays by name. `times` are the arrays'
    rising seconds; without them rates are per sample. `unit`, such as "MiB" or "count", is for
    every series, or is given by name. The rest are the command's flags of those names, with sizes
    in bytes or as text such as "2GiB", and `max_rate` in bytes a second or as "10MiB/h".
    Raises JudgeError, with the cause, for bad input.
    """
    if not isinstance(source, Recording | str | os.PathLike):
        recording = _from_arrays(
            source if isinstance(source, Mapping) else {_UNNAMED: source}, times
        )
    elif times is not None:
        raise BadInputError("times are for arrays; a file or a recording has its own")
    else:
        recording = source if isinstance(source, Recording) else read(source)
    if isinstance(unit, str):
        unit = {series.name: unit for series in recording.series if not series.left_out}
    units = [f"{name}={text}" for name, text in (unit or {}).items()]
    names = [only] if isinstance(only, str) else only
    selection = Request("-", unit=units, only=names, skip=skip).selection
    thresholds = Thresholds.of(min_growth, min_count, limit, max_rate=max_rate)
    return overall.judge(selection.apply(recording), thresholds)


def _from_arrays(arrays: Mapping[str, Any], times: ArrayLike | None) -> Recording:
    clock = None if times is None else _numbers("times", times)
    if clock is not None and not (np.isfinite(clock).all() and (np.diff(clock) > 0).all()):
        raise BadInputError("times must be finite, and each later than the one before")
    columns = []
    for name, given in arrays.items():
        values = _numbers(name, given)
        seconds = np.arange(len(values), dtype=float) if clock is None else clock - clock[:1]
        if len(seconds) != len(values):
            raise BadInputError(
                f"{name} has {len(values):,} samples, and times has {len(seconds):,}"
            )
        columns.append(Series(str(name), seconds, values, by_row=clock is None))
    notes: list[str] = []
    # The caller chose these arrays, so all are judged.
    return Recording(
        [replace(s, left_out="") for s in classify_columns(columns, notes.append)], notes=notes
    )


def _numbers(name: str, given: ArrayLike) -> Floats:
    try:
        numbers = np.asarray(given)
        if numbers.ndim == 1 and numbers.dtype.kind not in "mM":
            return numbers.astype(float)
    except (TypeError, ValueError):
        pass
    raise BadInputError(f"{name} must be one row of plain numbers")
