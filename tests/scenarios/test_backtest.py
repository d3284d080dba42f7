"""The backtest against what really happens, in a real Prometheus."""

import json
import math
import re
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime
from types import SimpleNamespace

import pytest

from support.backtest import alert, prometheus_version, simulated, try_rules
from support.processes import ROOT, run_cli, serving, wait_for
from support.prometheus import free_port, running_prometheus
from support.tools import require

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]

INTERVAL, RESTART_SECONDS, RATE = 2, 10, 5000.0
SETTINGS = ["--rate", RATE, "--memory-limit", "80MiB"]
SCENARIO = """
duration = 8
service = {id_bits = 17}
timeline = [{at = 1, action = "jump", seconds_left = 1}]
"""
USED = "tensorsoak_native_bytes / tensorsoak_memory_limit_bytes"
PLAIN = [
    {"record": "used:ratio", "expr": USED},
    alert("Half", "used:ratio > 0.15", "4s"),
    alert("TooPatient", "used:ratio > 0.15", "20s"),
    alert("WrapSoon", "tensorsoak_ids_until_wrap < 30000"),
    alert("Leaks", "tensorsoak_native_tensors - tensorsoak_logical_tensors > 10000"),
    alert("Climbs", "delta(process_resident_memory_bytes[10s]) > 20e6"),
    alert("Down", "up == 0 and max_over_time(up[20s]) == 1", "4s"),
    alert("Restarted", "changes(process_start_time_seconds[20s]) > 0"),
]
GROUPS = [
    {"name": "plain", "rules": PLAIN},
    {
        "name": "slow",
        "interval": "6s",
        "rules": [{"record": "slow:ratio", "expr": "used:ratio"}, alert("Slow", f"{USED} > 0.1")],
    },
    {
        "name": "readers",
        "rules": [
            alert("Chained", "slow:ratio > 0.05"),
            alert("OneSampleInWindow", "deriv(slow:ratio[5s]) > 0"),
            alert("Stale", "absent(tensorsoak_native_bytes) and on () max_over_time(up[20s]) == 1"),
            # It is over before its first window is full.
            alert("Early", "max_over_time(up[25s]) == 1 and tensorsoak_ids_until_wrap < 30000"),
            alert("Kept", f"{USED} > 0.3", "2s", keep_firing_for="6s"),
        ],
    },
]
# Prometheus 2.42 has no query_offset.
OFFSET = {
    "name": "offset",
    "query_offset": "4s",
    "rules": [alert("Offset", f"{USED} > 0.15", "4s")],
}
SLOW_GROUP_SECONDS = {"Slow": 6, "Chained": 6 + INTERVAL + INTERVAL}
NEVER_FIRE = {"TooPatient", "OneSampleInWindow"}


def held_until(moment):
    """The command under a supervisor's back-off. Its imports, whose time varies, come first."""
    imports = "import time, tensorsoak.__main__, tensorsoak.api.server, tensorsoak.cli.main"
    code = f"{imports}; time.sleep(max(0, {moment} - time.time())); tensorsoak.__main__.run()"
    return [sys.executable, "-c", code]


def rule_file(path, groups):
    path.write_text(json.dumps({"groups": groups}))
    return path


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """A real leak, crash and restart, under Prometheus 2 and 3, which stay up to be asked."""
    port, real = free_port(), SimpleNamespace(servers={}, rules={})
    flags = ["--port", port, "--id-bits", 17, "--on-failure", "exit", *SETTINGS]
    settings = {"global": dict.fromkeys(["scrape_interval", "evaluation_interval"], f"{INTERVAL}s")}

    def all_have(query):
        wait_for(lambda: all(each.query(query) for each in real.servers.values()), interval=0.2)

    with ExitStack() as stack:
        for major, groups in {2: GROUPS, 3: [*GROUPS, OFFSET]}.items():
            folder = tmp_path_factory.mktemp(f"prometheus{major}")
            real.rules[major] = rules = rule_file(folder / "rules.yml", groups)
            with prometheus_version(major):
                server = running_prometheus(
                    folder, [f"http://127.0.0.1:{port}"], [rules], **settings
                )
                real.servers[major] = stack.enter_context(server)
        all_have("up")
        with serving(*flags) as service:
            handles = service.metrics()["tensorsoak_handles_allocated_total"]
            real.started = time.time() - handles / RATE
            wait_for(lambda: service.status()["wraps"], timeout=120, interval=0.1)
            real.wrapped = time.time() - real.started
            assert service.process.wait(120) == 1
            real.crashed = time.time() - real.started
        # What is left of its start after the imports takes under a second.
        restart = real.started + real.crashed + RESTART_SECONDS - 1
        with serving(*flags, program=held_until(restart)):
            all_have('count_over_time(ALERTS{alertname="Restarted"}[1m]) > 1')
        # It ends before the second run can warn of its own wrap.
        recorded = (recorded_firings(each, time.time()) for each in real.servers.values())
        real.end = max(each["Restarted"][0] for each in recorded) + INTERVAL / 4
        yield real


def recorded_firings(prometheus, end):
    """When each alert was first and last seen firing."""
    query = {"query": 'ALERTS{alertstate="firing"}[10m]', "time": end}
    found = prometheus.get("/api/v1/query", params=query).json()["data"]["result"]
    return {
        one["metric"]["alertname"]: (one["values"][0][0], one["values"][-1][0]) for one in found
    }


@pytest.mark.waits
@pytest.mark.xdist_group("a real leak")
@pytest.mark.parametrize("major", [2, 3])
def test_a_history_gives_the_firings_that_the_server_itself_recorded(real, major):
    prometheus = real.servers[major]
    flags = ["--history", prometheus.url, "--rules", real.rules[major], "--end", f"{real.end:.3f}"]
    with prometheus_version(major):
        done = run_cli("backtest", *flags, "--json")
    result, recorded = json.loads(done.stdout), recorded_firings(prometheus, real.end)
    assert (done.returncode, result["settings"]["scrape_interval_seconds"]) == (1, INTERVAL)
    start = datetime.fromisoformat(result["started_at"]).timestamp()
    assert {each["name"] for each in result["alerts"]} - set(recorded) == NEVER_FIRE
    for each in result["alerts"]:
        assert each["false_pages"] == (each["name"] in recorded), each["name"]
        for begin, end in each["firings"]:
            # ALERTS is stamped with the time that was looked at, and not with that of the page.
            shift = start - 4 * (each["name"] == "Offset")
            every = 6 if each["name"] == "Slow" else INTERVAL
            tolerance = SLOW_GROUP_SECONDS.get(each["name"], INTERVAL)
            expected = pytest.approx(recorded[each["name"]], rel=0, abs=tolerance)
            print(f"{each['name']}: {shift + begin - recorded[each['name']][0]:+.1f} s")
            assert (shift + begin, min(shift + end - every, real.end)) == expected, each["name"]


@pytest.mark.waits
@pytest.mark.xdist_group("a real leak")
def test_a_scaled_down_incident_comes_when_the_backtest_says(real, tmp_path):
    (scenario := tmp_path / "narrow.toml").write_text(SCENARIO)
    incident, rules = simulated(
        str(scenario), PLAIN, rate=RATE, memory_limit=80 * 2**20, scrape_interval=INTERVAL
    )
    result, *_ = try_rules(replace(incident, end=real.end - real.started), rules)
    projected = {each.name: each.fired_seconds for each in result.alerts if each.fired_seconds}
    recorded = recorded_firings(real.servers[2], real.end)
    fired = {name: recorded[name][0] - real.started for name in projected}
    print(f"real: {real.wrapped:.1f} {real.crashed:.1f} {fired}")
    print(f"backtest: {result.fault_seconds} {result.crash_seconds} {projected}")
    assert result.fault_seconds == pytest.approx(real.wrapped, rel=0.05)
    assert result.crash_seconds == pytest.approx(real.crashed, rel=0.05)
    assert set(projected) == {"Half", "WrapSoon", "Leaks", "Climbs", "Down", "Restarted"}
    assert projected == pytest.approx(fired, abs=2 * INTERVAL)


def test_every_panel_of_the_instance_dashboard_shows_the_27_hours(tmp_path):
    out, step = tmp_path / "out", 60
    flags = ["--rate", 22_377, "--memory-limit", "16GiB", "--scrape-interval", step, "--out", out]
    done = run_cli("backtest", "rollover", *flags, timeout=300)
    assert done.returncode == 0, done.stderr
    load = ["tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=60h"]
    subprocess.run([require("promtool"), *load, out / "metrics.om", tmp_path / "data"], check=True)
    variables = {"job": "tensorsoak", "instance": "tensorsoak-0:8731", "__rate_interval": "4m"}
    variables["__interval"] = "1m"
    span = {"start": time.time() - 29 * 3600, "end": time.time(), "step": step}

    with running_prometheus(tmp_path) as prometheus:
        for panel in json.loads((ROOT / "dashboards/grafana/instance.json").read_text())["panels"]:
            for target in panel["targets"]:
                query = re.sub(r"\$(\w+)", lambda found: variables[found[1]], target["expr"])
                answer = prometheus.get("/api/v1/query_range", params={"query": query} | span)
                found = answer.raise_for_status().json()["data"]["result"]
                times = {t for one in found for t, v in one["values"] if not math.isnan(float(v))}
                hours = len(times) * step / 3600
                if panel["title"] == "Errors" and "by (kind)" in query:
                    assert not found  # it has a line for each kind of error that happened
                    continue
                # The first alert is the warning of six hours.
                assert hours > (5.9 if "ALERTS" in query else 27), (panel["title"], query)
