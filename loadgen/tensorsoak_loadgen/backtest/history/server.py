"""Reads raw samples from a Prometheus server, and asks it when each series ended."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tensorsoak_judge.model import Floats
from tensorsoak_judge.sources import LOOKBACK_SECONDS, MatrixRow, Prometheus, remarks_of, rows_of
from tensorsoak_judge.support import BadInputError, FetchError, Note
from tensorsoak_loadgen.backtest.history.selection import (
    HistorySelection,
    RawHistory,
    refuse_if_large,
)
from tensorsoak_loadgen.backtest.incident import as_samples
from tensorsoak_loadgen.backtest.rules.expressions import duration

TIMEOUT_SECONDS = 125
"""Just over Prometheus's own default, so that its message is the one that comes back."""
_PIECE_SAMPLES = 300_000
_LONGEST_PIECE, _SHORTEST_PIECE = 86400, 60
_MOST_STEPS = 10_000
_SIZE_PROBES = 100
_PROGRESS_SECONDS = 3


@dataclass(frozen=True)
class ServerReader:
    prometheus: Prometheus
    note: Note

    def read(self, selection: HistorySelection) -> RawHistory:
        """The series with their stale markers."""
        assert selection.end and selection.range
        start, end = max(0, selection.end - selection.range - selection.lookback), selection.end
        try:
            is_scraping = bool(self._range_query("count(up)", end, end, 1))
            rows = self._read(list(map(str, selection.for_server())), start, end)
            first = min((row.times[0] for row in rows), default=end) + 60
            # Series that were imported, or cut by retention, were not added by a scrape.
            is_new = self._range_query(
                "max(max_over_time(scrape_series_added[2m])) > 0", first, first, 1
            )
            return RawHistory(rows, end if is_scraping else None, is_excerpt=not is_new)
        except FetchError as error:
            raise BadInputError(f"--history {self.prometheus.shown_url}: {error}") from None

    def _read(self, selectors: Sequence[str], start: float, end: float) -> list[MatrixRow]:
        rates = {selector: self._sample_rates(selector, start, end) for selector in selectors}
        refuse_if_large(sum(each.mean() for each in rates.values()) * (end - start), 0)
        found: dict[str, MatrixRow] = {}
        told = -math.inf
        for number, selector in enumerate(selectors):
            pieces: defaultdict[str, list[MatrixRow]] = defaultdict(list)
            samples = sum(len(row.times) for row in found.values())
            length = min(_PIECE_SAMPLES / max(rates[selector].max(), 1), _LONGEST_PIECE)
            for reached, rows in self._pieces(selector, start, end, length):
                for row in (row for row in rows if row.name not in found):
                    pieces[row.name].append(row)
                    samples += len(row.times)
                refuse_if_large(samples, len(found) + len(pieces))
                if time.monotonic() - told > _PROGRESS_SECONDS:
                    told, done = time.monotonic(), number + (reached - start) / (end - start)
                    self.note(
                        f"reading the history: {done / len(selectors):.0%}, {samples:,} samples"
                    )
            rows = self._with_stale_markers(selector, list(map(_joined, pieces.values())), end)
            found |= {row.name: row for row in rows}
        return list(found.values())

    def _sample_rates(self, selector: str, start: float, end: float) -> Floats:
        """Samples a second, at some moments of the range. Counting them costs the server little."""
        rates, step = np.zeros(_SIZE_PROBES + 1), max((end - start) / _SIZE_PROBES, 1)
        window = min(step, LOOKBACK_SECONDS)
        if not selector.startswith("{"):  # it fails for several metrics with the same labels
            query = f"sum(count_over_time({selector}[{duration(window)}]))"
            for row in self._range_query(query, start, end, step):
                rates[: len(row.values)] = row.values[: len(rates)] / window
        return rates

    def _pieces(
        self, selector: str, start: float, end: float, length: float
    ) -> Iterator[tuple[float, list[MatrixRow]]]:
        """If the server refuses a piece, that piece and the later ones are made shorter."""
        while start < end:
            stop = min(start + max(length, 1), end)
            # The pieces overlap a little, since Prometheus 3 leaves out a range's first moment.
            query = f"{selector}[{duration(stop - start + 0.01)}]"
            try:
                rows = self._ask("query", {"query": query, "time": f"{stop:.3f}"})
            except FetchError:
                if stop - start <= _SHORTEST_PIECE:
                    raise
                length = (stop - start) / 4
                continue
            yield stop, rows
            start = stop

    def _with_stale_markers(
        self, selector: str, rows: Sequence[MatrixRow], end: float
    ) -> list[MatrixRow]:
        """Raw samples lack them. An instant query shows them, as a series that is gone early."""
        intervals = {row.name: _interval(row) for row in rows}
        gaps = {row.name: _gaps(row, intervals[row.name], end) for row in rows}
        step = max(min(intervals.values(), default=0) / 2, 0.05)
        markers: defaultdict[str, list[float]] = defaultdict(list)
        steps = min(_MOST_STEPS, _PIECE_SAMPLES // max(len(rows), 1))
        waiting = sorted((*gap, name) for name, own in gaps.items() for gap in own)
        while waiting:
            first = waiting[0][0]
            together = [waiting[0], *(gap for gap in waiting[1:] if gap[1] <= first + steps * step)]
            waiting = sorted(set(waiting) - set(together))
            last = max(gap[1] for gap in together)
            seen = {row.name: row.times for row in self._range_query(selector, first, last, step)}
            times = first + round(step, 3) * np.arange(int((last - first) / round(step, 3)) + 1)
            for after, before, name in together:
                asked = times[(times > after + 0.001) & (times < before - 0.001)]
                present = seen.get(name, np.empty(0))
                gone = asked[
                    present.searchsorted(asked - 0.002) == present.searchsorted(asked + 0.002)
                ]
                if len(gone):
                    # The marker comes at a scrape: the first one, unless the server says otherwise.
                    scrape = after + intervals[name]
                    markers[name].append(scrape if gone[0] - step <= scrape <= gone[0] else gone[0])
        return [_with_markers(row, markers[row.name]) for row in rows]

    def _range_query(self, query: str, start: float, end: float, step: float) -> list[MatrixRow]:
        window = {"start": f"{start:.3f}", "end": f"{end:.3f}", "step": f"{step:.3f}"}
        return self._ask("query_range", {"query": query, **window})

    def _ask(self, route: str, parameters: Mapping[str, str]) -> list[MatrixRow]:
        answer = self.prometheus.ask(route, parameters)
        if warnings := remarks_of(answer)[1]:
            raise BadInputError(
                f"--history {self.prometheus.shown_url}: {warnings[0]}; a partial history could"
                " make a noisy alert look quiet, so try again, or choose another --range or --end"
            )
        return rows_of(answer, keep_all=True)


def _joined(pieces: Sequence[MatrixRow]) -> MatrixRow:
    times, first = np.unique(np.concatenate([piece.times for piece in pieces]), return_index=True)
    values = as_samples(np.concatenate([piece.values for piece in pieces])[first])
    return MatrixRow(pieces[0].labels, times, values)


def _interval(row: MatrixRow) -> float:
    return float(np.median(np.diff(row.times))) if len(row.times) > 1 else 30


def _gaps(row: MatrixRow, interval: float, end: float) -> list[tuple[float, float]]:
    """From each sample that a missed scrape follows, for as long as a query could use it."""
    following = np.append(row.times[1:], end)
    is_gap = following - row.times > 1.5 * interval
    until = np.minimum(following, row.times + LOOKBACK_SECONDS)
    return list(zip(row.times[is_gap].tolist(), until[is_gap].tolist(), strict=True))


def _with_markers(row: MatrixRow, markers: Sequence[float]) -> MatrixRow:
    places = row.times.searchsorted(markers := sorted(markers))
    times, values = np.insert(row.times, places, markers), np.insert(row.values, places, np.nan)
    return MatrixRow(row.labels, times, values)
