"""A backtest in words, for the terminal and the report."""

from collections import Counter
from collections.abc import Sequence

from tensorsoak_judge.support import aligned, format_duration, format_size, printable
from tensorsoak_loadgen.backtest.rules.engine import series_name
from tensorsoak_loadgen.backtest.runner import Backtest
from tensorsoak_loadgen.backtest.scoring import AlertResult
from tensorsoak_loadgen.backtest.simulate.measurement import OUT_OF_MEMORY
from tensorsoak_loadgen.scenario.lead_time import AlertOutcome

_SHOWN_SELECTORS = 2


def describe(result: Backtest) -> str:
    names = display_names(result.alerts)
    rows = [[alert.outcome, names[alert], detail(result, alert)] for alert in ranked(result)]
    lines = [
        *story(result),
        "",
        *aligned([list(map(printable, row)) for row in rows]),
        "",
        headline(result),
        *(f"note: {note}" for note in notes(result)),
    ]
    return "\n".join(map(printable, lines))


def ranked(result: Backtest) -> list[AlertResult]:
    order = list(AlertOutcome)
    return sorted(result.alerts, key=lambda each: (order.index(each.outcome), each.fired or 0))


def display_names(alerts: Sequence[AlertResult]) -> dict[AlertResult, str]:
    """Rules of one name are told apart by severity, or else by place."""
    names = Counter(each.rule.name for each in alerts)
    pairs = Counter((each.rule.name, each.rule.labels.get("severity")) for each in alerts)

    def name(alert: AlertResult) -> str:
        rule, severity = alert.rule, alert.rule.labels.get("severity")
        if names[rule.name] == 1:
            return rule.name
        is_telling = severity and pairs[rule.name, severity] == 1
        return f"{rule.name} ({severity if is_telling else f'{rule.file}:{rule.line}'})"

    return {alert: name(alert) for alert in alerts}


def story(result: Backtest) -> list[str]:
    plan, projection = result.plan, result.incident.projection
    fault, crash = projection.fault, projection.crash
    measured = sum(end - start for start, end in projection.measured_stretches())
    lines = [
        f"{plan.name} under {plan.policy}, scraped every {format_duration(plan.scrape_interval)}:"
        f" {format_duration(result.end)} projected from {format_duration(measured)}"
        " measured"
    ]
    if fault is None:
        return [*lines, "There is no fault, and no crash."]
    line = f"The fault comes at {format_duration(fault)}"
    line += f" ({name})" if (name := fault_name(result)) else ""
    if crash is None:
        return [*lines, f"{line}, and there is no crash."]
    later = format_duration(crash - fault)
    return [*lines, f"{line}, and the crash {later} later, {cause(result)}."]


def fault_name(result: Backtest) -> str:
    projection = result.incident.projection
    label = next((label for time, label in projection.marks if time == projection.fault), "")
    return label.removeprefix("arm ").removesuffix(" (broken)")


def cause(result: Backtest) -> str:
    if (failure := result.incident.projection.failure) == OUT_OF_MEMORY:
        return f"at the limit of {format_size(result.plan.memory_limit)}"
    return f"with the error {failure}"


def headline(result: Backtest) -> str:
    caught = [alert for alert in result.alerts if alert.outcome is AlertOutcome.CAUGHT]
    count, min_lead = len(result.alerts), result.plan.min_lead
    margin = f" with {format_duration(min_lead)} to spare" if min_lead else ""
    if not caught:
        luck = any(alert.hangs_on_timing for alert in result.alerts)
        return f"No alert caught it{margin}" + (", except at a lucky timing." if luck else ".")
    line = f"{len(caught)} of {count} alert{'s' * (count > 1)} caught it{margin}"
    if all(alert.hangs_on_timing for alert in caught):
        return f"{line}, but not wherever the scrapes fall."
    sure = sum(not alert.hangs_on_timing for alert in caught)
    return f"{line}, {f'{sure} of them ' * (sure < len(caught))}wherever the scrapes fall."


def detail(result: Backtest, alert: AlertResult) -> str:
    parts = [when(result, alert)]
    if alert.hangs_on_timing:
        parts.append(f"caught at {alert.timings_caught} of {len(alert.timings)} timings")
    elif 0 < (firing := sum(time is not None for time, _ in alert.timings)) < len(alert.timings):
        parts.append(f"fires at {firing} of {len(alert.timings)} timings")
    if alert.absent:
        more = len(alert.absent) - _SHOWN_SELECTORS
        listed = ", ".join(alert.absent[:_SHOWN_SELECTORS]) + f" and {more} more" * (more > 0)
        parts.append(f"nothing matches {listed}")
    return "; ".join(filter(None, parts))


def when(result: Backtest, alert: AlertResult) -> str:
    fault = result.incident.projection.fault
    if alert.outcome is AlertOutcome.NOISY:
        return f"fires in the control too, from {format_duration(alert.control_spans[0][0])}"
    if alert.fired is None:
        return _near_miss(alert, result.plan.scrape_interval)
    if alert.lead is None:
        return relative(alert.fired - (fault or 0), "the fault")
    text = relative(-alert.lead, "the crash")
    if fault is not None and alert.spans[-1][1] < fault - result.plan.scrape_interval:
        return f"{text}, but it is over before the fault"
    from_the_start = alert.fired == result.schedule.evaluations[0] and alert.fired < (fault or 0)
    return f"{text}, from the start" if from_the_start else text


def _near_miss(alert: AlertResult, interval: float) -> str:
    if alert.control_spans:
        return "fires in the control"
    if not alert.pending_spans:
        return ""
    # As `for` counts it: from the first evaluation that was true to the last.
    longest = round(max(end - start for start, end in alert.pending_spans) - interval, 3)
    pending = f"for {format_duration(longest)}" if longest else "at one evaluation"
    return f"pending {pending}, with `for` at {format_duration(alert.rule.for_seconds)}"


def timings(result: Backtest, alert: AlertResult) -> str:
    if not (times := [time for time, _ in alert.timings if time is not None]):
        return "never fires" if alert.timings else ""
    projection = result.incident.projection
    moment, event = projection.crash, "the crash"
    if moment is None:
        moment, event = projection.fault or 0, "the fault"
    first, last = relative(min(times) - moment, "").strip(), relative(max(times) - moment, event)
    count = len(alert.timings)
    fires = f"fires at {len(times)} of {count}, " * (len(times) < count)
    return f"{fires}{first} to {last}; caught at {alert.timings_caught} of {count}"


def relative(seconds: float, event: str) -> str:
    rounded = round(abs(seconds)) if abs(seconds) >= 10 else round(abs(seconds), 1)
    return f"{format_duration(rounded)} {'after' if seconds > 0 else 'before'} {event}"


def notes(result: Backtest) -> list[str]:
    found = list(result.notes)
    metrics = {scraped.labels["__name__"] for scraped in result.scraped}
    metrics |= {rule.name for rule in result.plan.rules.rules}
    absent = {selector.partition("{")[0] for alert in result.alerts for selector in alert.absent}
    if metrics & absent:  # so a label is what differs
        labels = series_name({"__name__": "", **result.setup.service})
        found.append(f"the series are labelled {labels}; --job and --label change that")
    return found
