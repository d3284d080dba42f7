"""When an alert fired decides what it proves. tests/scenarios drills with a real Prometheus."""

import json
from contextlib import closing

import pytest

from support.servers import answering
from tensorsoak_loadgen.scenario.model import Expectation
from tensorsoak_loadgen.soak.drill import Drill


def watched(firing_at, crash=None, alert_within=300, **expected):
    """The results by name, where `firing_at` has what fires before the run and at each poll."""
    firing = firing_at.pop("before", ())

    def prometheus(request):
        alerts = [{"state": "firing", "labels": {"alertname": name}} for name in firing]
        data = {"groups": [], "alerts": alerts, "result": [{"metric": {"instance": "trainer"}}]}
        return 200, json.dumps({"status": "success", "data": data})

    with (
        answering(prometheus) as url,
        closing(Drill(url, Expectation(**expected), alert_within)) as drill,
    ):
        drill.prepare("http://trainer", None, lambda message: None)
        for time, firing in firing_at.items():  # noqa: B007
            drill.poll(time)
        drill.crash_time = crash
        assert not drill.state.warnings
        return {alert.name: alert for alert in drill.results(first_action=3, fault_time=10)}


@pytest.mark.parametrize(
    ("fired_at", "result"), [(2, "early"), (5, "fired"), (40, "fired"), (41, "late")]
)
def test_an_alert_counts_from_the_first_action_to_the_deadline(fired_at, result):
    (alert,) = watched({fired_at: {"Leak"}}, alert_within=30, alerts=["Leak"]).values()
    assert (alert.result, alert.seconds_after_fault) == (result, fired_at - 10)


@pytest.mark.parametrize(
    ("verdict", "fired_at", "seen"),
    [
        ("leak", 40, ("fired", "caught", 20)),
        ("leak", 148, ("late", "late", -88)),
        ("failed", 148, ("fired", "late", -88)),
        ("leak", 2, ("early", "noisy", 58)),
    ],
)
def test_an_alert_after_the_crash_fails_unless_the_crash_is_the_point(verdict, fired_at, seen):
    alerts = watched({fired_at: {"A"}}, crash=60, verdict=verdict, alerts=["A", "B"])
    assert (alerts["A"].result, alerts["A"].outcome, alerts["A"].lead_seconds) == seen
    assert (alerts["B"].outcome, alerts["B"].lead_seconds) == ("silent", None)


def test_what_fired_before_the_run_counts_only_if_it_fires_anew():
    both = {"Watchdog", "Restarting"}
    alerts = watched({"before": both, 5: both, 20: {"Watchdog"}, 30: both})
    assert {name: alert.result for name, alert in alerts.items()} == {
        "Watchdog": "already firing",
        "Restarting": "unexpected",
    }


def test_tolerate_takes_wildcards():
    alerts = watched({20: {"KubeA", "Odd[1]", "NotKube"}}, tolerate=["Kube*", "Odd[1]"])
    assert {name: alert.result for name, alert in alerts.items()} == {
        "KubeA": "tolerated",
        "Odd[1]": "tolerated",
        "NotKube": "unexpected",
    }
