"""A history as an Incident, from a server or a file."""

import math
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from tensorsoak_judge.model import Floats
from tensorsoak_judge.sources import MatrixRow, Prometheus, read_openmetrics
from tensorsoak_judge.support import BadInputError, HttpAuth, Note, format_duration
from tensorsoak_loadgen.backtest.history.selection import (
    HistorySelection,
    Matchers,
    refuse_if_large,
)
from tensorsoak_loadgen.backtest.history.server import TIMEOUT_SECONDS, ServerReader
from tensorsoak_loadgen.backtest.incident import (
    AFTERMATH_SECONDS,
    MAX_SCRAPES,
    Incident,
    Labels,
    Span,
    TimeSeries,
    as_samples,
    is_stale,
)
from tensorsoak_loadgen.backtest.rules.dependencies import ALERT_METRICS, Dependencies
from tensorsoak_loadgen.backtest.rules.expressions import matchers

USUAL_INTERVAL = 30
DEFAULT_RANGE = 7 * 86400


@dataclass(frozen=True)
class HistoryConfig:
    source: str
    labels: Labels
    range: float | None
    end: float | None
    auth: HttpAuth

    @property
    def is_server(self) -> bool:
        return self.source.lower().startswith(("http://", "https://"))


def read_history(
    config: HistoryConfig, rules: Dependencies, also: Sequence[Matchers], note: Note
) -> Incident:
    """The series that the alerts need, and those that `also` selects."""
    if config.is_server:
        until = min(config.end or math.inf, time.time())
        config = replace(config, range=config.range or DEFAULT_RANGE, end=until)
    needed = rules.needed_by(rules.alerts)
    # What the rules write is computed afresh, since the server's own rules may differ.
    written = {*ALERT_METRICS, *(rule.name for rule in needed if not rule.is_alert)}
    selectors = [tuple(matchers(s)) for s in rules.selectors(needed) if s.name not in written]
    lookback = max(rules.lookback(rule) + rule.for_seconds for rule in rules.alerts)
    selection = HistorySelection(
        [*selectors, *also], config.labels, config.range, config.end, lookback
    )
    if config.is_server:
        with closing(Prometheus(config.source, TIMEOUT_SECONDS, config.auth)) as prometheus:
            rows, end = ServerReader(prometheus, note).read(selection)
            title = prometheus.shown_url
    else:
        note(f"reading {config.source}")
        rows, end, title = *_read_file(config.source, selection), config.source
    rows = [row for row in rows if row.labels.get("__name__") not in written]
    for name, value in config.labels.items():
        if not any(row.labels.get(name) == value for row in rows):
            raise BadInputError(f"--label {name}={value} selects no series that the rules read")
    return _to_incident(rows, end, config, title)


def refuse_if_short(incident: Incident, rules: Dependencies) -> None:
    labels = [one.labels for one in incident.series]
    for rule in rules.alerts:
        needs = rules.lookback(rule) + rule.for_seconds
        if labels and needs >= incident.end and not rules.lacks_data(rule, labels):
            raise BadInputError(
                f"--history has {format_duration(incident.end)} of samples, and {rule.name} needs"
                f" over {format_duration(needs)}: give a longer --range or a longer history"
            )


def with_real_incident(history: Incident, span: Span) -> Incident:
    """`span` is when it began and when it crashed, in Unix time."""
    fault, crash = (at - (history.epoch or 0) for at in span)
    if history.series and not history.start <= fault <= crash <= history.end + history.interval:
        first, last = (_date((history.epoch or 0) + at) for at in (history.start, history.end))
        raise BadInputError(
            f"--incident is not inside the history, which runs from {first} to {last}:"
            " change it, or --range or --end"
        )
    pods = {one.labels["pod"] for one in history.series if "pod" in one.labels}
    notes = [
        f"a firing for any of {len(pods)} pods counts; --label pod=NAME picks the one that failed"
    ]
    return replace(
        history,
        fault=fault,
        crash=crash,
        window=(fault, crash + AFTERMATH_SECONDS),
        notes=[*history.notes, *notes * (len(pods) > 1)],
        method=[
            "A firing that begins outside the incident, and the hour after it, is a false page."
        ],
    )


def _read_file(path: str, selection: HistorySelection) -> tuple[list[MatrixRow], float | None]:
    """The file ends at its last sample, even if that is of a pod that the labels leave out."""
    kept, unlabelled = 0, replace(selection, labels={})

    def keeps(labels: Labels) -> bool:
        nonlocal kept
        kept += selection.keeps(labels)
        refuse_if_large(0, kept)
        return unlabelled.keeps(labels) or labels["__name__"] == "up"

    try:
        rows = [row for row in read_openmetrics(path) if keeps(row.labels)]
    except BadInputError as error:
        raise BadInputError(f"--history {error}") from None
    end = min(selection.end or math.inf, max((row.times[-1] for row in rows), default=0))
    start = end - (selection.range or math.inf) - selection.lookback
    cut = []
    for row in filter(lambda row: selection.keeps(row.labels), rows):
        if (inside := (row.times >= start) & (row.times <= end)).any():
            cut.append(MatrixRow(row.labels, row.times[inside], as_samples(row.values[inside])))
    refuse_if_large(sum(len(row.times) for row in cut), len(cut))
    if rows and selection.end and not any(row.times[0] <= end for row in rows):
        raise BadInputError(f"--end is before the first sample of {path}")
    return cut, end


def _to_incident(
    rows: Sequence[MatrixRow], end: float | None, config: HistoryConfig, title: str
) -> Incident:
    scrapes = [row.times[~is_stale(row.values)] for row in rows]
    epoch = math.floor(min((times[0] for times in scrapes), default=end or 0))
    end = (end or max((times[-1] for times in scrapes), default=epoch)) - epoch
    interval, phase = _typical_scrapes([times - epoch for times in scrapes if len(times) > 1])
    if end / interval > MAX_SCRAPES:
        raise BadInputError(
            f"the history has over {MAX_SCRAPES:,} scrapes, {format_duration(interval)} apart:"
            " shorten --range"
        )
    return Incident(
        series=[
            TimeSeries.of({k: v for k, v in row.labels.items() if v}, row.times - epoch, row.values)
            for row in rows
        ],
        interval=interval,
        first_scrape=phase,
        end=max(end + interval, 2 * interval),
        start=max(
            0,
            (config.end - epoch if config.is_server and config.end else end)
            - (config.range or math.inf),
        ),
        epoch=epoch,
        is_excerpt=True,
        title=title,
        labels=config.labels,
        method=["Each time that one of an alert's series begins to fire is one page."],
    )


def _typical_scrapes(scrapes: Sequence[Floats]) -> tuple[float, float]:
    """The interval and the phase of the median series."""
    if not scrapes:
        return USUAL_INTERVAL, 0

    def interval(times: Floats) -> float:
        """A mean that leaves out gaps, since cAdvisor stamps its samples irregularly."""
        steps = np.diff(times)
        return float(steps[steps < 1.9 * np.median(steps)].mean())

    ordered = sorted(scrapes, key=interval)
    lengths = np.cumsum([times[-1] - times[0] for times in ordered])
    typical = ordered[int(lengths.searchsorted(lengths[-1] / 2))]
    seconds = interval(typical)
    step = round(seconds) if seconds >= 10 else max(float(f"{seconds:.2g}"), 0.1)
    return step, float(typical[-1] % step)


def _date(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}"
