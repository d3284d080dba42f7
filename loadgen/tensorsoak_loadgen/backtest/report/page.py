"""A backtest's report: each alert's bar against the crash, and the series under them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import partial

import numpy as np

from tensorsoak_judge.model import Floats, Series, join_name
from tensorsoak_judge.report import (
    NOTES,
    BarRow,
    Bars,
    Cell,
    Chart,
    Clock,
    Fact,
    Notes,
    Page,
    Section,
    Statement,
    Table,
)
from tensorsoak_judge.sources import RESIDENT, with_meaning
from tensorsoak_judge.support import format_duration, format_number, format_size
from tensorsoak_loadgen.backtest.incident import Incident, Span
from tensorsoak_loadgen.backtest.report import wording
from tensorsoak_loadgen.backtest.result import BacktestResult
from tensorsoak_loadgen.backtest.rules.expressions import on_one_line
from tensorsoak_loadgen.scenario.lead_time import AlertOutcome

_MEMORY = ("container_memory_working_set_bytes", RESIDENT, "kube_pod_container_resource_limits")
_COUNTS = tuple(f"tensorsoak_{count}_tensors" for count in ("logical", "native", "live"))
_MOST_LINES = 8
_METHOD = (
    "The other timings put the scrapes at each quarter of the interval, with the evaluation just"
    " after a scrape or just before the next. Alertmanager's delay is not counted."
)


def backtest_page(result: BacktestResult, incident: Incident, command: Sequence[str]) -> Page:
    method = [*incident.method, *[_METHOD] * bool(incident.window)]
    sections: list[Section] = [
        *_alert_table(result, incident),
        *_bars(result, incident),
        *_charts(result, incident),
        *_no_data_table(result),
        Notes(NOTES, [*result.notes, *method]),
    ]
    limit, rate = incident.memory_limit, incident.rate
    about = [
        *([Fact("From", wording.moment(incident, 0))] if incident.epoch else []),
        Fact("Scraped every", format_duration(incident.interval)),
        *([Fact("Memory limit", format_size(limit))] if limit else []),
        *([Fact("Rate", f"{format_number(rate)} handles/s")] if rate else []),
        *(Fact(name, value) for name, value in incident.labels.items()),
    ]
    words = ("caught", "missed") if incident.window else ("quiet", "noisy")
    outcome = result.outcome
    return Page(
        f"backtest of {incident.title}",
        dict(zip(("passed", "failed"), words, strict=True)).get(outcome, outcome),
        [Statement(result.summary, _facts(result, incident) if incident.window else [])],
        sections,
        command,
        description=incident.description,
        about=about,
    )


def _facts(result: BacktestResult, incident: Incident) -> list[Fact]:
    fault, crash = incident.fault, incident.crash
    facts = [Fact("Fault", "none")]
    if fault is not None:
        facts = [
            Fact("Fault", f"at {wording.moment(incident, fault)}", wording.fault_name(incident))
        ]
    if crash is None or fault is None:
        facts.append(Fact("Crash", "none", f"in {format_duration(incident.end)}"))
    else:
        later = f"{format_duration(crash - fault)} later"
        facts.append(Fact("Crash", later, wording.cause(incident)))
    for name, first in wording.ranked(result)[:1]:
        if first.outcome in (AlertOutcome.CAUGHT, AlertOutcome.LATE):
            facts.append(Fact("First alert", wording.when(incident, first), name))
    return facts


def _close_up(result: BacktestResult, incident: Incident) -> Span | None:
    """From the fault to the first alerts after the crash, if that is lost in the whole."""
    step = incident.interval
    if incident.fault is None:
        return None
    last = incident.fault if incident.crash is None else incident.crash
    length = max(last - incident.fault, 4 * step)
    later = [
        alert.fired_seconds - last
        for alert in result.alerts
        if alert.fired_seconds and alert.fired_seconds > last
    ]
    after = min(max([length / 2, *later]) + 2 * step, 5 * length)
    start, end = max(0, incident.fault - length / 2), last + after
    return (start, end) if end - start < incident.end / 3 else None


def _bars(result: BacktestResult, incident: Incident) -> Iterator[Bars]:
    fault = None if incident.fault is None else (incident.fault, "fault")
    crash = None if incident.crash is None else (incident.crash, "crash")
    stretches = incident.measured
    seconds = format_duration(sum(end - start for start, end in stretches))
    detail = f"{seconds}; the hatched rest is projected"
    fired = [(name, alert) for name, alert in wording.ranked(result) if alert.firings]
    rows = [BarRow("Measured", stretches, "measured", detail=detail, hatched=True)]
    rows *= incident.epoch is None
    rows += [
        BarRow(
            name, each.firings, each.outcome, each.outcome, wording.at_all_timings(incident, each)
        )
        for name, each in fired
    ]
    if not rows:
        return
    note = "A bar is the time that an alert is firing."
    yield Bars("The whole timeline", 0, incident.end, rows, fault, crash, note=note)
    if (close_up := _close_up(result, incident)) and (event := crash or fault):
        yield Bars(f"Around the {event[1]}", *close_up, rows, fault, crash, origin=event[0])


def _charts(result: BacktestResult, incident: Incident) -> Iterator[Chart]:
    whole, close_up = (0.0, incident.end), _close_up(result, incident)
    charts = (
        ("Memory", _MEMORY, whole),
        ("Memory, close up", _MEMORY, close_up),
        ("Tensors", _COUNTS, close_up or whole),
        ("ID counter", ("tensorsoak_next_id",), whole),
    )
    crash = [] if incident.crash is None else [(incident.crash, "crash")]
    measured = incident.measured if incident.epoch is None else ()
    chart = partial(Chart, events=crash, actions=incident.annotations, measured=measured)
    started = datetime.fromtimestamp(incident.epoch, UTC) if incident.epoch else None
    for title, metrics, span in charts:
        if span and (lines := [line for each in metrics for line in _lines(incident, each, span)]):
            yield chart(title, lines[:_MOST_LINES], Clock(started, end=span[1]), since=span[0])


def _lines(incident: Incident, metric: str, span: Span) -> list[Series]:
    """One for each container, across its restarts. The largest come first."""
    found = [
        one
        for one in incident.series
        if one.metric == metric and one.labels.get("resource", "memory") == "memory"
    ]
    runs: defaultdict[str, list[Floats]] = defaultdict(list)
    for one in [one for one in found if "container" in one.labels] or found:
        times, values = one.samples
        if (shown := (times >= span[0]) & (times <= span[1]) & np.isfinite(values)).any():
            own = {k: v for k, v in one.labels.items() if k in ("pod", "container")}
            runs[join_name(metric, own) if own else one.name].append(
                np.array(one.samples)[:, shown]
            )
    lines = []
    for name, parts in runs.items():
        times, values = np.hstack(parts)
        times, first = np.unique(times, return_index=True)
        lines.append(with_meaning(Series(name if len(runs) > 1 else metric, times, values[first])))
    return sorted(lines, key=lambda line: -line.values.max())


def _alert_table(result: BacktestResult, incident: Incident) -> Iterator[Table]:
    rows = [
        {
            "Alert": name,
            "Outcome": Cell(alert.outcome, tone=alert.outcome),
            "Rule": on_one_line(alert.expr),
            "For": alert.wait,
            "Why": "; ".join(filter(None, [wording.detail(incident, alert), *alert.notes])),
            "Change to": on_one_line(fix.expr) if (fix := alert.suggestion) else "",
            "With for": fix.wait if fix else "",
            "Then": wording.suggested_lead(fix) if fix else "",
        }
        for name, alert in wording.with_data(result)
    ]
    if header := [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]:
        note = "Each change was evaluated: it is caught at every timing, with no false page."
        cells = [[row[name] for name in header] for row in rows]
        yield Table("Alerts", header, cells, note * ("Change to" in header))


def _no_data_table(result: BacktestResult) -> Iterator[Table]:
    named = wording.named(result)
    if rows := [[name, a.why] for name, a in named if a.lacks_series]:
        yield Table("Alerts with no data", ["Alert", "Why"], rows)
