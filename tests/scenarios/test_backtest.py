"""The backtest against what really happens, in a real Prometheus."""

import json
import math
import re
import subprocess
import sys
import time

import pytest

from support.processes import ROOT, run_cli, serving, wait_for
from support.prometheus import free_port, running_prometheus
from support.tools import require

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]

INTERVAL, RESTART_SECONDS = 2, 10
SETTINGS = ["--rate", 5000, "--memory-limit", "160MiB"]
SCENARIO = """
duration = 8
service = {id_bits = 19}
timeline = [{at = 1, action = "jump", seconds_left = 1}]
"""
RULES = """\
groups:
  - name: recorded
    rules:
      - {record: "used:ratio", expr: tensorsoak_native_bytes / tensorsoak_memory_limit_bytes}
      - {alert: Half, expr: "used:ratio > 0.5", for: 4s}
      - {alert: TooPatient, expr: "used:ratio > 0.5", for: 1m}
      - {alert: WrapSoon, expr: tensorsoak_ids_until_wrap < 100000}
      - {alert: Leaks, expr: tensorsoak_native_tensors - tensorsoak_logical_tensors > 10000}
      - {alert: Climbs, expr: "delta(process_resident_memory_bytes[20s]) > 50e6"}
      - {alert: Down, expr: "up == 0 and max_over_time(up[1m]) == 1", for: 4s}
      - {alert: Restarted, expr: "changes(process_start_time_seconds[5m]) > 0"}
"""


def held_until(moment):
    """The command under a supervisor's back-off. Its imports, whose time varies, come first."""
    imports = "import time, tensorsoak.__main__, tensorsoak.api.server, tensorsoak.cli.main"
    code = f"{imports}; time.sleep(max(0, {moment} - time.time())); tensorsoak.__main__.run()"
    return [sys.executable, "-c", code]


def test_a_scaled_down_incident_comes_when_the_backtest_says(tmp_path):
    (rules := tmp_path / "rules.yml").write_text(RULES)
    (scenario := tmp_path / "narrow.toml").write_text(SCENARIO)
    port = free_port()
    flags = ["--port", port, "--id-bits", 19, "--on-failure", "exit", *SETTINGS]
    settings = {"global": dict.fromkeys(["scrape_interval", "evaluation_interval"], f"{INTERVAL}s")}
    url = f"http://127.0.0.1:{port}"
    with running_prometheus(tmp_path, [url], [rules], **settings) as prometheus:
        wait_for(lambda: prometheus.query("up"), interval=0.2)
        with serving(*flags) as service:
            started = time.time()
            wait_for(lambda: service.status()["wraps"], timeout=120, interval=0.1)
            wrapped = time.time() - started
            assert service.process.wait(120) == 1
            crashed = time.time() - started
        # What is left of its start after the imports takes under a second.
        with serving(*flags, program=held_until(started + crashed + RESTART_SECONDS - 1)):
            wait_for(lambda: prometheus.query('ALERTS{alertname="Restarted"}'), interval=0.2)
            restarted = time.time() - started
        firing = prometheus.query('ALERTS{alertstate="firing"}[10m]')
    real = {one["metric"]["alertname"]: one["values"][0][0] - started for one in firing}

    flags = ["--rules", rules, "--scrape-interval", INTERVAL, *SETTINGS, "--json"]
    result = json.loads(run_cli("backtest", scenario, *flags, timeout=280).stdout)
    projected = {a["name"]: a["fired_seconds"] for a in result["alerts"] if a["fired_seconds"]}
    print(f"real: {wrapped=:.1f} {crashed=:.1f} {restarted=:.1f} {real}")
    print(f"backtest: {result['fault_seconds']} {result['crash_seconds']} {projected}")
    assert result["fault_seconds"] == pytest.approx(wrapped, rel=0.05)
    assert result["crash_seconds"] == pytest.approx(crashed, rel=0.05)
    assert set(real) == {"Half", "WrapSoon", "Leaks", "Climbs", "Down", "Restarted"}
    assert projected == pytest.approx(real, abs=2 * INTERVAL)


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
                # The first alert is the warning of six hours.
                assert hours > (5.9 if "ALERTS" in query else 27), (panel["title"], query)
