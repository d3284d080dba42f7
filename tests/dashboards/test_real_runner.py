"""The runner's rules and panels, on a real Prometheus that scrapes a real runner."""

import math
import subprocess

import pytest
from boards import BOARDS, filled, is_about_runners, panel, words

from support.processes import COMMAND, environment, wait_for
from support.prometheus import RULES, free_port, running_prometheus

# It expects a crash that nothing causes.
MISTAKEN = """\
duration = "5s"
[expect.legacy]
verdict = "failed"
diagnosis = "crash"
"""


@pytest.mark.slow
@pytest.mark.waits
def test_a_failed_round_fires_its_alert_alone_and_shows_in_every_panel(tmp_path):
    (scenario := tmp_path / "mistaken.toml").write_text(MISTAKEN)
    port = free_port()
    command = [*COMMAND, "soak", scenario, "--repeat-for", "10m", "--metrics-port", str(port)]
    job = {"job_name": "tensorsoak-runner", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
    with (
        running_prometheus(tmp_path, rule_files=[RULES], scrape_configs=[job]) as prometheus,
        subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment()) as runner,
    ):
        try:
            wait_for(lambda: prometheus.query('ALERTS{alertstate="firing"}'), interval=0.5)
            alerts = prometheus.get("/api/v1/alerts").json()["data"]["alerts"]
            seen = prometheus.query("time() - tensorsoak:runner_seen_timestamp_seconds < 30")
            panels = [
                *filter(is_about_runners, BOARDS["fleet"]["panels"]),
                panel("fleet", "Alert timeline"),
            ]
            shown = {
                each["title"]: [prometheus.query(filled(t["expr"], ".+")) for t in each["targets"]]
                for each in panels
            }
        finally:
            runner.terminate()

    (alert,) = alerts
    assert alert["labels"]["alertname"] == "TensorsoakRoundUnexpected"
    assert alert["annotations"]["description"] == (
        f"The runner 127.0.0.1:{port} has had a round with the outcome failed."
    )
    assert seen
    assert len(shown) == 6
    values = {title: [float(one["value"][1]) for (one,) in shown[title]] for title in shown}
    assert all(math.isfinite(value) for each in values.values() for value in each)
    last_round = words(panel("fleet", "Last round")["fieldConfig"]["defaults"])
    assert values["Last round"] == [last_round["Failed"]]
    assert [count > 0 for count in values["Rounds by outcome"]] == [False, True, False, False]
    assert values["Next round due in"][0] > 0
