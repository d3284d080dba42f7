"""A backtest's report: each alert's bar against the crash, and the series under them."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from tensorsoak_judge.model import Series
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
from tensorsoak_loadgen.scenario.lead_time import AlertOutcome

_MEMORY = ("container_memory_working_set_bytes", RESIDENT, "container_spec_memory_limit_bytes")
_COUNTS = tuple(f"tensorsoak_{count}_tensors" for count in ("logical", "native", "live"))
_METHOD = (
    "Only the measured stretches really ran. Elsewhere each series goes on at its measured slope.",
    "After a crash the process is down for 10 s, and then starts afresh.",
    "The working set is the memory that the limit bounds, so it meets the limit at the crash.",
    "Each evaluation comes half an interval after its scrape. Alertmanager's delay is not counted.",
)


def backtest_page(result: BacktestResult, incident: Incident, command: Sequence[str]) -> Page:
    sections: list[Section] = [
        *_bars(result, incident),
        *_charts(result, incident),
        _alert_table(result, incident),
    ]
    sections.append(Notes(NOTES, [*result.notes, *_METHOD]))
    about = [
        Fact("Scraped every", format_duration(incident.interval)),
        Fact("Memory limit", format_size(incident.memory_limit)),
        *([Fact("Rate", f"{format_number(incident.rate)} handles/s")] if incident.rate else []),
        *(Fact(name, value) for name, value in incident.labels.items()),
    ]
    return Page(
        f"backtest of {incident.scenario} under {incident.policy}",
        "caught" if result.caught else "missed",
        [Statement(result.summary, _facts(result, incident))],
        sections,
        command,
        description=incident.description,
        about=about,
    )


def _facts(result: BacktestResult, incident: Incident) -> list[Fact]:
    fault, crash = incident.fault, incident.crash
    facts = [Fact("Fault", "none")]
    if fault is not None:
        facts = [Fact("Fault", f"at {format_duration(fault)}", wording.fault_name(incident))]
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
    rows += [
        BarRow(name, each.firings, each.outcome, each.outcome, wording.when(incident, each))
        for name, each in fired
    ]
    note = "A bar is the time that an alert is firing."
    if others := len(result.alerts) - len(fired):
        note += f" The table below has the {others} that never fired."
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
    chart = partial(Chart, events=crash, actions=incident.annotations, measured=incident.measured)
    for title, metrics, span in charts:
        if span and (lines := [line for each in metrics for line in _lines(incident, each, span)]):
            yield chart(title, lines, Clock(end=span[1]), since=span[0])


def _lines(incident: Incident, metric: str, span: Span) -> Iterator[Series]:
    for times, values in (one.samples for one in incident.series if one.metric == metric):
        if (shown := (times >= span[0]) & (times <= span[1]) & ~np.isnan(values)).any():
            yield with_meaning(Series(metric, times[shown], values[shown]))


def _alert_table(result: BacktestResult, incident: Incident) -> Table:
    rows = [
        {
            "Alert": name,
            "Outcome": Cell(alert.outcome.replace("_", " "), tone=alert.outcome),
            "Fires": wording.when(incident, alert),
            "At other timings": wording.timings(incident, alert),
            "Nothing matches": ", ".join(alert.missing),
            "Rule": f"{alert.file}, line {alert.line}",
        }
        for name, alert in wording.ranked(result)
    ]
    header = [name for name in rows[0] if any(row[name] for row in rows)]
    note = (
        "The other timings put the scrapes at each quarter of the interval, with the evaluation"
        " just after a scrape or just before the next."
    )
    return Table("Alerts", header, [[row[name] for name in header] for row in rows], note)
