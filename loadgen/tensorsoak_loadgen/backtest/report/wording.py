"""A backtest in words, for the terminal and the page."""

from collections import Counter

from tensorsoak_judge.support import aligned, format_duration, format_size, printable
from tensorsoak_loadgen.backtest.incident import OUT_OF_MEMORY, Incident
from tensorsoak_loadgen.backtest.result import AlertResult, BacktestResult
from tensorsoak_loadgen.scenario.lead_time import AlertOutcome

_SHOWN_SELECTORS = 2


def describe(result: BacktestResult, incident: Incident) -> str:
    rows = [[alert.outcome, name, detail(incident, alert)] for name, alert in ranked(result)]
    table = aligned([list(map(printable, row)) for row in rows])
    notes = (f"note: {note}" for note in result.notes)
    return "\n".join(map(printable, [*_story(incident), "", *table, "", result.summary, *notes]))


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
    label = next((label for time, label in incident.annotations if time == incident.fault), "")
    return label.removeprefix("arm ").removesuffix(" (broken)")


def cause(incident: Incident) -> str:
    if incident.failure == OUT_OF_MEMORY:
        return f"at the limit of {format_size(incident.memory_limit)}"
    return f"with the error {incident.failure}"


def detail(incident: Incident, alert: AlertResult) -> str:
    parts, tried = [when(incident, alert)], alert.timings.tried
    if alert.depends_on_timing:
        parts.append(f"caught at {alert.timings.caught} of {tried} timings")
    elif 0 < alert.timings.fired < tried:
        parts.append(f"fires at {alert.timings.fired} of {tried} timings")
    if alert.missing:
        more = len(alert.missing) - _SHOWN_SELECTORS
        listed = ", ".join(alert.missing[:_SHOWN_SELECTORS]) + f" and {more} more" * (more > 0)
        parts.append(f"nothing matches {listed}")
    return "; ".join(filter(None, parts))


def when(incident: Incident, alert: AlertResult) -> str:
    if alert.why or (fired := alert.fired_seconds) is None:
        return alert.why or ""
    text, fault = relative(incident, fired), incident.fault or 0
    if alert.lead_seconds is not None and alert.firings[-1][1] < fault - incident.interval:
        return f"{text}, but it is over before the fault"
    is_at_once = fired < min(incident.first_scrape + incident.interval, fault)
    return f"{text}, from the start" if is_at_once else text


def timings(incident: Incident, alert: AlertResult) -> str:
    found = alert.timings
    if found.earliest_seconds is None or found.latest_seconds is None:
        return "never fires" if found.tried else ""
    first = relative(incident, found.earliest_seconds).rpartition(" the ")[0]
    fires = f"fires at {found.fired} of {found.tried}, " * (found.fired < found.tried)
    last = relative(incident, found.latest_seconds)
    return f"{fires}{first} to {last}; caught at {found.caught} of {found.tried}"


def relative(incident: Incident, time: float) -> str:
    """Counted from the crash, or from the fault if there is no crash."""
    seconds = time - (incident.crash or incident.fault or 0)
    length = format_duration(round(abs(seconds), 0 if abs(seconds) >= 10 else 1))
    event = "crash" if incident.crash else "fault"
    return f"{length} {'after' if seconds > 0 else 'before'} the {event}"


def _story(incident: Incident) -> list[str]:
    measured = sum(end - start for start, end in incident.measured)
    heading = (
        f"{incident.scenario} under {incident.policy}, scraped every"
        f" {format_duration(incident.interval)}: {format_duration(incident.end)} projected from"
        f" {format_duration(measured)} measured"
    )
    if incident.fault is None:
        return [heading, "There is no fault, and no crash."]
    line = f"The fault comes at {format_duration(incident.fault)}"
    line += f" ({name})" if (name := fault_name(incident)) else ""
    if incident.crash is None:
        return [heading, f"{line}, and there is no crash."]
    later = format_duration(incident.crash - incident.fault)
    return [heading, f"{line}, and the crash {later} later, {cause(incident)}."]
