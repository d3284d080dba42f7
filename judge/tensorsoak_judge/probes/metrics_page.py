"""Samples of a page in Prometheus's text format."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tensorsoak_judge.errors import BadInputError, FetchError
from tensorsoak_judge.fetch import Fetcher
from tensorsoak_judge.importers.meaning import describe
from tensorsoak_judge.names import join_name, selects, split_name, suggest
from tensorsoak_judge.probes.recorder import Recorder
from tensorsoak_judge.probes.sampling import watch
from tensorsoak_judge.recording import Note, Recording
from tensorsoak_judge.request import Request
from tensorsoak_judge.urls import without_credentials

GAUGES = (
    "process_resident_memory_bytes",
    "tensorsoak_logical_tensors",
    "tensorsoak_native_tensors",
    "tensorsoak_live_tensors",
    "tensorsoak_native_bytes",
)
SIGNALS = (
    "tensorsoak_steps_total",
    'tensorsoak_state{state="failed"}',
    'tensorsoak_state{state="paused"}',
    "process_start_time_seconds",
    "up",
)
DEFAULT_COLUMNS = GAUGES + SIGNALS
MAX_PAGE_BYTES = 32 << 20
MAX_SERIES = 200

_METRIC = re.compile(r"[a-zA-Z_:][\w:]*(?=[{ \t])")


class MetricsPage:
    """Each of `names` is a metric, for all its series, or `metric{label="value"}`."""

    def __init__(self, url: str, names: Sequence[str] = DEFAULT_COLUMNS, timeout: float = 5):
        self._fetcher = Fetcher(url, timeout, MAX_PAGE_BYTES)
        self._shown_url = without_credentials(url)
        self._names = names

    def sample(self) -> dict[str, float]:
        """By column name. A scrape that fails is `{"up": 0}`."""
        try:
            return _pick(self._read(), self._names) | {"up": 1.0}
        except FetchError:
            return {"up": 0.0}

    def columns(self, required: Sequence[str] = ()) -> list[str]:
        """Settles which series are read. The page must answer, and have all that is `required`."""
        try:
            page = self._read()
        except FetchError as error:
            raise BadInputError(f"cannot read {self._shown_url}: {error}") from None
        metrics = [metric for metric, _ in _sample_lines(page)]
        if page.lstrip().startswith(("<", "{")) or not metrics:
            raise BadInputError(
                f"{self._shown_url} is not a metrics page: give the URL of /metrics,"
                " or --query for a Prometheus server"
            )
        for name in required:
            if not _pick(page, [name]):
                near = suggest(name, _pick(page, [split_name(name)[0]]) or metrics)
                raise BadInputError(f"{self._shown_url} has no metric {name}; {near}")
        found = _pick(page, self._names)
        if all(any(selects(signal, name) for signal in SIGNALS) for name in found):
            raise BadInputError(
                f"{self._shown_url} has no {GAUGES[0]}: name what to watch with --metric;"
                f" {suggest('bytes', metrics)}"
            )
        if len(found) > MAX_SERIES:
            raise BadInputError(
                f"{len(found):,} series match, and the limit is {MAX_SERIES}:"
                " pick some by label, as in --metric 'name{label=\"value\"}'"
            )
        self._names = list(found)
        return [*found, "up"]

    def close(self) -> None:
        self._fetcher.close()

    def _read(self) -> str:
        status, body = self._fetcher.get("text/plain;version=0.0.4,*/*;q=0.1")
        if status != 200:
            raise FetchError(f"it answers with status {status}")
        return body.decode(errors="replace")


def record_page(request: Request, samples: Path | None, note: Note) -> Recording:
    named = request.choice.names
    with closing(MetricsPage(str(request.source), [*DEFAULT_COLUMNS, *named])) as page:
        request.choice.check(columns := page.columns(required=named))
        return watch(page.sample, Recorder(describe, samples), request, note, len(columns))


def _sample_lines(page: str) -> Iterator[tuple[str, str]]:
    for line in map(str.strip, page.split("\n")):
        if metric := _METRIC.match(line):
            yield metric[0], line


def _pick(page: str, selectors: Sequence[str]) -> dict[str, float]:
    """Parses only the wanted lines: a page may be long, and may be broken elsewhere."""
    metrics = {split_name(selector)[0] for selector in selectors}
    values = {
        name: value
        for metric, line in _sample_lines(page)
        if metric in metrics
        for name, value in _parse(line)
    }
    return {name: values[name] for s in selectors for name in values if selects(s, name)}


def _parse(line: str) -> list[tuple[str, float]]:
    try:
        families = text_string_to_metric_families(line.partition(" # {")[0])
        samples = [
            (join_name(s.name, s.labels), float(s.value)) for f in families for s in f.samples
        ]
    except (ValueError, IndexError, OverflowError):
        return []
    return [(name, value if math.isfinite(value) else math.nan) for name, value in samples]
