"""`tensorsoak backtest`, with the real service and the real promtool."""

import json

import pytest

from support.processes import run_cli
from support.tools import require
from tensorsoak_loadgen.scenario.loader import built_in_names

RULES = """\
groups:
  - name: ours
    rules:
      - {alert: Grows, expr: "container_memory_working_set_bytes > 64 * 2^20"}
      - {alert: Stalls, expr: "rate(tensorsoak_steps_total[15m]) == 0"}
      - {alert: Restarts, expr: kube_pod_container_status_restarts_total > 0}
"""
WRAP, LAP, LEAD_IN = 2**31 / 20_000, 2**32 / 20_000, 6 * 3600
# When the fault comes, how the process dies, and which alert catches it.
BUILT_IN = {
    "cliff": (WRAP, "out_of_memory", "Grows"),
    "collision": (LAP, "kernel", None),
    "dropped_tensors": (LEAD_IN, "out_of_memory", "Grows"),
    "forecast": (WRAP, "out_of_memory", "Grows"),
    "function_cache": (LEAD_IN, "out_of_memory", "Grows"),
    "healthy": (None, None, None),
    "hot-patch": (WRAP, None, "Grows"),
    "model_reload": (LEAD_IN, "out_of_memory", "Grows"),
    "natural-rollover": (WRAP, "out_of_memory", "Grows"),
    "ownerless_handles": (LEAD_IN, "out_of_memory", "Grows"),
    "rollover": (WRAP, "out_of_memory", "Grows"),
    "stall": (LEAD_IN, None, "Stalls"),
    "string_overrun": (LEAD_IN, "buffer_overrun", None),
}


@pytest.fixture
def backtest(tmp_path):
    require("promtool")
    (rules := tmp_path / "rules.yml").write_text(RULES)

    def run(scenario, *flags):
        if "=" in scenario:
            (path := tmp_path / "ours.toml").write_text(scenario)
            scenario = path
        usual = ["--rules", rules, "--scrape-interval", "4m", "--memory-limit", "16GiB", "--json"]
        done = run_cli("backtest", scenario, *usual, *flags)
        assert done.returncode in (0, 1), done.stderr
        result = json.loads(done.stdout)
        caught = [each["name"] for each in result["alerts"] if each["outcome"] == "caught"]
        assert done.returncode == (0 if caught else 1)
        return result, caught

    return run


def test_without_promtool_it_says_how_to_get_it(tmp_path):
    done = run_cli("backtest", "rollover", env={"PATH": str(tmp_path)})
    assert (done.returncode, done.stdout) == (2, "")
    assert "install prometheus" in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--label", "namespace"], "such as namespace=ml"),
        (["--policy", "pool"], "pool has no counter to jump"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(flags, message):
    done = run_cli("backtest", "rollover", *flags)
    assert done.returncode == 2
    assert message in done.stderr
    assert "measuring" not in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", built_in_names())
def test_a_built_in_scenario_is_projected_to_its_true_scale(backtest, name):
    fault, failure, catcher = BUILT_IN[name]
    result, caught = backtest(name)
    assert result["fault_seconds"] == pytest.approx(fault, abs=1)
    assert result["failure"] == failure
    assert (result["crash_seconds"] is None) == (failure is None)
    assert caught == ([catcher] if catcher else [])


@pytest.mark.slow
def test_a_faint_leak_at_a_low_rate_meets_the_limit_when_arithmetic_says(backtest):
    faint = """
    duration = 8
    [[timeline]]
    at = 1
    action = "arm"
    fault = "dropped_tensors"
    parameters = {every_steps = 1000, tensor_bytes = 65536}
    """
    result, _ = backtest(faint, "--rate", 5000, "--memory-limit", "1GiB", "--lead-in", "1h")
    steps_a_second = 3800 * 5000 / 20_000
    assert result["fault_seconds"] == pytest.approx(3600)
    assert result["crash_seconds"] - 3600 == pytest.approx(2**14 * 1000 / steps_a_second, rel=0.1)


@pytest.mark.slow
def test_a_narrow_counter_that_laps_before_the_limit_ends_in_its_collision(backtest):
    narrow = """
    duration = 8
    service = {id_bits = 22}
    timeline = [{at = 1, action = "jump", seconds_left = 1}]
    """
    result, _ = backtest(narrow)
    assert result["fault_seconds"] == pytest.approx(2**21 / 20_000, abs=1)
    assert result["crash_seconds"] == pytest.approx(2**22 / 20_000, abs=1)
    assert result["failure"] != "out_of_memory"
