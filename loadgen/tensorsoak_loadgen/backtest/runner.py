"""Tries rules on an Incident."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future

from tensorsoak_judge.model import join_name
from tensorsoak_judge.support import Note, format_duration
from tensorsoak_loadgen.backtest.incident import Incident, TimeSeries
from tensorsoak_loadgen.backtest.result import AlertResult, BacktestResult, BacktestSettings
from tensorsoak_loadgen.backtest.rules.engine import Engine, Schedule
from tensorsoak_loadgen.backtest.rules.files import Rule
from tensorsoak_loadgen.backtest.rules.promtool import WORKERS, results_of
from tensorsoak_loadgen.backtest.scoring import Scorer, States, summarize
from tensorsoak_loadgen.scenario.lead_time import AlertOutcome

_CALENDAR = {"minute", "hour", "day_of_week", "day_of_month", "day_of_year", "month", "year"}


def backtest(
    incident: Incident, engine: Engine, min_lead: float, note: Note
) -> tuple[BacktestResult, list[TimeSeries]]:
    """The result, and the ALERTS series."""
    rules, pool, schedule = engine.dependencies, engine.promtool.pool, Schedule.of(incident)
    labels = [one.labels for one in incident.series]
    alerts = [rule for rule in rules.alerts if not rules.lacks_data(rule, labels)]
    scorer = Scorer(rules, schedule, incident.fault, incident.crash, min_lead)

    def start(wanted: Sequence[Rule], over: Sequence[TimeSeries]) -> list[Future[States]]:
        batches = rules.batches(wanted, WORKERS)
        return [pool.submit(engine.alerts, batch, over, schedule) for batch in batches]

    def merged(futures: Sequence[Future[States]]) -> States:
        return {rule: one for part in results_of(futures, note) for rule, one in part.items()}

    span = f"{format_duration(incident.end)}, {schedule.count:,} scrapes"
    note(f"evaluating {len(alerts)} of {len(rules.alerts)} alerts over {span}")
    states = merged(start(alerts, incident.series))

    note("evaluating the control, and other timings of the scrapes")
    timings = scorer.other_timings(states)
    runs = [
        pool.submit(engine.alerts, wanted, incident.delayed(delay), each)
        for wanted, delay, each in timings
    ]
    shifted = list(zip((each for *_, each in timings), results_of(runs, note), strict=True))
    active = [r for r in alerts if states[r] or any(found.get(r) for _, found in shifted)]
    control = merged(start(active, incident.control))

    results = [
        scorer.result(rule, rules.missing(rule, labels), states, control, shifted)
        for rule in rules.alerts
    ]
    result = BacktestResult(
        scenario=incident.scenario,
        caught=any(alert.outcome is AlertOutcome.CAUGHT for alert in results),
        summary=summarize(results, min_lead),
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
        alerts=results,
        notes=[*incident.notes, *_notes(incident, engine, alerts, results)],
    )
    return result, [one for each in states.values() for one in each]


def _notes(
    incident: Incident, engine: Engine, evaluated: Sequence[Rule], results: Sequence[AlertResult]
) -> Iterator[str]:
    rules, step = engine.dependencies, incident.interval
    needed = rules.needed_by(evaluated)
    yield from rules.notes
    if quick := dict.fromkeys(r.group.name for r in needed if 0 < r.group.interval < step):
        yield (
            f"evaluated every {format_duration(step)}, though they ask for more often, are the"
            f" groups {', '.join(quick)}"
        )
    if dated := dict.fromkeys(r.name for r in needed if rules.functions([r]) & _CALENDAR):
        yield (
            "the timeline starts at midnight UTC on Thursday 1 January 1970, which bears on"
            f" {', '.join(dated)}"
        )
    metrics = {one.metric for one in incident.series} | {rule.name for rule in rules.all}
    if metrics & {selector.partition("{")[0] for alert in results for selector in alert.missing}:
        labels = join_name("", incident.labels)
        yield f"the series are labelled {labels}; --job and --label change that"
