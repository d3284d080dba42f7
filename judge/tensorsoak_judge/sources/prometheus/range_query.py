"""Series from a Prometheus server's range queries."""

import math
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

import numpy as np

from tensorsoak_judge.model.labels import join_name
from tensorsoak_judge.model.recording import Recording, Series
from tensorsoak_judge.sources.classify.containers import LOOKBACK_SECONDS
from tensorsoak_judge.sources.classify.metrics import target_of, with_meaning
from tensorsoak_judge.sources.classify.promql import PromQuery, Quantity
from tensorsoak_judge.sources.prometheus import matrix
from tensorsoak_judge.sources.prometheus.client import Prometheus
from tensorsoak_judge.sources.prometheus.matrix import MAX_SERIES, MatrixRow
from tensorsoak_judge.sources.prometheus.response import ApiResponse
from tensorsoak_judge.sources.request import Request
from tensorsoak_judge.support.auth import HttpAuth
from tensorsoak_judge.support.errors import BadInputError, FetchError
from tensorsoak_judge.support.units import format_duration

MAX_POINTS = 11_000
# Just over Prometheus's own default, so that its message is the one that comes back.
_TIMEOUT = 125
# The scrape interval is measured at this many times, each over the preceding seconds.
_PROBES, _PROBE_SECONDS = 100, 120
_MIN_STEPS = 24
# The longest lookback delta that a server is assumed to have.
_LONGEST_LOOKBACK = 86400


def choose_step(span: float, interval: float | None) -> float:
    """Both ends are points, so 11,000 points are 10,999 steps."""
    finest = math.ceil(span / (MAX_POINTS - 1) * 1000) / 1000
    if interval is not None and interval >= finest:
        return interval
    return max(math.ceil(finest), min(15, math.ceil(span / 300)))


def read_prometheus(request: Request) -> Recording:
    assert request.source and request.query and request.range and request.end is not None
    span, step = request.range, choose_step(request.range, request.interval)
    auth = HttpAuth.from_flags(request.header, request.ca_file)
    series: dict[str, Series] = {}
    with closing(Prometheus(request.source, _TIMEOUT, auth)) as prometheus:
        reader = _RangeReader(prometheus, request.end - span, request.end, step)
        if request.interval not in (None, step):
            reader.notes.append(
                f"the step is {format_duration(step)}, to stay within {MAX_POINTS:,} points"
                " a series"
            )
        for query in request.query:
            series |= {one.name: one for one in reader.read(PromQuery(query), len(series))}
    recording = matrix.to_recording([*series.values()], reader.warnings, request.selection)
    are_pods = all("pod" in one.labels for one in recording.series)
    return replace(recording, notes=list(dict.fromkeys(reader.notes)), span=span * are_pods)


@dataclass
class _RangeReader:
    prometheus: Prometheus
    start: float
    end: float
    step: float
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def read(self, query: PromQuery, series_so_far: int) -> list[Series]:
        """Prometheus repeats a sample until the next, and repeats would pass for evidence."""
        rows = self._rows(query.text, self.step, series_so_far)
        interval = None if query.is_selector else self._scrape_interval(query)
        # Widen the step to the query's window to avoid overlap, but keep enough steps to judge.
        window = min(query.window(), (self.end - self.start) / _MIN_STEPS)
        if (step := max(interval or 0, window)) > self.step:
            self.notes.append(
                f"the step of {query.text} is {format_duration(step)}, as a finer one would"
                " count its samples many times"
            )
            rows = self._rows(query.text, step, series_so_far)
        elif not interval and not query.is_constant:
            rows = self._as_scraped(query, rows)
        if query.window() > max(step, self.step):
            self.notes.append(
                f"the windows of {query.text} overlap, which can make noise look like growth:"
                " query the plain series, or a longer range"
            )
        quantity = query.quantity()
        if quantity.is_change:
            self.warnings.append(
                f"{query.text} is a change, which a steady leak leaves flat: query the level itself"
            )
        return [_series(query, quantity, row) for row in rows]

    def _rows(self, query: str, step: float, series_so_far: int) -> list[MatrixRow]:
        try:
            answer = self._ask(query, step)
            rows = matrix.rows_of(answer)
        except (FetchError, BadInputError) as error:
            raise BadInputError(f"cannot read {self.prometheus.shown_url}: {error}") from None
        notes, warnings = matrix.remarks_of(answer)
        self.notes += notes
        self.warnings += warnings
        if not rows:
            nothing = f"{query} matches no series in that {format_duration(self.end - self.start)}"
            raise BadInputError("; ".join([nothing, *warnings]))
        if (total := series_so_far + len(rows)) > MAX_SERIES:
            raise BadInputError(
                f"{query} brings it to {total:,} series, and the limit is {MAX_SERIES}:"
                " narrow it by label"
            )
        return rows

    def _as_scraped(self, query: PromQuery, rows: Sequence[MatrixRow]) -> list[MatrixRow]:
        """Each sample once. A plain selector's samples also get their scrape times."""
        stamps = []
        if query.is_selector:
            stamps = self._try_query(f"timestamp({query.selectors()[0]})", self.step)
        if not stamps:
            self.notes.append(
                f"Prometheus does not tell when {query.text} was scraped, so repeats are told from"
                " its values: keep --interval at or above the scrape interval"
            )
        by_labels = {_labels_of(row): row for row in stamps}
        return [_at_scrape_times(row, by_labels.get(_labels_of(row))) for row in rows]

    def _scrape_interval(self, query: PromQuery) -> float | None:
        """The scrape interval of the slowest series in the query."""
        span = self.end - self.start
        # The extra millisecond keeps samples off the range's edge, where Prometheus 2 and 3 differ.
        stretch = f"{round(min(_PROBE_SECONDS, span / 10) * 1000) + 1}ms"
        intervals = []
        for selector in query.selectors():
            between = f"timestamp({selector}) - timestamp({selector} offset {stretch})"
            measure = f"max(({between}) / count_over_time({selector}[{stretch}]))"
            for row in self._try_query(measure, max(span / _PROBES, 1)):
                intervals.append(float(f"{np.median(row.values):.3g}"))
        return max((i for i in intervals if 0 < i <= LOOKBACK_SECONDS), default=None)

    def _try_query(self, query: str, step: float) -> list[MatrixRow]:
        """No rows if the query fails, as it does for several metrics with the same labels."""
        try:
            return matrix.rows_of(self._ask(query, step))
        except (FetchError, BadInputError):
            return []

    def _ask(self, query: str, step: float) -> ApiResponse:
        window = {"start": f"{self.start:.3f}", "end": f"{self.end:.3f}", "step": f"{step:.3f}"}
        return self.prometheus.ask("query_range", {"query": query, **window})


def _series(query: PromQuery, quantity: Quantity, row: MatrixRow) -> Series:
    labels = dict(row.labels)
    metric = labels.pop("__name__", "")
    name = join_name(metric or query.text, labels)
    if metric and query.has_true_names:
        return with_meaning(Series(name, row.times, row.values))
    return Series(
        name,
        row.times,
        row.values * quantity.scale,
        quantity.role,
        quantity.unit,
        target_of(name),
        quantity.scale,
        left_out=quantity.left_out,
    )


def _labels_of(row: MatrixRow) -> str:
    return join_name("", {key: value for key, value in row.labels.items() if key != "__name__"})


def _at_scrape_times(row: MatrixRow, stamps: MatrixRow | None) -> MatrixRow:
    if stamps is not None and np.isin(row.times, stamps.times).all():
        scraped = stamps.values[stamps.times.searchsorted(row.times)]
        if np.abs(row.times - scraped).max() <= _LONGEST_LOOKBACK:
            times, first = np.unique(scraped, return_index=True)
            return replace(row, times=times, values=row.values[first])
    return matrix.without_repeats(row)
