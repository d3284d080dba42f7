"""What is measured of a scenario, and its control."""

import pytest

from tensorsoak_loadgen.backtest.simulate.scenarios import cured, shortened
from tensorsoak_loadgen.scenario.loader import built_in_names, load_scenario, parse_scenario


def short(name, policy="legacy"):
    return shortened(load_scenario(name), policy)


@pytest.mark.parametrize("name", built_in_names())
def test_a_built_in_scenario_is_measured_in_under_20_seconds(name):
    scenario = short(name)
    assert scenario.duration < 20
    assert "fast_forward" not in [action.action for action in scenario.timeline]


def test_the_long_waits_at_both_ends_are_cut_and_the_one_between_is_kept():
    written = parse_scenario(
        b'duration = "10h"\ntimeline = [{at = "1h", action = "arm", fault = "stall"},'
        b' {after = "12s", action = "disarm", fault = "stall"}]'
    )
    scenario = shortened(written, "legacy")
    assert (scenario.action_times(), scenario.duration) == ([2, 14], 44)


def test_a_forecast_is_measured_through_its_wrap():
    (jump,) = short("forecast").timeline
    assert jump.must_wrap
    assert jump.ids_left < 20_000


def test_the_control_cures_what_goes_wrong_and_nothing_else():
    assert cured(short("rollover")).service.policy == "fixed"
    control = cured(short("function_cache"))
    assert control.service.policy == "legacy"
    assert control.timeline[0].parameters == {"variant": "fixed"}
    assert cured(short("rollover", "wide")) == short("rollover", "wide")
