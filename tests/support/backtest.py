"""Measured runs whose future is plain arithmetic, and backtests of them."""

import json
import os
from contextlib import contextmanager
from unittest import mock

import numpy as np

from support.processes import ROOT
from support.tools import missing, require
from tensorsoak.cli.soak import SERVE
from tensorsoak_judge.model import join_name
from tensorsoak_judge.support import NO_AUTH
from tensorsoak_loadgen.backtest import forms
from tensorsoak_loadgen.backtest.history.reader import HistoryConfig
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


def simulation_config(name, **settings):
    scenario = load_scenario(name)
    defaults = {
        "name": "leak",
        "scenario": scenario,
        "serve_command": SERVE,
        "policy": scenario.service.policy or "legacy",
        "memory_limit": 16 * 2**30,
        "rate": None,
        "job": "trainer",
        "labels": {},
        "scrape_interval": 30,
        "lead_in": 4200,
    }
    return SimulationConfig(**defaults | settings)


def simulated(name, alerts, **settings):
    """It runs the real service. Gives the incident and the rules."""
    rules = rule_set(alerts)
    return forms.simulated(simulation_config(name, **settings), rules, unheard), rules


def backtest_of(rules, *, cliff=600, leak=LEAK_BYTES, min_lead=0, **settings):
    """The leak starts at 4200 s, and meets the limit `cliff` seconds later.

    Gives the result, the incident, and the series that the alerts wrote.
    """
    config = simulation_config("dropped_tensors", memory_limit=limit_after(cliff), **settings)
    projections = (
        Projection(measured(each, policy="fixed"), config.memory_limit, config.lead_in, is_control)
        for each, is_control in ((leak, False), (0, True))
    )
    return try_rules(on_typical_cluster(config, *projections, rules), rules, min_lead)


def try_rules(incident, rules, min_lead=0):
    require("promtool")
    with Promtool(unheard) as promtool:
        result, from_rules = backtest(incident, rules, promtool, min_lead, unheard)
    return result, incident, from_rules


def unheard(note):
    pass


def by_name(result):
    return {each.name: each for each in result.alerts}


@contextmanager
def prometheus_version(major):
    """Puts that release's server and promtool first on PATH. The system's own is Prometheus 2."""
    folder = ROOT / ".tools/prometheus3"
    if major == 3 and not folder.is_dir():
        missing("Prometheus 3 (.ci/install-prometheus3 .tools/prometheus3)")
    with mock.patch.dict(os.environ, PATH=f"{folder}:" * (major == 3) + os.environ["PATH"]):
        yield


EPOCH = 1_740_009_600
"""Midnight UTC on 20 February 2025."""


def history_file(path, series):
    """`series` is a list of (metric, labels, times since EPOCH, values)."""
    lines = [
        f"{join_name(metric, labels)} {value} {EPOCH + time:.3f}\n"
        for metric, labels, times, values in series
        for time, value in zip(times, np.broadcast_to(values, len(times)), strict=True)
    ]
    path.write_text("".join(lines) + "# EOF\n")
    return path


def history_config(source, labels=None, range=None, end=None):
    return HistoryConfig(str(source), labels or {}, range, end, NO_AUTH)
