"""Samples of a page in Prometheus's text format."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from tensorsoak_judge.model.labels import join_name, selects, split_name, suggest
from tensorsoak_judge.model.recording import Recording, Series
from tensorsoak_judge.sources.classify.containers import join_containers
from tensorsoak_judge.sources.classify.known_metrics import RESIDENT
from tensorsoak_judge.sources.classify.metrics import describe_metric, with_meaning
from tensorsoak_judge.sources.prometheus.exposition import SAMPLE, parse_series
from tensorsoak_judge.sources.recorder import Recorder
from tensorsoak_judge.sources.request import Request
from tensorsoak_judge.sources.sampling import watch
from tensorsoak_judge.sources.scrape import go_heap
from tensorsoak_judge.sources.scrape.watchlist import Watchlist, is_signal
from tensorsoak_judge.sources.selection import SeriesSelection
from tensorsoak_judge.support.auth import NO_AUTH, HttpAuth
from tensorsoak_judge.support.errors import BadInputError, FetchError
from tensorsoak_judge.support.http import Fetcher
from tensorsoak_judge.support.printing import Note
from tensorsoak_judge.support.redaction import without_credentials

GAUGES = (
    RESIDENT,
    "tensorsoak_logical_tensors",
    "tensorsoak_native_tensors",
    "tensorsoak_live_tensors",
    "tensorsoak_native_bytes",
)
"""What a soak watches on this project's service."""
MAX_PAGE_BYTES = 32 << 20
TIMEOUT_SECONDS = 5

_METRIC = re.compile(r"[a-zA-Z_:][\w:]*(?=[{ \t])")
_LIKE_MEMORY = re.compile(r"(?i)mem|heap|rss|resident")
_NO_SELECTION = SeriesSelection()

_StampedValue = tuple[float, str | None]
"""A value, and the time that the page gives for it."""


class MetricsPage:
    def __init__(
        self, url: str, selection: SeriesSelection = _NO_SELECTION, auth: HttpAuth = NO_AUTH
    ) -> None:
        self._fetcher = Fetcher(url, TIMEOUT_SECONDS, MAX_PAGE_BYTES, auth)
        self._shown_url = without_credentials(url)
        self._selection, self._watchlist = selection, Watchlist(selection)
        self._go_heap = go_heap.GoHeap()
        self._first_names: list[str] = []
        self._last: dict[str, _StampedValue] = {}
        self._has_repeated = False
        self._last_failure = ""

    def check(self) -> int:
        """The page must answer, have all that the user named, and have something to watch.

        Returns the number of values in a sample.
        """
        try:
            page = self._read()
        except FetchError as error:
            raise BadInputError(f"cannot read {self._shown_url}: {error}") from None
        metrics = list(dict.fromkeys(metric for metric, _ in _sample_lines(page)))
        if page.lstrip().startswith(("<", "{")) or not metrics:
            raise BadInputError(
                f"{self._shown_url} is not a metrics page: give the URL of /metrics,"
                " or --query for a Prometheus server"
            )
        names = self._first_names = [*self._readings(page), "up"]
        for wanted in self._selection.unmatched(names):
            kin = [name for name in names if split_name(name)[0] == split_name(wanted)[0]]
            near = suggest(wanted, kin or metrics)
            raise BadInputError(f"{self._shown_url} has no metric {wanted}; {near}")
        self._watchlist.choose(names)
        if not self._watchlist.gauges:
            likely = sorted(metrics, key=lambda m: (not _LIKE_MEMORY.search(m), "used" not in m))
            raise BadInputError(
                f"{self._shown_url} has nothing that is watched by default: name what to watch"
                f" with --metric; {suggest('bytes', likely)}"
            )
        return len(self._watchlist.pick(names))

    def sample(self) -> dict[str, float]:
        """The values by name, in the page's own units. A scrape that fails is `{"up": 0}`."""
        try:
            readings = self._readings(self._read())
        except FetchError as error:
            self._last_failure = str(error)
            return {"up": 0.0}
        self._go_heap.observe({name: value for name, (value, _) in readings.items()})
        values = {}
        for name in self._watchlist.pick(readings):
            value, time = readings[name]
            # cAdvisor measures every 10 s or so, and repeats would pass for evidence.
            if time and self._last.get(name) == (value, time) and not is_signal(name):
                self._has_repeated = True
            else:
                values[name] = value
        self._last = readings
        return values | {"up": 1.0}

    def complete(self, recording: Recording) -> Recording:
        """Classifies the series, joins restarted containers, and adds the watch's notes."""
        notes = [*recording.notes, *self._watchlist.notes]
        if self._last_failure:
            notes.append(f"not every scrape worked; of the last that failed: {self._last_failure}")
        if self._has_repeated:
            notes.append(
                "the page repeats a sample, with its time, until it has measured again: each counts"
                " once, so a watch needs some 20 of the page's own periods"
            )
        recording = replace(
            recording,
            series=[
                with_meaning(Series(one.name, one.times, one.values / one.scale))
                for one in recording.series
            ],
            notes=notes,
            warnings=[*recording.warnings, *self._watchlist.warnings],
        )
        recording = join_containers(
            self._go_heap.without_garbage(recording), self._selection.excludes
        )
        # A selector that matched only unwatched series gets an empty one, so it is not refused.
        unwatched = dict.fromkeys(
            next(name for name in self._first_names if selects(wanted, name))
            for wanted in self._selection.unmatched([one.name for one in recording.series])
        )
        return replace(recording, series=[*recording.series, *map(describe_metric, unwatched)])

    def close(self) -> None:
        self._fetcher.close()

    def _read(self) -> str:
        status, body = self._fetcher.get("text/plain;version=0.0.4,*/*;q=0.1")
        if status != 200:
            raise FetchError(self._fetcher.describe(status, body))
        return body.decode(errors="replace")

    def _readings(self, page: str) -> dict[str, _StampedValue]:
        """Parses only the wanted lines: a page may be long, and may be broken elsewhere."""
        readings = {}
        for metric, line in _sample_lines(page):
            wanted = self._watchlist.may_watch(metric) or metric == go_heap.GOAL
            if wanted and (sample := SAMPLE.match(line)):
                with suppress(ValueError):
                    readings[join_name(*parse_series(sample[1]))] = float(sample[2]), sample[3]
        return readings


def record_page(request: Request, samples: Path | None, note: Note) -> Recording:
    auth = HttpAuth.from_flags(request.header, request.ca_file)
    with closing(MetricsPage(str(request.source), request.selection, auth)) as page:
        width, recorder = page.check(), Recorder(describe_metric, samples)
        return page.complete(watch(page.sample, recorder, request, note, width))


def _sample_lines(page: str) -> Iterator[tuple[str, str]]:
    for line in map(str.strip, page.split("\n")):
        if metric := _METRIC.match(line):
            yield metric[0], line
