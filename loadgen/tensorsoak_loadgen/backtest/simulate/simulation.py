"""From a scenario to an Incident: measure, project, and scrape."""

import math
from dataclasses import replace

import numpy as np

from tensorsoak_judge.support import BadInputError, Note, format_duration, format_size
from tensorsoak_loadgen.backtest.errors import InconclusiveError
from tensorsoak_loadgen.backtest.incident import AFTERMATH_SECONDS, MAX_SCRAPES, Incident
from tensorsoak_loadgen.backtest.kubernetes.pod import RESTART_SECONDS
from tensorsoak_loadgen.backtest.rules.rule_set import RuleSet
from tensorsoak_loadgen.backtest.simulate import scenarios
from tensorsoak_loadgen.backtest.simulate.cluster import TypicalCluster
from tensorsoak_loadgen.backtest.simulate.config import SimulationConfig
from tensorsoak_loadgen.backtest.simulate.id_counter import BACK_AT_ZERO, WRAP
from tensorsoak_loadgen.backtest.simulate.live_run import measure
from tensorsoak_loadgen.backtest.simulate.projection import Projection
from tensorsoak_loadgen.scenario.model import HARMED_BY_A_WRAP

LONGEST_WAIT_SECONDS = 86400
_METHOD = (
    "The control is the same scenario with its fault cured. An alert that fires there is noisy.",
    "Only the measured stretches really ran. Elsewhere each series goes on at its measured slope.",
    f"After a crash the service is down for {RESTART_SECONDS:g} s, and then starts afresh.",
    "The working set is the memory that the limit bounds, as cAdvisor has it: a little late.",
)


def project(
    config: SimulationConfig, note: Note, with_control: bool = True
) -> tuple[Projection, Projection]:
    """The scenario and its control, at true scale. With no control, the scenario twice."""
    if reason := config.scenario.skip_reason(config.policy, on_program=bool(config.program)):
        raise BadInputError(f"{config.name} does not apply to --policy {config.policy}: {reason}")
    scenario = scenarios.shortened(config.scenario, config.policy)
    on_the_counter = scenarios.is_about_the_counter(scenario)
    lead_in = 0 if on_the_counter else max([config.lead_in, *config.scenario.action_times()[:1]])
    untried = {WRAP, BACK_AT_ZERO}
    while True:
        subject = config.name + " and its control" * with_control
        note(f"measuring {subject} for {format_duration(scenario.duration)}")
        cure = scenarios.cured(scenario) if with_control else scenario
        runs = measure(config, [scenario] if cure == scenario else [scenario, cure], note)
        if config.baseline is not None:
            runs = [run.with_baseline(config.baseline) for run in runs]
        projection = Projection(runs[0], config.memory_limit, lead_in, is_control=False)
        if not on_the_counter or (boundary := _boundary_to_measure(projection)) not in untried:
            break
        note(f"measuring again, up to the counter's next boundary ({boundary})")
        untried.remove(boundary)
        scenario = scenarios.with_next_boundary(scenario, boundary == BACK_AT_ZERO)
    if not runs[0].failure and (unfired := [m for m in runs[0].misses if "never fired" in m]):
        raise InconclusiveError(f"{unfired[0]} in the measured run, so there is nothing to project")
    if len(runs) == 1:  # there is nothing to cure
        return projection, projection
    if runs[1].failure:
        raise InconclusiveError(f"the control fails too ({runs[1].failure}), so it is no control")
    return projection, Projection(runs[1], config.memory_limit, lead_in, is_control=True)


def on_typical_cluster(
    config: SimulationConfig, projection: Projection, control: Projection, rules: RuleSet
) -> Incident:
    cluster = TypicalCluster(
        config.job, config.labels, (s for r in rules.rules for s in r.selectors)
    )
    alerts = rules.alerts_with_data(cluster.scrape(projection, np.empty(0), 0))
    # With no crash, the timeline lasts until the slowest rule has had time to see the fault.
    wait = min(max(map(rules.reach, alerts), default=0), LONGEST_WAIT_SECONDS)
    end = (projection.crash or projection.measured_until + wait) + AFTERMATH_SECONDS
    step = config.scrape_interval
    if end / step > MAX_SCRAPES:
        growth = projection.growth()
        raise BadInputError(
            f"the timeline is {format_duration(end)} long"
            + (f", with memory growing by {format_size(growth)}/s" if growth else "")
            + f", which is over {MAX_SCRAPES:,} scrapes: give a longer --scrape-interval, a higher"
            " --rate, or less --memory-limit or --lead-in"
        )
    # A scrape comes just too late for the crash, which is the hard case for an alert.
    first = ((projection.crash or projection.fault or 0) + min(step / 20, 1)) % step
    scrapes = np.arange(first, end, step)
    incident = Incident(
        series=cluster.scrape(projection, scrapes, end),
        delayed=lambda seconds: cluster.scrape(projection, scrapes + seconds, end),
        control=cluster.scrape(control, scrapes, end),
        interval=step,
        first_scrape=first,
        end=end,
        fault=projection.fault,
        crash=projection.crash,
        window=(0, math.inf),
        labels=cluster.service_labels,
        memory_limit=config.memory_limit,
        failure=projection.failure,
        notes=[*_baseline_note(config, projection), *_notes(projection, end)],
        method=_METHOD,
    )
    return described(incident, config, projection)


def described(
    incident: Incident, config: SimulationConfig, projection: Projection, since: float = 0
) -> Incident:
    """With the scenario, and what was seen of it from `since` on the projection's clock."""
    shift = (incident.fault or 0) - (projection.fault or 0)
    stretches, over = projection.measured_stretches(), f", laid over {incident.title}"
    return replace(
        incident,
        title=f"{config.name} under {config.policy}{over * bool(incident.title)}",
        description=config.scenario.description,
        scenario=config.name,
        policy=config.policy,
        rate=projection.rate,
        annotations=[
            (time + shift, what) for time, what in projection.annotations if time >= since
        ],
        measured=[(max(a, since) + shift, b + shift) for a, b in stretches if b > since],
    )


def _boundary_to_measure(projection: Projection) -> str | None:
    """What a boundary does to the process cannot be projected."""
    if projection.policy not in HARMED_BY_A_WRAP or not (ahead := projection.next_boundary()):
        return None
    time, boundary = ahead
    if projection.crash is not None:
        return boundary if time < projection.crash else None
    is_near = time < projection.measured_until + AFTERMATH_SECONDS
    return boundary if is_near or not projection.boundaries else None


def _baseline_note(config: SimulationConfig, projection: Projection) -> list[str]:
    if config.baseline is not None or config.program:
        return []
    return [
        f"the healthy working set is the simulator's own, {format_size(projection.healthy_bytes)},"
        " so a low threshold looks better than it is: give yours with --baseline"
    ]


def _notes(projection: Projection, end: float) -> list[str]:
    # If the scenario's own jump did not reach the wrap, a later measurement has.
    notes = [miss for miss in projection.misses if not miss.endswith("never wrapped")]
    if projection.crash and (projection.crash + RESTART_SECONDS) * 2 < end:
        notes.append(
            f"the process crashes again {format_duration(projection.crash)} after each restart, so"
            " a late alert may be about a later crash"
        )
    policy = projection.policy
    harm = {"legacy": WRAP, "workaround": BACK_AT_ZERO}.get(policy or "")
    if harm in projection.unmeasured_boundaries(projection.crash or end):
        passes = "wraps" if harm == WRAP else "comes back to 0"
        notes.append(
            f"the ID counter {passes} in projected time, which is taken as harmless; under"
            f" {policy} it would not be, under --policy fixed it would"
        )
    return notes
