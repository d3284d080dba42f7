"""Series from a Prometheus server's range queries."""

import math
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
from pydantic import BaseModel, TypeAdapter, ValidationError

from tensorsoak_judge.errors import BadInputError, FetchError
from tensorsoak_judge.importers.meaning import to_series
from tensorsoak_judge.names import join_name, split_name
from tensorsoak_judge.prometheus import Prometheus
from tensorsoak_judge.recording import Floats, Recording, Series
from tensorsoak_judge.request import Request
from tensorsoak_judge.units import format_duration

MAX_POINTS = 11_000
MAX_SERIES = 200
# Just over Prometheus's own default, so that its message is the one that comes back.
_TIMEOUT = 125

Matrix = list[tuple[dict[str, str], Floats]]
"""Labels, and rows of a time and a value."""


class _Result(BaseModel):
    metric: dict[str, str]
    values: list[tuple[float, float]] = []


def choose_step(span: float, interval: float | None) -> float:
    """Both ends are points, so 11,000 points are 10,999 steps."""
    finest = math.ceil(span / (MAX_POINTS - 1) * 1000) / 1000
    if interval is not None and interval >= finest:
        return interval
    return max(math.ceil(finest), min(15, math.ceil(span / 300)))


def read_prometheus(request: Request) -> Recording:
    assert request.source and request.query and request.range and request.end is not None
    span, end, interval = request.range, request.end, request.interval
    notes: list[str] = []
    step = choose_step(span, interval)
    if interval is not None and step != interval:
        notes.append(
            f"the step is {format_duration(step)}, to stay within {MAX_POINTS:,} points a series"
        )
    window = {"start": f"{end - span:.3f}", "end": f"{end:.3f}", "step": f"{step:.3f}"}
    columns: dict[str, Series] = {}
    with closing(Prometheus(request.source, _TIMEOUT)) as prometheus:
        for query in request.query:
            matrix = _query(prometheus, query, window)
            if not matrix:
                raise BadInputError(f"{query} matches no series in that {format_duration(span)}")
            if len(columns) + len(matrix) > MAX_SERIES:
                raise BadInputError(
                    f"{query} brings it to {len(columns) + len(matrix):,} series,"
                    f" and the limit is {MAX_SERIES}: narrow it by label"
                )
            scrapes = _scrape_times(prometheus, query, window)
            for labels, points in matrix:
                # Arithmetic and most functions drop the metric's name.
                name = join_name(labels.pop("__name__", "") or query.strip(), labels)
                points = _once_each(points, scrapes.get(join_name("", labels)))
                columns[name] = Series(name, points[:, 0], points[:, 1])
    start = min(column.times[0] for column in columns.values())
    shifted = [replace(c, times=np.round(c.times - start, 3)) for c in columns.values()]
    series = to_series(shifted, notes.append)
    return Recording(series, datetime.fromtimestamp(start, UTC), notes)


def _query(prometheus: Prometheus, query: str, window: Mapping[str, str]) -> Matrix:
    try:
        results = prometheus.ask("query_range", {"query": query, **window}).data.get("result")
        found = TypeAdapter(list[_Result]).validate_python(results)
    except (FetchError, ValidationError) as error:
        raise BadInputError(f"cannot read {prometheus.shown_url}: {error}") from None
    return [(result.metric, np.array(result.values)) for result in found if result.values]


def _scrape_times(
    prometheus: Prometheus, query: str, window: Mapping[str, str]
) -> dict[str, Floats]:
    """By labels: when the sample behind each point was taken. Only a selector's can differ."""
    if "(" in split_name(query)[0]:
        return {}
    try:
        matrix = _query(prometheus, f"timestamp({query})", window)
    except BadInputError:
        return {}  # Such as for several metrics with the same labels.
    return {join_name("", labels): points for labels, points in matrix}


def _once_each(points: Floats, scrapes: Floats | None) -> Floats:
    """Prometheus repeats a sample until the next, and repeats would pass for evidence."""
    if scrapes is None or not np.array_equal(scrapes[:, 0], points[:, 0]):
        return points
    times, first = np.unique(scrapes[:, 1], return_index=True)
    return np.column_stack([times, points[first, 1]])
