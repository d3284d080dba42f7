"""Reads a history from an OpenMetrics file."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from tensorsoak_judge.model import split_name
from tensorsoak_judge.sources import LOOKBACK_SECONDS, MatrixRow, read_openmetrics
from tensorsoak_judge.support import BadInputError, Note, without_credentials
from tensorsoak_loadgen.backtest.history.selection import (
    HistorySelection,
    RawHistory,
    refuse_if_large,
)
from tensorsoak_loadgen.backtest.incident import Labels, as_samples

_SIZE_PROBES = 1000
_LONGEST_LINE = 2**16


def read_file(path: str, selection: HistorySelection, note: Note) -> RawHistory:
    """The file ends at its last sample, even if that is of a pod that the labels leave out."""
    kept, unlabelled = 0, replace(selection, labels={})

    def keeps(labels: Labels) -> bool:
        nonlocal kept
        kept += selection.keeps(labels)
        refuse_if_large(0, kept)
        return unlabelled.keeps(labels) or labels["__name__"] == "up"

    if ":" in path and not Path(path).exists():
        shown = without_credentials(f"http://{path}").removeprefix("http://")
        raise BadInputError(f"--history {shown}: no such file; a server's URL starts with http://")
    note(f"reading {path}")
    refuse_if_large(_estimated_samples(Path(path), selection), 0)
    try:
        rows = read_openmetrics(path, keeps)
    except BadInputError as error:
        raise BadInputError(f"--history {error}") from None
    if not rows:
        return RawHistory([], None, is_excerpt=True)
    first = min(row.times[0] for row in rows)
    start, end = _span(selection, max(row.times[-1] for row in rows))
    if end < first:
        raise BadInputError(f"--end is before the first sample of {path}")
    cut = []
    while rows:  # so that a large history is not held twice
        row = rows.pop()
        if (
            selection.keeps(row.labels)
            and (inside := (row.times >= start) & (row.times <= end)).any()
        ):
            cut.append(MatrixRow(row.labels, row.times[inside], as_samples(row.values[inside])))
    refuse_if_large(sum(len(row.times) for row in cut), len(cut))
    is_excerpt = any(row.times[0] < first + LOOKBACK_SECONDS for row in cut)
    return RawHistory(cut[::-1], end, is_excerpt)


def _span(selection: HistorySelection, last_sample: float) -> tuple[float, float]:
    end = min(selection.end or math.inf, last_sample)
    return end - (selection.range or math.inf) - selection.lookback, end


def _estimated_samples(path: Path, selection: HistorySelection) -> float:
    """From lines at random places, so that a file is refused without reading gigabytes."""
    if not path.is_file():
        return 0
    size, probes = path.stat().st_size, []
    with suppress(OSError), path.open("rb") as file:
        for offset in np.random.default_rng(0).integers(size + 1, size=_SIZE_PROBES):
            file.seek(offset)
            file.readline(_LONGEST_LINE)
            line = file.readline(_LONGEST_LINE)
            # A comment is skipped, and so is a bad line, which the reader will name.
            with suppress(ValueError, BadInputError):
                name, _, time = line.decode().rsplit(maxsplit=2)
                metric, labels = split_name(name)
                is_kept = selection.keeps({"__name__": metric, **labels})
                probes.append((float(time), is_kept * size / _SIZE_PROBES / len(line)))
    start, end = _span(selection, max((time for time, _ in probes), default=0))
    return sum(samples for time, samples in probes if start <= time <= end)
