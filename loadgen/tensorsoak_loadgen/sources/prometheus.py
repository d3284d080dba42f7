"""Series from a Prometheus server's range queries."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from tensorsoak_loadgen.series import BadInputError, Floats
from tensorsoak_loadgen.sources.fetch import Fetcher, FetchError
from tensorsoak_loadgen.sources.names import join_name, split_name
from tensorsoak_loadgen.sources.roles import Column, Note
from tensorsoak_loadgen.sources.urls import without_credentials
from tensorsoak_loadgen.units import format_duration

MAX_POINTS = 11_000
MAX_SERIES = 200
MAX_ANSWER_BYTES = 128 << 20
# Just over Prometheus's own default, so that its message is the one that comes back.
_TIMEOUT = 125

Matrix = list[tuple[dict[str, str], Floats]]
"""Labels, and rows of a time and a value."""


def choose_step(span: float, interval: float | None) -> float:
    """Both ends are points, so 11,000 points are 10,999 steps."""
    finest = math.ceil(span / (MAX_POINTS - 1) * 1000) / 1000
    if interval is not None and interval >= finest:
        return interval
    return max(math.ceil(finest), min(15, math.ceil(span / 300)))


def read_prometheus(
    url: str, queries: Sequence[str], span: float, end: float, interval: float | None, note: Note
) -> list[Column]:
    step = choose_step(span, interval)
    if interval is not None and step != interval:
        note(f"the step is {format_duration(step)}, to stay within {MAX_POINTS:,} points a series")
    window = {"start": f"{end - span:.3f}", "end": f"{end:.3f}", "step": f"{step:.3f}"}
    columns: dict[str, Column] = {}
    with closing(Fetcher(_endpoint(url), _TIMEOUT, MAX_ANSWER_BYTES)) as fetcher:
        for query in queries:
            matrix = _query(fetcher, query, window)
            if not matrix:
                raise BadInputError(f"{query} matches no series in that {format_duration(span)}")
            if len(columns) + len(matrix) > MAX_SERIES:
                raise BadInputError(
                    f"{query} brings it to {len(columns) + len(matrix):,} series,"
                    f" and the limit is {MAX_SERIES}: narrow it by label"
                )
            scrapes = _scrape_times(fetcher, query, window)
            for labels, points in matrix:
                # Arithmetic and most functions drop the metric's name.
                name = join_name(labels.pop("__name__", "") or query.strip(), labels)
                points = _once_each(points, scrapes.get(join_name("", labels)))
                columns[name] = Column(name, points[:, 0], points[:, 1])
    start = min(column.times[0] for column in columns.values())
    return [replace(c, times=np.round(c.times - start, 3)) for c in columns.values()]


def _endpoint(url: str) -> str:
    base, mark, parameters = url.partition("?")
    base = re.sub(r"(?<!/)(/api/v1(/query(_range)?)?|/graph|/query)?/*$", "", base, count=1)
    return f"{base}/api/v1/query_range{mark}{parameters}"


def _query(fetcher: Fetcher, query: str, window: Mapping[str, str]) -> Matrix:
    shown = without_credentials(str(fetcher.url))
    try:
        status, body = fetcher.get("application/json", {"query": query, **window})
    except FetchError as error:
        raise BadInputError(f"cannot read {shown}: {error}") from None
    try:
        answer = json.loads(body)
        if answer["status"] != "success":
            raise BadInputError(f"Prometheus refuses {query}: {str(answer['error'])[:500]}")
        return [
            (
                {key: str(value) for key, value in result["metric"].items()},
                np.array([(float(time), float(value)) for time, value in result["values"]]),
            )
            for result in answer["data"]["result"]
            if result.get("values")
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        hint = "give user:password@ in the URL" if status == 401 else "is it a Prometheus server?"
        raise BadInputError(f"{shown} gives no query result (status {status}): {hint}") from None


def _scrape_times(fetcher: Fetcher, query: str, window: Mapping[str, str]) -> dict[str, Floats]:
    """By labels: when the sample behind each point was taken. Only a selector's can differ."""
    if "(" in split_name(query)[0]:
        return {}
    try:
        matrix = _query(fetcher, f"timestamp({query})", window)
    except BadInputError:
        return {}  # Such as for several metrics with the same labels.
    return {join_name("", labels): points for labels, points in matrix}


def _once_each(points: Floats, scrapes: Floats | None) -> Floats:
    """Prometheus repeats a sample until the next, and repeats would pass for evidence."""
    if scrapes is None or not np.array_equal(scrapes[:, 0], points[:, 0]):
        return points
    times, first = np.unique(scrapes[:, 1], return_index=True)
    return np.column_stack([times, points[first, 1]])
