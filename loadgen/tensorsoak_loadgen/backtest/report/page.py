"""A backtest's report: each alert's bar against the crash, and the series under them."""

from collections.abc import Iterator, Sequence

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
from tensorsoak_loadgen.backtest.report import wording
from tensorsoak_loadgen.backtest.runner import Backtest
from tensorsoak_loadgen.backtest.simulate.cluster import RESTART_SECONDS, SPEC_LIMIT, WORKING_SET
from tensorsoak_loadgen.backtest.simulate.measurement import NEXT_ID
from tensorsoak_loadgen.scenario.lead_time import AlertOutcome

_MEMORY = (WORKING_SET, RESIDENT, SPEC_LIMIT)
_COUNTS = tuple(f"tensorsoak_{count}_tensors" for count in ("logical", "native", "live"))
_CHART_POINTS = 600
_METHOD = (
    "Only the measured stretches really ran. Elsewhere each series goes on at its measured pace.",
    f"After a crash the process is down for {RESTART_SECONDS:g} s, and then starts afresh.",
    f"{WORKING_SET} is the memory that the limit bounds, so it meets the limit at the crash.",
    "Each evaluation comes half an interval after its scrape. Alertmanager's delay is not counted.",
)


def backtest_page(result: Backtest) -> Page:
    plan, projection = result.plan, result.incident.projection
    sections: list[Section] = [*_bars(result), *_charts(result), _alert_table(result)]
    sections.append(Notes(NOTES, [*wording.notes(result), *_METHOD]))
    about = [
        Fact("Scraped every", format_duration(plan.scrape_interval)),
        Fact("Memory limit", format_size(plan.memory_limit)),
        *([Fact("Rate", f"{format_number(projection.rate)} handles/s")] if projection.rate else []),
        *(Fact(name, value) for name, value in result.setup.service.items()),
    ]
    return Page(
        f"backtest of {plan.name} under {plan.policy}",
        "caught" if result.caught else "missed",
        [Statement(wording.headline(result), _facts(result))],
        sections,
        plan.command,
        description=plan.scenario.description,
        about=about,
    )


def _facts(result: Backtest) -> list[Fact]:
    fault, crash = result.incident.projection.fault, result.incident.projection.crash
    facts = [Fact("Fault", "none")]
    if fault is not None:
        facts = [Fact("Fault", f"at {format_duration(fault)}", wording.fault_name(result))]
    if crash is None or fault is None:
        facts.append(Fact("Crash", "none", f"in {format_duration(result.end)}"))
    else:
        later = f"{format_duration(crash - fault)} later"
        facts.append(Fact("Crash", later, wording.cause(result)))
    names = wording.display_names(result.alerts)
    for first in wording.ranked(result)[:1]:
        if first.outcome in (AlertOutcome.CAUGHT, AlertOutcome.LATE):
            facts.append(Fact("First alert", wording.when(result, first), names[first]))
    return facts


def _close_up(result: Backtest) -> tuple[float, float] | None:
    """From the fault to the first alerts after the crash, if that is lost in the whole."""
    projection, step = result.incident.projection, result.plan.scrape_interval
    if projection.fault is None:
        return None
    last = projection.fault if projection.crash is None else projection.crash
    length = max(last - projection.fault, 4 * step)
    later = [alert.fired - last for alert in result.alerts if alert.fired and alert.fired > last]
    after = min(max([length / 2, *later]) + 2 * step, 5 * length)
    start, end = max(0, projection.fault - length / 2), last + after
    return (start, end) if end - start < result.end / 3 else None


def _bars(result: Backtest) -> Iterator[Bars]:
    projection, names = result.incident.projection, wording.display_names(result.alerts)
    fault = None if projection.fault is None else (projection.fault, "fault")
    crash = None if projection.crash is None else (projection.crash, "crash")
    stretches = projection.measured_stretches()
    seconds = format_duration(sum(end - start for start, end in stretches))
    detail = f"{seconds}; the hatched rest is projected"
    fired = [alert for alert in wording.ranked(result) if alert.spans]
    rows = [BarRow("Measured", stretches, "measured", detail=detail, hatched=True)]
    rows += [
        BarRow(names[each], each.spans, each.outcome, each.outcome, wording.when(result, each))
        for each in fired
    ]
    note = "A bar is the time that an alert is firing."
    if others := len(result.alerts) - len(fired):
        note += f" The table below has the {others} that never fired."
    yield Bars("The whole timeline", 0, result.end, rows, fault, crash, note=note)
    if (close_up := _close_up(result)) and (event := crash or fault):
        yield Bars(f"Around the {event[1]}", *close_up, rows, fault, crash, origin=event[0])


def _charts(result: Backtest) -> Iterator[Chart]:
    whole, close_up = (0.0, result.end), _close_up(result)
    charts = (
        ("Memory", _MEMORY, whole),
        ("Memory, close up", _MEMORY, close_up),
        ("Tensors", _COUNTS, close_up or whole),
        ("ID counter", (NEXT_ID,), whole),
    )
    projection = result.incident.projection
    for title, metrics, span in charts:
        if span and (lines := _lines(result, metrics, *span)):
            crash = [] if projection.crash is None else [(projection.crash, "crash")]
            yield Chart(
                title,
                lines,
                Clock(end=span[1]),
                events=crash,
                actions=projection.marks,
                since=span[0],
                measured=projection.measured_stretches(),
            )


def _lines(result: Backtest, metrics: Sequence[str], start: float, end: float) -> list[Series]:
    projection = result.incident.projection
    corners = [projection.fault or 0, (projection.crash or 0) - 0.001]
    times = np.union1d(np.linspace(start, end, _CHART_POINTS), np.clip(corners, start, end))
    lines = {}
    for scraped in result.scraped:
        if (metric := scraped.labels["__name__"]) in metrics:
            present = ~np.isnan(values := scraped.values(times))
            line = with_meaning(Series(metric, times[present], values[present]))
            lines[metric] = line
    return [lines[metric] for metric in metrics if metric in lines]


def _alert_table(result: Backtest) -> Table:
    names = wording.display_names(result.alerts)
    rows = [
        {
            "Alert": names[alert],
            "Outcome": Cell(alert.outcome.replace("_", " "), tone=alert.outcome),
            "Fires": wording.when(result, alert),
            "At other timings": wording.timings(result, alert),
            "Nothing matches": ", ".join(alert.absent),
            "Rule": f"{alert.rule.file}, line {alert.rule.line}",
        }
        for alert in wording.ranked(result)
    ]
    header = [name for name in rows[0] if any(row[name] for row in rows)]
    note = (
        "The other timings put the scrapes at each quarter of the interval, with the evaluation"
        " just after a scrape or just before the next."
    )
    return Table("Alerts", header, [[row[name] for name in header] for row in rows], note)
