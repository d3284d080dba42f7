"""A real Prometheus, on loopback."""

import json
import socket
import subprocess
from contextlib import contextmanager

import httpx

from support.processes import ROOT, run_cli, wait_for
from support.tools import require

RULES = ROOT / "dashboards/prometheus/rules.yml"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Prometheus(httpx.Client):
    def __init__(self, url):
        super().__init__(base_url=url, timeout=30, trust_env=False)
        self.url = url

    def is_ready(self):
        try:
            return self.get("/-/ready").is_success
        except httpx.TransportError:
            return False

    def query(self, expression):
        answer = self.get("/api/v1/query", params={"query": expression})
        assert answer.is_success, answer.text
        return answer.json()["data"]["result"]


@contextmanager
def running_prometheus(folder, service_urls=(), rule_files=(), flags=(), **settings):
    """Scrapes each service every second, as the job `tensorsoak`. Its data is in folder/data.

    `settings` replace whole sections of its configuration.
    """
    program, address = require("prometheus"), f"127.0.0.1:{free_port()}"
    targets = [url.removeprefix("http://") for url in service_urls]
    config = {
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": [str(path) for path in rule_files],
        "scrape_configs": [{"job_name": "tensorsoak", "static_configs": [{"targets": targets}]}],
    }
    (folder / "prometheus.yml").write_text(json.dumps(config | settings))
    command = [
        program,
        f"--config.file={folder / 'prometheus.yml'}",
        f"--storage.tsdb.path={folder / 'data'}",
        f"--web.listen-address={address}",
        *flags,
    ]
    with (
        (folder / "prometheus.log").open("w") as log,
        subprocess.Popen(command, stderr=log) as process,
        Prometheus(f"http://{address}") as prometheus,
    ):
        try:
            wait_for(prometheus.is_ready, interval=0.1)
            yield prometheus
        finally:
            process.kill()


def run_drill(scenario, service, prometheus, *flags, **options):
    flags += ("--url", service.url, "--prometheus", prometheus.url, "--json")
    return run_cli("soak", scenario, *flags, **options)
