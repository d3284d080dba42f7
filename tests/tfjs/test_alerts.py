"""The shipped rules, unchanged, in a real Prometheus that scrapes the example trainer."""

import pytest

from support.processes import wait_for
from support.prometheus import RULES, running_prometheus
from support.tfjs_programs import running_example

HEALTHY_SCRAPES = 40


@pytest.mark.slow
@pytest.mark.waits
@pytest.mark.timeout(300)
def test_a_rehearsed_wrap_fires_the_wrap_and_leak_alerts_and_nothing_else_ever_fires(tmp_path):
    with (
        running_example("rehearse") as shipped,
        running_example("rehearse,cure") as cured,
        running_prometheus(tmp_path, [shipped.url, cured.url], [RULES]) as prometheus,
    ):

        def fired(server):
            instance = server.url.removeprefix("http://")
            alerts = f'count_over_time(ALERTS{{alertstate="firing", instance="{instance}"}}[1h])'
            return {row["metric"]["alertname"] for row in prometheus.query(alerts)}

        scraped = f"min(count_over_time(tensorsoak_next_id[1h])) >= {HEALTHY_SCRAPES}"
        wait_for(lambda: prometheus.query(scraped), timeout=120, interval=1)
        assert fired(shipped) == set()

        for server in (shipped, cured):
            server.post("/v1/counter", json={"seconds_left": 10}).raise_for_status()
        wait_for(lambda: "TensorsoakNativeLeak" in fired(shipped), timeout=120, interval=1)
        assert fired(shipped) == {
            "TensorsoakWrapApproaching",
            "TensorsoakWrapImminent",
            "TensorsoakNativeLeak",
        }
        assert cured.status()["wraps"] == 1
        assert fired(cured) == set()
