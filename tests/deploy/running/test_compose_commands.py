"""The commands of compose.yaml as local processes, with a real Prometheus. `make test-compose`."""

import json
import re
import subprocess
from contextlib import ExitStack

import httpx
import pytest
import yaml

from support.processes import COMMAND, ROOT, environment, wait_for
from support.prometheus import RULES, free_port, running_prometheus

COMPOSE = re.sub(r"\$\{\w+:-(.*?)\}", r"\1", (ROOT / "deploy/compose.yaml").read_text())
SERVICES = yaml.safe_load(COMPOSE)["services"]
FLEET = json.loads((ROOT / "dashboards/grafana/fleet.json").read_text())


class Stack(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self._folder = folder
        self._ports = {name: free_port() for name in SERVICES}

    def address(self, name):
        return f"127.0.0.1:{self._ports[name]}"

    def start_prometheus(self):
        config = yaml.safe_load(self._local((ROOT / "deploy/prometheus/compose.yml").read_text()))
        config["rule_files"] = [str(RULES)]
        prometheus = self.enter_context(running_prometheus(self._folder, **config))
        self._ports["prometheus"] = prometheus.base_url.port
        return prometheus

    def start(self, name):
        port = str(self._ports[name])
        words = [
            self._local(word).replace("=8731", f"={port}") for word in SERVICES[name]["command"]
        ]
        variables = environment(TENSORSOAK_TOKEN="s3cret", TENSORSOAK_PORT=port)
        process = self.enter_context(subprocess.Popen([*COMMAND, *words], env=variables))
        self.callback(process.kill)
        return process

    def is_healthy(self, name):
        try:
            return httpx.get(f"http://{self.address(name)}/healthz", trust_env=False).is_success
        except httpx.TransportError:
            return False

    def _local(self, text):
        text = re.sub(rf"({'|'.join(SERVICES)}):\d+", lambda found: self.address(found[1]), text)
        return text.replace("/reports", str(self._folder))


def panels_without_data(prometheus):
    values = {"job": "tensorsoak", "instance": ".+", "__rate_interval": "4s", "__range": "15m"}

    def has_data(target):
        query = re.sub(r"\$\{?(\w+)(?::\w+\})?", lambda found: values[found[1]], target["expr"])
        return prometheus.query(f"last_over_time(({query})[5m:1s])")

    panels = [panel for panel in FLEET["panels"] if panel.get("targets")]
    assert panels
    return [panel["title"] for panel in panels if not any(map(has_data, panel["targets"]))]


@pytest.mark.timeout(600)
def test_the_rounds_fill_the_fleet_dashboard_survive_a_restart_and_leave_a_drill_alone(tmp_path):
    with Stack(tmp_path) as stack:
        trainers = ["legacy", "fixed", "rounds"]
        for name in trainers:
            stack.start(name)
        prometheus = stack.start_prometheus()
        wait_for(lambda: all(map(stack.is_healthy, trainers)), interval=0.2)
        runner = stack.start("runner")
        wait_for(lambda: stack.is_healthy("runner"), interval=0.2)

        def until(query):
            return wait_for(lambda: prometheus.query(query), timeout=180, interval=0.5)

        until('ALERTS{alertname="TensorsoakNativeLeak", alertstate="firing", rehearsal="true"}')
        drill = stack.start("soak")
        until('sum(tensorsoak_rounds_total{outcome="passed"}) == 1')
        runner.terminate()
        runner.wait(30)
        stack.start("runner")
        assert drill.wait(180) == 0
        until('sum(tensorsoak_rounds_total{outcome="passed"}) >= 2')
        assert not prometheus.query('tensorsoak_rounds_total{outcome!="passed"} > 0')
        assert len(prometheus.query("up == 1")) == 4
        assert panels_without_data(prometheus) == []
