"""A history as an Incident, from a server or a file."""

import math
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from tensorsoak_judge.model import Floats
from tensorsoak_judge.sources import LOOKBACK_SECONDS, Prometheus
from tensorsoak_judge.support import BadInputError, HttpAuth, Note, format_duration
from tensorsoak_loadgen.backtest.history.file import read_file
from tensorsoak_loadgen.backtest.history.selection import HistorySelection, RawHistory
from tensorsoak_loadgen.backtest.history.server import TIMEOUT_SECONDS, ServerReader
from tensorsoak_loadgen.backtest.incident import (
    AFTERMATH_SECONDS,
    MAX_SCRAPES,
    Incident,
    Labels,
    Span,
    TimeSeries,
    is_stale,
)
from tensorsoak_loadgen.backtest.rules.rule_set import ALERT_METRICS, RuleSet, selectors_of
from tensorsoak_loadgen.backtest.rules.selector import Selector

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
        return "://" in self.source


def read_history(
    config: HistoryConfig, rules: RuleSet, also: Sequence[Selector], note: Note
) -> Incident:
    """The series that the alerts need, and those that `also` selects."""
    if config.is_server:
        until = min(config.end or math.inf, time.time())
        config = replace(config, range=config.range or DEFAULT_RANGE, end=until)
    needed = rules.needed_by(rules.alerts)
    # What the rules write is computed afresh, since the server's own rules may differ.
    written = {*ALERT_METRICS, *(rule.name for rule in needed if not rule.is_alert)}
    selectors = [each for each in selectors_of(needed) if each.metric not in written]
    lookback = max(map(rules.reach, rules.alerts)) + LOOKBACK_SECONDS
    selection = HistorySelection(
        [*selectors, *also], config.labels, config.range, config.end, lookback
    )
    if config.is_server:
        with closing(Prometheus(config.source, TIMEOUT_SECONDS, config.auth)) as prometheus:
            raw = ServerReader(prometheus, note).read(selection)
            title = prometheus.shown_url
    else:
        raw, title = read_file(config.source, selection, note), config.source
    rows = [row for row in raw.rows if row.labels.get("__name__") not in written]
    for name, value in config.labels.items():
        if not any(row.labels.get(name) == value for row in rows):
            raise BadInputError(f"--label {name}={value} selects no series that the rules read")
    history = _to_incident(replace(raw, rows=rows), config, title)
    for rule in rules.alerts_with_data(history.series):
        slowest = max(each.group.interval for each in rules.needed_by([rule]))
        if (needs := rules.lookback(rule) + rule.for_seconds + slowest) >= history.end:
            raise BadInputError(
                f"--history has {format_duration(history.end)} of samples, and {rule.name} needs"
                f" over {format_duration(needs)}: give a longer --range or a longer history"
            )
    return history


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


def _to_incident(raw: RawHistory, config: HistoryConfig, title: str) -> Incident:
    rows, end = raw.rows, raw.end
    scrapes = [row.times[~is_stale(row.values)] for row in rows]
    epoch = math.floor(min((times[0] for times in scrapes), default=end or config.end or 0))
    end = (end or max((times[-1] for times in scrapes), default=epoch)) - epoch
    interval, phase = _typical_scrapes([times - epoch for times in scrapes if len(times) > 1])
    if interval > LOOKBACK_SECONDS:
        raise BadInputError(
            f"the samples of --history are {format_duration(interval)} apart, and Prometheus"
            " forgets one after 5 min, so no rule would see them: give the raw samples"
        )
    if end / interval > MAX_SCRAPES:
        raise BadInputError(
            f"the history has over {MAX_SCRAPES:,} scrapes, {format_duration(interval)} apart:"
            " shorten --range"
        )
    range_end = config.end - epoch if config.is_server and config.end else end
    start = max(0, range_end - (config.range or math.inf))
    return Incident(
        series=[
            TimeSeries.of({k: v for k, v in row.labels.items() if v}, row.times - epoch, row.values)
            for row in rows
        ],
        interval=interval,
        first_scrape=phase,
        end=max(end + interval, 2 * interval),
        start=start,
        epoch=epoch,
        is_excerpt=raw.is_excerpt,
        title=title,
        labels=config.labels,
        notes=_gap_notes(scrapes, epoch + start, epoch + end),
        method=["Each time that one of an alert's series begins to fire is one page."],
    )


def _gap_notes(scrapes: Sequence[Floats], start: float, end: float) -> list[str]:
    """Of the stretches in which no series has a sample for a query to find."""
    minutes = np.unique(
        np.concatenate([[start // 60, end // 60], *(np.unique(t // 60) for t in scrapes)])
    )
    minutes = minutes[minutes >= start // 60]
    lengths = np.diff(minutes) * 60
    if not (gaps := lengths[lengths > LOOKBACK_SECONDS + 60]).size:
        return []
    return [
        f"the history has no samples for {format_duration(gaps.sum())}, with the longest gap from"
        f" {_date(minutes[lengths.argmax()] * 60)}: `absent()` pages there, even if it was"
        " Prometheus that was down"
    ]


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
