"""`soak` and `backtest` on a program that runs on real tfjs-node."""

import json

import psutil
import pytest

from support.processes import run_cli
from support.tfjs import EXAMPLE, tfjs_variables
from support.tools import require

TRAINER = ["node", EXAMPLE]


def result_of(*arguments, command=TRAINER):
    done = run_cli(*arguments, "--json", "--", *command, env=tfjs_variables(), timeout=280)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


@pytest.mark.slow
@pytest.mark.waits
@pytest.mark.timeout(300)
def test_the_rollover_leaks_as_shipped_and_not_with_the_cure(tmp_path):
    wrapped = ["sh", "-c", f'node "{EXAMPLE}" 987654; exit $?']
    _, result = result_of("soak", "rollover", "--policy", "all", "--out", tmp_path, command=wrapped)
    runs = {run["policy"]: run for run in result["runs"]}
    assert (runs["legacy"]["outcome"], runs["legacy"]["diagnosis"]) == ("passed", "native_leak")
    cured = {series["role"]: series["verdict"] for series in runs["fixed"]["series"]}
    assert (cured["native"], runs["fixed"]["actions"][-1]["label"]) == ("clean", "wrap")
    assert [runs[p]["outcome"] for p in ("workaround", "pool", "wide")] == ["not_applicable"] * 3
    assert not [
        p for p in psutil.process_iter(["cmdline"]) if "987654" in (p.info["cmdline"] or [])
    ]


@pytest.mark.slow
@pytest.mark.waits
def test_the_collision_crashes_the_program():
    status, result = result_of("soak", "collision")
    assert (status, result["policy"], result["diagnosis"]) == (0, "legacy", "crash")


@pytest.mark.slow
@pytest.mark.timeout(300)
def test_the_backtest_projects_the_programs_own_pace(tmp_path):
    require("promtool")
    (program := tmp_path / "paced.js").write_text(
        'const tf = require("@tensorflow/tfjs-node"), ones = tf.ones([1024]);'
        "setInterval(() => { for (let i = 0; i < 100; i++) tf.neg(ones).dispose(); }, 20);"
    )
    flags = ["--memory-limit", "8GiB", "--scrape-interval", "4m"]  # fewer scrapes to evaluate
    status, result = result_of("backtest", "rollover", *flags, command=["node", program])
    outcomes = {alert["name"]: alert["outcome"] for alert in result["alerts"]}
    assert (status, outcomes["TensorsoakWrapImminent"]) == (0, "caught")
    # It makes at most 5,000 handles a second, where the simulator makes 20,000.
    assert 2**31 / 5500 < result["fault_seconds"] < result["crash_seconds"]


def test_a_scenario_that_needs_the_simulator_says_so():
    done = run_cli("soak", "stall", "--json", "--", "node", "absent.js")
    result = json.loads(done.stdout)
    assert (done.returncode, result["outcome"]) == (0, "not_applicable")
    assert "needs the simulator" in result["reason"]


def test_a_command_that_never_uses_tfjs_node_is_bad_input():
    done = run_cli("soak", "healthy", "--", "true")
    assert done.returncode == 2
    assert "before it made any tfjs-node handles" in done.stderr
