"""A backtest from end to end: measure, project, evaluate."""

import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any

from tensorsoak_judge.support import BadInputError, Note, format_duration, format_size
from tensorsoak_loadgen.backtest.errors import InconclusiveError
from tensorsoak_loadgen.backtest.notes import notes_on_projection, notes_on_rules
from tensorsoak_loadgen.backtest.plan import Plan
from tensorsoak_loadgen.backtest.rules.dependencies import Dependencies
from tensorsoak_loadgen.backtest.rules.engine import Engine, Schedule, Written
from tensorsoak_loadgen.backtest.rules.files import Rule
from tensorsoak_loadgen.backtest.rules.promtool import WORKERS, Promtool
from tensorsoak_loadgen.backtest.scoring import AlertResult, Scorer, States, has_fired
from tensorsoak_loadgen.backtest.simulate import scenarios
from tensorsoak_loadgen.backtest.simulate.cluster import (
    Scraped,
    Setup,
    possible_labels,
    scraped_series,
    setup_for,
)
from tensorsoak_loadgen.backtest.simulate.id_counter import BACK_AT_ZERO, WRAP
from tensorsoak_loadgen.backtest.simulate.measure import measure
from tensorsoak_loadgen.backtest.simulate.projection import Projection
from tensorsoak_loadgen.scenario.lead_time import AlertOutcome

AFTERMATH_SECONDS = 3600
LONGEST_WAIT_SECONDS = 86400
MAX_SCRAPES = 250_000
_PROGRESS_SECONDS = 10


@dataclass(frozen=True)
class Incident:
    """At true scale, beside its control."""

    projection: Projection
    control: Projection
    misses: Sequence[str] = ()


@dataclass(frozen=True)
class Backtest:
    plan: Plan
    incident: Incident
    end: float
    setup: Setup
    schedule: Schedule
    alerts: Sequence[AlertResult]
    scraped: Sequence[Scraped]
    written: Sequence[Written]
    """ALERTS, and with `--out` what the dashboards' rules record."""
    notes: Sequence[str]

    @property
    def caught(self) -> bool:
        return any(alert.outcome is AlertOutcome.CAUGHT for alert in self.alerts)


def backtest(plan: Plan, note: Note) -> Backtest:
    if skip_reason := plan.scenario.skip_reason(plan.policy, on_program=bool(plan.program)):
        raise BadInputError(f"{plan.name} does not apply to --policy {plan.policy}: {skip_reason}")
    with Promtool() as promtool:
        promtool.check(plan.rules.rules)
        engine = Engine(promtool, Dependencies(plan.rules.rules))
        return evaluate(plan, measure_and_project(plan, note), engine, note)


def measure_and_project(plan: Plan, note: Note) -> Incident:
    scenario = scenarios.shortened(plan.scenario, plan.policy)
    on_the_counter = scenarios.is_about_the_counter(scenario)
    lead_in = 0 if on_the_counter else max([plan.lead_in, *plan.scenario.action_times()[:1]])
    untried = {WRAP, BACK_AT_ZERO}
    while True:
        note(f"measuring {plan.name} and its control for {format_duration(scenario.duration)}")
        cure = scenarios.cured(scenario)
        runs = measure(plan, [scenario] if cure == scenario else [scenario, cure], note)
        projection = Projection(runs[0], plan.memory_limit, lead_in, is_control=False)
        if not on_the_counter or (boundary := _boundary_to_measure(projection)) not in untried:
            break
        note(f"measuring again, up to the counter's next boundary ({boundary})")
        untried.remove(boundary)
        scenario = scenarios.with_next_boundary(scenario, boundary == BACK_AT_ZERO)
    if not runs[0].failure and (unfired := [m for m in runs[0].misses if "never fired" in m]):
        raise InconclusiveError(f"{unfired[0]} in the measured run, so there is nothing to project")
    if len(runs) == 1:  # there is nothing to cure
        return Incident(projection, projection, runs[0].misses)
    if runs[1].failure:
        raise InconclusiveError(f"the control fails too ({runs[1].failure}), so it is no control")
    control = Projection(runs[1], plan.memory_limit, lead_in, is_control=True)
    return Incident(projection, control, runs[0].misses)


def _boundary_to_measure(projection: Projection) -> str | None:
    """What a boundary does to the process cannot be projected."""
    if projection.policy not in scenarios.HARMFUL or not (ahead := projection.next_boundary()):
        return None
    time, boundary = ahead
    if projection.crash is not None:
        return boundary if time < projection.crash else None
    is_near = time < projection.measured_until + AFTERMATH_SECONDS
    return boundary if is_near or not projection.boundaries else None


def evaluate(plan: Plan, incident: Incident, engine: Engine, note: Note) -> Backtest:
    projection, dependencies, pool = incident.projection, engine.dependencies, engine.promtool.pool
    setup = setup_for(plan.job, plan.labels, dependencies.selectors(plan.rules.rules))
    series, cured = (scraped_series(each, setup) for each in (projection, incident.control))
    labels = possible_labels(series)
    alerts = [rule for rule in plan.rules.alerts if not dependencies.lacks_data(rule, labels)]
    end = _end(projection, max(map(dependencies.reach, alerts), default=0))
    schedule = _schedule(projection, plan.scrape_interval, end)
    scorer = Scorer(dependencies, schedule, projection.fault, projection.crash, plan.min_lead)

    def start(rules: Sequence[Rule], over: Sequence[Scraped]) -> list[Future[States]]:
        shares = dependencies.shared_out(rules, WORKERS)
        return [pool.submit(engine.alerts, share, over, schedule) for share in shares]

    span = f"{format_duration(end)}, {schedule.count:,} scrapes"
    note(f"evaluating {len(alerts)} of {len(plan.rules.alerts)} alerts over {span}")
    recording = pool.submit(_for_the_dashboards, plan, engine.promtool, series, schedule)
    states = _merged(_results(start(alerts, series), note))

    note("evaluating the control, and other timings of the scrapes")
    fired = [rule for rule in alerts if has_fired(states[rule])]
    control_runs = start(fired, cured)
    timings = scorer.other_timings(states)
    runs = [pool.submit(engine.alerts, rules, series, each) for rules, each in timings]
    shifted = list(zip((each for _, each in timings), _results(runs, note), strict=True))
    by_luck = [
        rule
        for rule in alerts
        if rule not in fired and any(has_fired(found.get(rule, [])) for _, found in shifted)
    ]
    recorded, *controls = _results([recording, *control_runs, *start(by_luck, cured)], note)

    results = [
        scorer.result(rule, dependencies.absent(rule, labels), states, _merged(controls), shifted)
        for rule in plan.rules.alerts
    ]
    written = [*recorded, *(one for each in states.values() for one in each)]
    notes = notes_on_projection(projection, incident.misses, end)
    notes += notes_on_rules(plan, dependencies, alerts)
    return Backtest(plan, incident, end, setup, schedule, results, series, written, notes)


def _end(projection: Projection, reach: float) -> float:
    """With no crash, it lasts until rules that look `reach` seconds back have seen the fault."""
    last = projection.crash or projection.measured_until + min(reach, LONGEST_WAIT_SECONDS)
    return last + AFTERMATH_SECONDS


def _schedule(projection: Projection, interval: float, end: float) -> Schedule:
    """A scrape comes just too late for the crash, which is the hard case for an alert."""
    if end / interval > MAX_SCRAPES:
        growth = projection.growth()
        raise BadInputError(
            f"the timeline is {format_duration(end)} long"
            + (f", with memory growing by {format_size(growth)}/s" if growth else "")
            + f", which is over {MAX_SCRAPES:,} scrapes: give a longer --scrape-interval, a higher"
            " --rate, or less --memory-limit or --lead-in"
        )
    moment = projection.crash or projection.fault or 0
    return Schedule.through(moment + min(interval / 20, 1), interval, 0, end)


def _merged(parts: Sequence[States]) -> States:
    return {rule: series for part in parts for rule, series in part.items()}


def _for_the_dashboards(
    plan: Plan, promtool: Promtool, series: Sequence[Scraped], schedule: Schedule
) -> list[Written]:
    records = [rule for rule in plan.dashboard_rules.rules if not rule.is_alert]
    if not (plan.out and records):
        return []
    engine = Engine(promtool, Dependencies(plan.dashboard_rules.rules))
    return engine.recorded(records, series, schedule)


def _results(futures: Sequence[Future[Any]], note: Note) -> list[Any]:
    started = time.monotonic()
    while waiting := wait(futures, _PROGRESS_SECONDS).not_done:
        spent = format_duration(round(time.monotonic() - started))
        note(f"promtool is still at it after {spent}, with {len(waiting)} of {len(futures)} runs")
    return [future.result() for future in futures]
