"""Scenarios measured on the real service. They mostly wait, so they are measured side by side."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from support.backtest import (
    alert,
    history_config,
    history_file,
    rule_set,
    simulated,
    simulation_config,
    try_rules,
    unheard,
)
from tensorsoak_loadgen.backtest import forms
from tensorsoak_loadgen.backtest.simulate.simulation import project

pytestmark = [
    pytest.mark.slow,
    pytest.mark.waits,
    pytest.mark.timeout(400),
    pytest.mark.xdist_group("measured"),
]

WRAP, LAP, LEAD_IN = 2**31 / 20_000, 2**32 / 20_000, 4200
# When the fault comes, and how the process dies. Other tests run rollover, and `cliff` and
# `natural-rollover` are measured as it is.
BUILT_IN = {
    "collision": (LAP, "kernel"),
    "forecast": (WRAP, "out_of_memory"),
    "function_cache": (LEAD_IN, "out_of_memory"),
    "healthy": (None, None),
    "hot-patch": (WRAP, None),
    "model_reload": (LEAD_IN, "out_of_memory"),
    "ownerless_handles": (LEAD_IN, "out_of_memory"),
    "string_overrun": (LEAD_IN, "buffer_overrun"),
}
FAINT = """
duration = 8
[[timeline]]
at = 1
action = "arm"
fault = "dropped_tensors"
parameters = {every_steps = 1000, tensor_bytes = 65536}
"""
NARROW = """
duration = 8
service = {id_bits = 22}
timeline = [{at = 1, action = "jump", seconds_left = 1}]
"""
WORKING_SET = "container_memory_working_set_bytes"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("measured")

    def projection(name, **settings):
        return project(simulation_config(name, **settings), unheard, with_control=False)[0]

    def over_a_history():
        history = history_file(
            folder / "a.om", [(WORKING_SET, {"pod": "a"}, np.arange(0, 9000, 30), 3e9)]
        )
        rules = rule_set([alert("Half", f"{WORKING_SET} > 6e9")])
        config = simulation_config("rollover")
        return forms.overlaid(config, history_config(history), 9 * 10**9, rules, unheard), rules

    (folder / "faint.toml").write_text(FAINT)
    (folder / "narrow.toml").write_text(NARROW)
    stalls = [alert("Stalls", "rate(tensorsoak_steps_total[15m]) == 0")]
    with ThreadPoolExecutor(6) as pool:
        return {
            "faint": pool.submit(
                projection, str(folder / "faint.toml"), rate=5000.0, memory_limit=2**30
            ),
            "narrow": pool.submit(projection, str(folder / "narrow.toml")),
            "stall": pool.submit(simulated, "stall", stalls),
            **{name: pool.submit(projection, name) for name in BUILT_IN},
            "overlay": pool.submit(over_a_history),
        }


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_scenario_is_projected_to_its_true_scale(runs, name):
    projection, (fault, failure) = runs[name].result(), BUILT_IN[name]
    assert (projection.fault, projection.failure) == (pytest.approx(fault, abs=1), failure)
    assert (projection.crash is None) == (failure is None)


def test_a_stall_has_no_crash_and_is_caught_against_its_cured_control(runs):
    result, *_ = try_rules(*runs["stall"].result())
    assert (result.crash_seconds, result.alerts[0].outcome) == (None, "caught")


def test_a_faint_leak_at_a_low_rate_meets_the_limit_when_arithmetic_says(runs):
    projection, steps_a_second = runs["faint"].result(), 3800 * 5000 / 20_000
    assert projection.fault == pytest.approx(LEAD_IN)
    assert projection.crash - LEAD_IN == pytest.approx(2**14 * 1000 / steps_a_second, rel=0.1)


def test_a_narrow_counter_that_laps_before_the_limit_ends_in_its_collision(runs):
    projection = runs["narrow"].result()
    assert projection.fault == pytest.approx(2**21 / 20_000, abs=1)
    assert projection.crash == pytest.approx(2**22 / 20_000, abs=1)
    assert projection.failure != "out_of_memory"


def test_a_rule_at_half_the_headroom_of_a_history_leads_by_half_the_leak(runs):
    result, *_ = try_rules(*runs["overlay"].result())
    assert result.crash_seconds == 8970 - 3600
    half = (result.crash_seconds - result.fault_seconds) / 2
    assert half - 45 <= result.alerts[0].lead_seconds <= half - 15
