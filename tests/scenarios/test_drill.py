"""The alert drill, against a real Prometheus with the shipped rules."""

import json

import pytest

from support.processes import serving
from support.prometheus import RULES, run_drill, running_prometheus

pytestmark = pytest.mark.slow


def drill(scenario, service, prometheus):
    soak = run_drill(scenario, service, prometheus)
    assert soak.stdout, soak.stderr
    result = json.loads(soak.stdout)
    return soak.returncode, {alert["name"]: alert for alert in result["alerts"]}, result


@pytest.mark.timeout(300)
def test_a_rollover_alerts_in_time_and_a_healthy_run_after_it_is_silent(tmp_path):
    with serving() as service, running_prometheus(tmp_path, [service.url], [RULES]) as prometheus:
        status, alerts, result = drill("rollover", service, prometheus)
        assert (status, result["failure"]) == (0, None), result["reason"]
        assert alerts["TensorsoakNativeLeak"]["result"] == "fired"

        status, alerts, result = drill("healthy", service, prometheus)
        assert (status, alerts) == (0, {}), result["reason"]
        assert result["seconds"] >= 30


def test_a_teams_own_alerts_are_held_to_its_own_scenario(tmp_path):
    conditions = {
        "Paused": 'tensorsoak_state{state="paused"} == 1',
        "Noise": 'tensorsoak_state{state="running"} == 0',
        "Sleeper": "tensorsoak_live_tensors < 0",
        "Neighbour": 'tensorsoak_info{policy="pool"}',
    }
    rules = [{"alert": name, "expr": expr} for name, expr in conditions.items()]
    (tmp_path / "own.yml").write_text(json.dumps({"groups": [{"name": "own", "rules": rules}]}))
    (tmp_path / "own.toml").write_text(
        'duration = 4\nalert_within = 10\n[[timeline]]\nat = 3\naction = "patch"\npaused = true\n'
        '[expect.default]\nalerts = ["Paused", "Sleeper", "Misspelt"]'
    )
    with (
        serving() as service,
        serving("--policy", "pool") as neighbour,
        running_prometheus(
            tmp_path, [service.url, neighbour.url], [tmp_path / "own.yml"]
        ) as server,
    ):
        status, alerts, _ = drill(tmp_path / "own.toml", service, server)
    assert status == 1
    assert {name: alert["result"] for name, alert in alerts.items()} == {
        "Paused": "fired",
        "Noise": "unexpected",
        "Sleeper": "missing",
        "Misspelt": "no such rule",
    }
