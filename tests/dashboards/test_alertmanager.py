"""What a real Alertmanager, at its defaults, delivers from a real Prometheus and a real leak."""

import json
import re
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support.processes import serving, wait_for
from support.prometheus import free_port, running_prometheus
from support.tools import require
from tensorsoak.dashboards.rules import rules_yaml

pytestmark = [pytest.mark.slow, pytest.mark.waits, pytest.mark.timeout(540)]
RATE = 2000


@contextmanager
def webhook():
    """Its URL, and the firing alerts that it has been sent, by job and name."""
    delivered = {}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            for alert in sent["alerts"]:
                if alert["status"] == "firing":
                    delivered[alert["labels"].get("job"), alert["labels"]["alertname"]] = alert
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", delivered
        finally:
            server.shutdown()


@contextmanager
def running_alertmanager(folder, webhook_url):
    address = f"127.0.0.1:{free_port()}"
    receiver = {"name": "all", "webhook_configs": [{"url": webhook_url}]}
    config = {"route": {"receiver": "all"}, "receivers": [receiver]}
    (folder / "alertmanager.yml").write_text(json.dumps(config))
    command = [
        require("prometheus-alertmanager"),
        f"--config.file={folder / 'alertmanager.yml'}",
        f"--storage.path={folder / 'alertmanager'}",
        f"--web.listen-address={address}",
        "--cluster.listen-address=",
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield address
        finally:
            process.kill()


def test_a_short_leak_is_delivered_with_its_rate_though_its_group_has_just_been_sent(tmp_path):
    """That is the longest wait. One service is scraped as three jobs, one of them too seldom."""
    written_for, scraped_every = {"fast": 1, "slow": 15, "sparse": 1}, {"sparse": 60}
    watchdog = {"groups": [{"name": "own", "rules": [{"alert": "Watchdog", "expr": "vector(1)"}]}]}
    texts = {job: rules_yaml(job, every) for job, every in written_for.items()}
    for name, text in (texts | {"own": json.dumps(watchdog)}).items():
        (tmp_path / f"{name}.rules").write_text(text)

    with ExitStack() as stack:
        url, delivered = stack.enter_context(webhook())
        alertmanager = stack.enter_context(running_alertmanager(tmp_path, url))
        service = stack.enter_context(serving("--rate", RATE))
        targets = [{"targets": [service.url.removeprefix("http://")]}]
        jobs = [
            {"job_name": job, "scrape_interval": f"{every}s", "static_configs": targets}
            for job, every in (written_for | scraped_every).items()
        ]
        prometheus = stack.enter_context(
            running_prometheus(
                tmp_path,
                rule_files=tmp_path.glob("*.rules"),
                scrape_configs=jobs,
                alerting={"alertmanagers": [{"static_configs": [{"targets": [alertmanager]}]}]},
            )
        )
        wait_for(lambda: delivered, timeout=120, interval=0.2)
        service.post("/v1/counter", json={"ids_left": 0}).raise_for_status()
        both = 'count(ALERTS{alertname="TensorsoakNativeLeak", alertstate="firing", job!="sparse"})'
        wait_for(lambda: prometheus.query(f"{both} == 2"), timeout=6 * 15, interval=0.5)
        service.post("/v1/reset").raise_for_status()
        wait_for(lambda: len(delivered) > 1, timeout=330, interval=0.5)

    assert {key for key in delivered if "Sparse" in key[1]} == {
        ("sparse", "TensorsoakScrapesTooSparse")
    }
    for job in ("fast", "slow"):
        description = delivered[job, "TensorsoakNativeLeak"]["annotations"]["description"]
        thousands = re.search(r"gains ([\d.]+)k native tensors a second", description)
        assert float(thousands[1]) * 1000 == pytest.approx(RATE, rel=0.1)
