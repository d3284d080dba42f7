"""A backtest in words, for the terminal and the page."""

from collections import Counter
from datetime import UTC, datetime

from tensorsoak_judge.support import aligned, format_duration, format_size, printable, shortened
from tensorsoak_loadgen.backtest.incident import OUT_OF_MEMORY, Incident
from tensorsoak_loadgen.backtest.notes import SHOWN
from tensorsoak_loadgen.backtest.result import AlertResult, BacktestResult, Suggestion
from tensorsoak_loadgen.backtest.rules.expressions import on_one_line
from tensorsoak_loadgen.scenario.lead_time import AlertOutcome


def describe(result: BacktestResult, incident: Incident) -> str:
    rows = []
    for name, alert in with_data(result):
        rows.append([alert.outcome, name, detail(incident, alert)])
        if alert.suggestion:
            rows.append(["", "", f"try {suggested(alert)}"])
    lines = aligned([list(map(printable, row)) for row in rows])
    if lacking := without_data(result):
        lines.append(f"no_data  {lacking}")
    notes = (f"note: {note}" for note in result.notes)
    return "\n".join(map(printable, [*_story(incident), "", *lines, "", result.summary, *notes]))


def with_data(result: BacktestResult) -> list[tuple[str, AlertResult]]:
    return [row for row in ranked(result) if not row[1].lacks_series]


def without_data(result: BacktestResult) -> str:
    """The alerts that are about something else, in one line."""
    lacking = [row for row in named(result) if row[1].lacks_series]
    if len(lacking) <= 1:
        return "".join(f"{name}: {alert.why}" for name, alert in lacking)
    selectors = Counter(selector for _, alert in lacking for selector in alert.missing)
    names = shortened([name for name, _ in lacking], SHOWN)
    commonest = [each for each, _ in selectors.most_common()]
    return f"{names}: nothing matches {shortened(commonest, SHOWN)}"


def suggested(alert: AlertResult) -> str:
    if not (found := alert.suggestion):
        return ""
    changes = [f"`{on_one_line(found.expr)}`"] * (found.expr != alert.expr)
    changes += [f"`for: {found.wait}`"] * (found.wait != alert.wait)
    return f"{' with '.join(changes)}: {suggested_lead(found)}"


def suggested_lead(suggestion: Suggestion) -> str:
    lead = suggestion.lead_seconds
    return "caught" if lead is None else f"caught, {format_duration(round(lead))} before the crash"


def moment(incident: Incident, time: float) -> str:
    if incident.epoch is None:
        return format_duration(time)
    return f"{datetime.fromtimestamp(incident.epoch + time, UTC):%Y-%m-%d %H:%M:%S} UTC"


def named(result: BacktestResult) -> list[tuple[str, AlertResult]]:
    """Rules of one name are told apart by severity, or else by place."""
    names = Counter(each.name for each in result.alerts)
    pairs = Counter((each.name, each.labels.get("severity")) for each in result.alerts)

    def name(alert: AlertResult) -> str:
        if names[alert.name] == 1:
            return alert.name
        severity = alert.labels.get("severity")
        is_unique = severity and pairs[alert.name, severity] == 1
        return f"{alert.name} ({severity if is_unique else f'{alert.file}:{alert.line}'})"

    return [(name(alert), alert) for alert in result.alerts]


def ranked(result: BacktestResult) -> list[tuple[str, AlertResult]]:
    rank = list(AlertOutcome).index
    return sorted(named(result), key=lambda row: (rank(row[1].outcome), row[1].fired_seconds or 0))


def fault_name(incident: Incident) -> str:
    label = next(
        (label for time, label in incident.annotations if abs(time - (incident.fault or 0)) < 1e-3),
        "",
    )
    return label.removeprefix("arm ").removesuffix(" (broken)")


def cause(incident: Incident) -> str:
    if incident.failure == OUT_OF_MEMORY:
        return f"at the limit of {format_size(incident.memory_limit or 0)}"
    return f"with the error {incident.failure}" if incident.failure else ""


def detail(incident: Incident, alert: AlertResult) -> str:
    parts = [at_all_timings(incident, alert), alert.why]
    if alert.missing and alert.outcome is not AlertOutcome.NO_DATA:
        parts.append(f"nothing matches {shortened(alert.missing, 2)}")
    return "; ".join(filter(None, parts))


def at_all_timings(incident: Incident, alert: AlertResult) -> str:
    usual, others, timings = when(incident, alert), "", alert.timings
    if alert.depends_on_timing:
        others = f"caught at {timings.caught} of {timings.tried} timings"
    elif 0 < timings.fired < timings.tried:
        others = f"fires at {timings.fired} of {timings.tried} timings"
    elif alert.outcome is AlertOutcome.CAUGHT and timings.latest_seconds:
        worst = relative(incident, timings.latest_seconds)
        others = f"{worst} at the worst timing" * (not usual.startswith(worst))
    return "; ".join(filter(None, [usual, others]))


def when(incident: Incident, alert: AlertResult) -> str:
    if (fired := alert.fired_seconds) is None:
        return ""
    if incident.fault is None:
        return f"first at {moment(incident, fired)}"
    text, step = relative(incident, fired), incident.interval
    if incident.crash and max(end for _, end in alert.firings) < incident.fault - step:
        return f"{text}, but it is over before the fault"
    return (
        f"{text}, from the start"
        if fired < min(incident.first_scrape + step, incident.fault)
        else text
    )


def relative(incident: Incident, time: float) -> str:
    """Counted from the crash, or from the fault if there is no crash."""
    seconds = time - (incident.crash or incident.fault or 0)
    length = format_duration(round(abs(seconds), 0 if abs(seconds) >= 10 else 1))
    event = "crash" if incident.crash else "fault"
    return f"{length} {'after' if seconds > 0 else 'before'} the {event}"


def _story(incident: Incident) -> list[str]:
    if not incident.series_in_range:
        return [f"{incident.title} has no sample that the rules read, in this --range"]
    length = format_duration(round(incident.end - incident.start))
    extent = f"{length} from {moment(incident, incident.start)}"
    if incident.epoch is None:
        measured = sum(end - start for start, end in incident.measured)
        extent = f"{length} projected from {format_duration(measured)} measured"
    heading = f"{incident.title}, scraped every {format_duration(incident.interval)}: {extent}"
    if incident.window is None:
        return [heading]
    if incident.fault is None:
        return [heading, "There is no fault, and no crash."]
    line = f"The fault comes at {moment(incident, incident.fault)}"
    line += f" ({name})" if (name := fault_name(incident)) else ""
    if incident.crash is None:
        return [heading, f"{line}, and there is no crash."]
    later = f"{format_duration(incident.crash - incident.fault)} later"
    return [heading, f"{line}, and the crash {', '.join(filter(None, [later, cause(incident)]))}."]
