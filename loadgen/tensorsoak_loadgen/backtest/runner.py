"""Tries rules on an Incident: scores each alert, explains each miss, and sums up."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from tensorsoak_judge.model import join_name
from tensorsoak_judge.support import Note, format_duration
from tensorsoak_loadgen.backtest.advice.adviser import advise
from tensorsoak_loadgen.backtest.incident import Incident, TimeSeries
from tensorsoak_loadgen.backtest.notes import notes_on_alert, why_no_data
from tensorsoak_loadgen.backtest.result import AlertResult, BacktestResult, BacktestSettings
from tensorsoak_loadgen.backtest.rules.promtool import Promtool
from tensorsoak_loadgen.backtest.rules.rule_set import RuleSet
from tensorsoak_loadgen.backtest.scoring import Scorer, unscored
from tensorsoak_loadgen.scenario.lead_time import AlertOutcome


def backtest(
    incident: Incident, rules: RuleSet, promtool: Promtool, min_lead: float, note: Note
) -> tuple[BacktestResult, list[TimeSeries]]:
    """The result, and the series that the alerts wrote."""
    with_data = rules.alerts_with_data(incident.series)
    span = f"{format_duration(incident.end)}, {round(incident.end / incident.interval):,} scrapes"
    note(f"evaluating {len(with_data)} of {len(rules.alerts)} alerts over {span}")
    scorer = Scorer(promtool, rules, incident, min_lead)
    # Samples from before --range can make an alert fire in it, and cannot show that it was quiet.
    in_range = rules.alerts_with_data(incident.series_in_range)
    scores = {
        rule: score
        for rule, score in scorer.score(with_data).items()
        if rule in in_range or score.firings or score.false_pages
    }
    if not all(score.is_always_caught for score in scores.values()):
        note("finding how near each alert came")
    advise(scorer, scores)
    alerts, labels = [], [one.labels for one in incident.series_in_range]
    for rule in rules.alerts:
        alerts.append(alert := scores.get(rule) or unscored(rule))
        missing = rules.missing(rule, labels)
        alert.missing = list(map(str, missing))
        if rule in scores:
            alert.notes = [*notes_on_alert(scorer, rule, alert), *alert.notes]
        else:
            alert.why = why_no_data(labels, missing)
    result = BacktestResult(
        scenario=incident.scenario,
        caught=any(alert.outcome is AlertOutcome.CAUGHT for alert in alerts),
        summary=_on_catches(alerts, min_lead) if incident.window else _on_pages(alerts, incident),
        started_at=None if incident.epoch is None else datetime.fromtimestamp(incident.epoch, UTC),
        fault_seconds=incident.fault,
        crash_seconds=incident.crash,
        failure=incident.failure,
        end_seconds=incident.end,
        measured=incident.measured,
        settings=BacktestSettings(
            policy=incident.policy,
            rate=incident.rate,
            memory_limit_bytes=incident.memory_limit,
            scrape_interval_seconds=incident.interval,
            min_lead_seconds=min_lead,
            labels=incident.labels,
        ),
        alerts=alerts,
        notes=[*incident.notes, *rules.notes, *_notes(incident, rules, alerts)],
    )
    outputs = scorer.outputs.values()
    return result, [one for out in outputs for one in (*out.series("ALERTS"), *out.active_since())]


def _on_catches(alerts: Sequence[AlertResult], min_lead: float) -> str:
    caught = [alert for alert in alerts if alert.outcome is AlertOutcome.CAUGHT]
    margin = f" with {format_duration(min_lead)} to spare" if min_lead else ""
    if not caught:
        luck = any(alert.depends_on_timing for alert in alerts)
        return f"No alert caught it{margin}" + (", except at a lucky timing." if luck else ".")
    line = f"{len(caught)} of {_count(len(alerts), 'alert')} caught it{margin}"
    if not (sure := sum(alert.is_always_caught for alert in caught)):
        return f"{line}, but not wherever the scrapes fall."
    return f"{line}, {f'{sure} of them ' * (sure < len(caught))}wherever the scrapes fall."


def _on_pages(alerts: Sequence[AlertResult], incident: Incident) -> str:
    judged = [alert for alert in alerts if alert.outcome is not AlertOutcome.NO_DATA]
    if not judged:
        return "No alert has data in this history."
    span, rest = format_duration(incident.end - incident.start), len(alerts) - len(judged)
    aside = f"; {_count(rest, 'other')} had no data" if rest else ""
    if not (pages := [alert.false_pages for alert in judged if alert.false_pages]):
        return f"{_count(len(judged), 'alert')} would have been quiet for {span}{aside}."
    return (
        f"{len(pages)} of {_count(len(judged), 'alert')} would have paged,"
        f" {_count(sum(pages), 'time')} in {span}{aside}."
    )


def _notes(incident: Incident, rules: RuleSet, alerts: Sequence[AlertResult]) -> Iterator[str]:
    names: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for alert in alerts:
        for note in alert.notes:
            names[note][alert.name] = None
    yield from (f"{', '.join(about)}: {note}" for note, about in names.items())
    if incident.epoch is None and any(alert.suggestion for alert in alerts):
        yield "the healthy memory here is level, and yours is not: check each change with --history"
    metrics = {one.metric for one in incident.series} | {rule.name for rule in rules.rules}
    missing = {selector.partition("{")[0] for alert in alerts for selector in alert.missing}
    if incident.epoch is None and metrics & missing:
        labels = join_name("", incident.labels)
        yield f"the series are labelled {labels}; --job and --label change that"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
