"""The alert drill, against a real Prometheus with the shipped rules."""

import json
import re

import pytest

import tensorsoak_judge
from support.processes import run_cli, serving, wait_for
from support.prometheus import RULES, free_port, run_drill, running_prometheus
from tensorsoak_loadgen.scenario.loader import built_in_names

pytestmark = [pytest.mark.slow, pytest.mark.waits]

DIAGNOSES = {
    "healthy": None,
    "forecast": None,
    "rollover": "native_leak",
    "collision": "crash",
    "hot-patch": None,
    "cliff": "crash",
    "dropped_tensors": "logical_leak",
    "ownerless_handles": "native_leak",
    "function_cache": "native_bytes_leak",
    "model_reload": "host_leak",
    "string_overrun": "crash",
    "stall": "stall",
}


def drill(scenario, service, prometheus, *flags):
    soak = run_drill(scenario, service, prometheus, *flags)
    assert soak.stdout, soak.stderr
    result = json.loads(soak.stdout)
    return soak.returncode, {alert["name"]: alert for alert in result["alerts"]}, result


def passed_drill(scenario, service, prometheus, folder):
    """A drill outlasts its scenario, so the samples of the scenario's own duration are judged too.

    That spares a second run of each scenario, without Prometheus.
    """
    out, diagnosis = folder / scenario, DIAGNOSES[scenario]
    status, alerts, result = drill(scenario, service, prometheus, "--out", out)
    assert (status, result["diagnosis"]) == (0, diagnosis), result["reason"]

    header, *rows = (out / "samples.csv").read_text().splitlines(keepends=True)
    duration = result["settings"]["duration_seconds"]
    in_time = [row for row in rows if float(row.partition(",")[0]) <= duration]
    (out / "samples.csv").write_text("".join([header, *in_time]))
    judgement = tensorsoak_judge.judge(out / "samples.csv")
    assert (judgement.verdict, judgement.diagnosis) == (result["verdict"], diagnosis)
    return alerts, result


@pytest.mark.timeout(300)
def test_a_rollover_alerts_in_time_and_a_healthy_run_after_it_is_silent(tmp_path):
    with serving() as service, running_prometheus(tmp_path, [service.url], [RULES]) as prometheus:
        alerts, result = passed_drill("rollover", service, prometheus, tmp_path)
        assert (alerts["TensorsoakNativeLeak"]["outcome"], result["failure"]) == ("caught", None)

        alerts, result = passed_drill("healthy", service, prometheus, tmp_path)
        assert alerts == {}
        assert result["seconds"] >= 30
        assert "TensorsoakNativeLeak" in result["already_firing"]


@pytest.mark.parametrize(
    "scenario", sorted(set(built_in_names()) - {"healthy", "rollover", "natural-rollover"})
)
def test_the_other_built_in_scenarios_are_diagnosed_and_pass_their_drills(tmp_path, scenario):
    with serving() as service, running_prometheus(tmp_path, [service.url], [RULES]) as prometheus:
        passed_drill(scenario, service, prometheus, tmp_path)


def own_rules(folder, rules):
    (folder / "own.yml").write_text(json.dumps({"groups": [{"name": "own", "rules": rules}]}))
    return folder / "own.yml"


def test_an_alert_that_follows_the_crash_fails_with_its_lead(tmp_path):
    full = "tensorsoak_native_bytes > {} * tensorsoak_memory_limit_bytes".format
    rules = [
        {"alert": "Early", "expr": full(0.2)},
        {"alert": "Slow", "expr": full(0.9), "for": "9s"},
    ]
    (tmp_path / "own.toml").write_text(
        'duration = 9\nalert_within = 60\n[service]\nmemory_limit = "192MiB"\n'
        '[[timeline]]\nat = 2\naction = "jump"\nseconds_left = 1\n'
        '[expect.default]\nverdict = "leak"\nalerts = ["Early", "Slow"]'
    )
    with (
        serving() as service,
        running_prometheus(tmp_path, [service.url], [own_rules(tmp_path, rules)]) as prometheus,
    ):
        status, alerts, result = drill(tmp_path / "own.toml", service, prometheus)
    assert status == 1
    assert re.fullmatch(r"Slow fired [\d.]+ s after the crash", result["reason"])
    assert [alerts[name]["outcome"] for name in ("Early", "Slow")] == ["caught", "late"]
    assert alerts["Slow"]["lead_seconds"] < 0 < alerts["Early"]["lead_seconds"]


def test_it_starts_just_after_a_restart_and_beside_a_watchdog(tmp_path):
    port = free_port()
    rules = [RULES, own_rules(tmp_path, [{"alert": "Watchdog", "expr": "vector(1)"}])]
    (tmp_path / "quiet.toml").write_text("duration = 10\nalert_within = 14")
    with running_prometheus(tmp_path, [f"127.0.0.1:{port}"], rules) as prometheus:
        with serving("--port", port):
            wait_for(lambda: prometheus.query("process_start_time_seconds"), interval=0.2)
        with serving("--port", port) as service:
            flags = ["--url", service.url, "--prometheus", f"{prometheus.url}/graph"]
            soak = run_cli("soak", tmp_path / "quiet.toml", *flags)
    assert soak.returncode == 0, soak.stdout + soak.stderr
    for name in ("Watchdog", "TensorsoakRestarting"):
        assert re.search(f"{name} +already firing", soak.stdout)
    shown = re.findall(r"(\d+) s of (\d+) s, (waiting)?", soak.stderr)
    assert all(int(done) <= int(total) for done, total, _ in shown)
    assert {(total, waiting) for _, total, waiting in shown} == {("10", ""), ("14", "waiting")}


def test_a_teams_own_alerts_are_held_to_its_own_scenario(tmp_path):
    conditions = {
        "Paused": 'tensorsoak_state{state="paused"} == 1',
        "Noise": 'tensorsoak_state{state="running"} == 0',
        "Sleeper": "tensorsoak_live_tensors < 0",
        "Neighbour": 'tensorsoak_info{policy="pool"}',
    }
    rules = [{"alert": name, "expr": expr} for name, expr in conditions.items()]
    own_rules(tmp_path, rules)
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
