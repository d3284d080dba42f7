"""Turns the responses to range queries, live or saved, into a recording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np
from pydantic import BaseModel, TypeAdapter, ValidationError

from tensorsoak_judge.model.labels import join_name
from tensorsoak_judge.model.recording import Floats, Recording, Series
from tensorsoak_judge.sources.classify.containers import LOOKBACK_SECONDS, join_containers
from tensorsoak_judge.sources.prometheus.response import ApiResponse
from tensorsoak_judge.sources.selection import SeriesSelection
from tensorsoak_judge.support.errors import BadInputError

NAMELESS = "value"
"""Stands in for the metric's name, which arithmetic and aggregation drop."""
MAX_SERIES = 200
MIN_RUNS = 5
"""The fewest runs of equal values from which a scrape interval can be inferred."""
LATEST_DATE = 1e11
"""In seconds since 1970. A larger timestamp is in another unit."""


class _MatrixResult(BaseModel):
    metric: dict[str, str] = {}
    values: list[tuple[float, float]] = []


@dataclass(frozen=True)
class MatrixRow:
    """One series of a matrix. Its times are seconds since the epoch."""

    labels: dict[str, str]
    times: Floats
    values: Floats

    @property
    def name(self) -> str:
        labels = dict(self.labels)
        return join_name(labels.pop("__name__", NAMELESS), labels)


def rows_of(answer: ApiResponse, keep_all: bool = False) -> list[MatrixRow]:
    """Unless `keep_all`, it leaves out NaN, and values that overflow when squared."""
    data = answer.data
    if (kind := data.get("resultType", "matrix")) != "matrix":
        raise BadInputError(
            f"it is the {kind} of an instant query, which holds one moment: use /api/v1/query_range"
        )
    try:
        results = TypeAdapter(list[_MatrixResult]).validate_python(data.get("result") or [])
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, ("data.result", *first["loc"])))
        raise BadInputError(f"{place}: {first['msg']}") from None
    rows = []
    for result in results:
        points = np.array(result.values).reshape(-1, 2)
        if not ((points[:, 0] >= 0) & (points[:, 0] < LATEST_DATE)).all():
            raise BadInputError("its times are not seconds since 1970, as Prometheus's are")
        points = points[keep_all | (np.abs(points[:, 1]) < 1e100)]
        times, first_at = np.unique(points[:, 0], return_index=True)
        if len(times):
            rows.append(MatrixRow(result.metric, times, points[first_at, 1]))
    return rows


def remarks_of(answer: ApiResponse) -> tuple[list[str], list[str]]:
    """The notes and the warnings. Some versions of Prometheus list infos among its warnings."""
    infos = answer.infos + [text for text in answer.warnings if text.startswith("PromQL info")]
    warnings = [text for text in answer.warnings if text not in infos]
    if answer.is_partial:
        warnings.append("the answer is partial")
    return (
        [f"Prometheus notes: {text[:500]}" for text in infos],
        [f"the data may be incomplete, since Prometheus warns: {text[:500]}" for text in warnings],
    )


def without_repeats(row: MatrixRow) -> MatrixRow:
    """Drops the repeats of a step finer than the scrapes, which show as runs of equal values."""
    starts = np.flatnonzero(np.diff(row.values, prepend=np.nan) != 0)
    lengths = np.diff(starts, append=len(row.values))
    whole = lengths[1:-1]  # The range cuts the first and the last short.
    if len(whole) < MIN_RUNS:
        return row
    # Where the step does not divide the scrape interval, runs have two lengths.
    shortest = int(np.quantile(whole, 0.1, method="lower"))
    single = whole[(whole >= shortest) & (whole <= shortest + 1)]
    period = single.mean()
    is_regular = shortest > 1 or len(single) >= 0.95 * len(whole)
    if not is_regular or period * np.median(np.diff(row.times)) > LOOKBACK_SECONDS:
        return row
    # A longer run is several scrapes that found the same value.
    scrapes = np.where(lengths <= shortest + 1, 1, np.maximum(1, np.round(lengths / period)))
    kept = [
        start + int(nth * length / count)
        for start, length, count in zip(starts, lengths, scrapes.astype(int), strict=True)
        for nth in range(count)
    ]
    return replace(row, times=row.times[kept], values=row.values[kept])


def to_recording(
    series: Sequence[Series], warnings: Sequence[str], selection: SeriesSelection
) -> Recording:
    """The series' times are seconds since the epoch."""
    start = min(one.times[0] for one in series)
    shifted = [replace(one, times=np.round(one.times - start, 3)) for one in series]
    started_at, warnings = datetime.fromtimestamp(start, UTC), list(dict.fromkeys(warnings))
    return join_containers(Recording(shifted, started_at, warnings=warnings), selection.excludes)
