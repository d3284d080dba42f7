"""Makes the Incident that each form of the command asks about."""

from dataclasses import replace

import numpy as np

from tensorsoak_judge.model import Floats
from tensorsoak_judge.support import BadInputError, Note
from tensorsoak_loadgen.backtest.history import overlay
from tensorsoak_loadgen.backtest.history.container import find_container
from tensorsoak_loadgen.backtest.history.reader import (
    HistoryConfig,
    read_history,
    with_real_incident,
)
from tensorsoak_loadgen.backtest.incident import OUT_OF_MEMORY, Incident, Span
from tensorsoak_loadgen.backtest.rules.rule_set import RuleSet
from tensorsoak_loadgen.backtest.simulate.config import SimulationConfig
from tensorsoak_loadgen.backtest.simulate.simulation import described, on_typical_cluster, project


def simulated(config: SimulationConfig, rules: RuleSet, note: Note) -> Incident:
    return on_typical_cluster(config, *project(config, note), rules)


def recorded(source: HistoryConfig, span: Span | None, rules: RuleSet, note: Note) -> Incident:
    history = read_history(source, rules, (), note)
    return with_real_incident(history, span) if span else history


def overlaid(
    config: SimulationConfig,
    source: HistoryConfig,
    limit: int | None,
    rules: RuleSet,
    note: Note,
) -> Incident:
    history = read_history(source, rules, overlay.NEEDED, note)
    container = find_container(history, limit)
    config = replace(config, memory_limit=container.limit, baseline=container.baseline)
    projection, _ = project(config, note, with_control=False)
    fault, crash = projection.fault, projection.crash
    if fault is None or crash is None or projection.failure != OUT_OF_MEMORY:
        raise BadInputError(
            f"{config.name} does not fill the memory under --policy {config.policy}, so it has no"
            " growth to add to --history: choose a scenario that leaks, such as rollover"
        )

    def added(seconds: Floats) -> Floats:
        held = projection.held(fault + np.clip(seconds, 0, crash - fault))
        return np.maximum(held - round(container.baseline), 0)

    lookbacks = map(rules.lookback, rules.alerts_with_data(history.series))
    incident = overlay.overlay(history, container, crash - fault, added, max(lookbacks, default=0))
    return described(incident, config, projection, since=fault)
