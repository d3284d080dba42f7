"""Measured runs whose future is plain arithmetic, and backtests of them."""

import json

import numpy as np

from support.tools import require
from tensorsoak_loadgen.backtest.rules.dependencies import Dependencies
from tensorsoak_loadgen.backtest.rules.engine import Engine
from tensorsoak_loadgen.backtest.rules.files import parse_rules
from tensorsoak_loadgen.backtest.rules.promtool import Promtool
from tensorsoak_loadgen.backtest.runner import backtest
from tensorsoak_loadgen.backtest.simulate.config import SimulationConfig
from tensorsoak_loadgen.backtest.simulate.measurement import Measurement
from tensorsoak_loadgen.backtest.simulate.projection import Projection
from tensorsoak_loadgen.backtest.simulate.simulation import on_typical_cluster
from tensorsoak_loadgen.scenario.loader import load_scenario

RATE = 1000
HEALTHY_BYTES = 10**6
LEAK_BYTES = 10**6
"""A second."""
TIMES = np.arange(101) / 10
BYTES = "tensorsoak_native_bytes"


def measured(leak=LEAK_BYTES, jump_to=None, policy="legacy", series=None, **fields):
    """Ten seconds. At 2 s a leak is armed, or the counter jumps, and leaks once it is negative."""
    handles = np.round(TIMES * RATE)
    ids, leaking = handles, np.maximum(TIMES - 2, 0)
    if jump_to is not None:
        positions = np.where(TIMES > 2, jump_to + handles - 2 * RATE, handles)
        ids = (positions + 2**31) % 2**32 - 2**31
        leaking = np.maximum(positions - 2**31, 0) / RATE
    values = {
        "tensorsoak_handles_allocated_total": handles,
        "tensorsoak_next_id": ids,
        "tensorsoak_ids_until_wrap": 2**31 - ids,
        BYTES: np.round(HEALTHY_BYTES + leak * leaking),
        "process_start_time_seconds": np.full(len(TIMES), 1.7e9),
        f'tensorsoak_info{{policy="{policy}"}}': np.ones(len(TIMES)),
    }
    defaults = {
        "times": TIMES,
        "values": values | (series or {}),
        "rates": np.full(len(TIMES), float(RATE)),
        "bounded": [BYTES],
        "annotations": [(2.0, "arm a_leak (broken)" if jump_to is None else "jump: next_id")],
        "changes": [2.0],
        "armed_at": 2.0 if jump_to is None else None,
    }
    return Measurement(**defaults | fields)


def limit_after(seconds):
    return HEALTHY_BYTES + LEAK_BYTES * seconds


def rule_set(*groups):
    """Each group is a list of rules, or a whole group."""
    whole = [group if isinstance(group, dict) else {"rules": group} for group in groups]
    named = [{"name": f"group {number}", **group} for number, group in enumerate(whole)]
    return parse_rules(json.dumps({"groups": named}, indent=1), "rules.yml")


def alert(name, expression, wait=None, **more):
    return {"alert": name, "expr": expression, **({"for": wait} if wait else {}), **more}


def backtest_of(rules, *, cliff=600, leak=LEAK_BYTES, min_lead=0, **settings):
    """The leak starts at 4200 s, and meets the limit `cliff` seconds later.

    Gives the result, the incident, and the ALERTS series.
    """
    require("promtool")
    defaults = {
        "name": "leak",
        "scenario": load_scenario("dropped_tensors"),
        "serve_command": [],
        "policy": "fixed",
        "memory_limit": limit_after(cliff),
        "rate": None,
        "job": "trainer",
        "labels": {},
        "scrape_interval": 30,
        "lead_in": 4200,
    }
    config = SimulationConfig(**defaults | settings)
    projections = (
        Projection(measured(each, policy="fixed"), config.memory_limit, config.lead_in, is_control)
        for each, is_control in ((leak, False), (0, True))
    )
    with Promtool() as promtool:
        engine = Engine(promtool, Dependencies(rules))
        incident = on_typical_cluster(config, *projections, engine.dependencies)
        result, from_rules = backtest(incident, engine, min_lead, lambda _: None)
    return result, incident, from_rules
