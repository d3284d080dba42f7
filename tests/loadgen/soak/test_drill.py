"""When an alert fired decides what it proves. tests/scenarios drills with a real Prometheus."""

from contextlib import closing

import pytest

from tensorsoak_loadgen.scenario.model import Expectation
from tensorsoak_loadgen.soak.drill import Drill


@pytest.mark.parametrize(
    ("fired_at", "result"), [(2, "early"), (5, "fired"), (40, "fired"), (41, "late")]
)
def test_an_alert_counts_from_the_first_action_to_the_deadline(monkeypatch, fired_at, result):
    monkeypatch.setattr(Drill, "_firing", lambda _: {"Leak"})
    with closing(Drill("http://127.0.0.1", Expectation(alerts=["Leak"]), alert_within=30)) as drill:
        drill.poll(fired_at)
        (alert,) = drill.results(first_action=3, fault_time=10)
    assert (alert.result, alert.seconds_after_fault) == (result, fired_at - 10)


def watched(monkeypatch, firing_at, crash=None, **expected):
    """The results by name, where `firing_at` has what fires before the run and at each poll."""
    firing = set(firing_at.pop("before", ()))
    monkeypatch.setattr(Drill, "_firing", lambda _: set(firing))
    monkeypatch.setattr(Drill, "_find", lambda *_: True)
    monkeypatch.setattr(Drill, "_groups", lambda _: [])
    with closing(Drill("http://127.0.0.1", Expectation(**expected), alert_within=300)) as drill:
        drill.prepare("http://127.0.0.1", None, lambda note: None)
        for time, firing in firing_at.items():  # noqa: B007
            drill.poll(time)
        drill.crash_time = crash
        assert not drill.warnings
        return {alert.name: alert for alert in drill.results(first_action=3, fault_time=10)}


@pytest.mark.parametrize(
    ("verdict", "fired_at", "seen"),
    [
        ("leak", 40, ("fired", "caught", 20)),
        ("leak", 148, ("late", "late", -88)),
        ("failed", 148, ("fired", "late", -88)),
        ("leak", 2, ("early", "noisy", 58)),
    ],
)
def test_an_alert_after_the_crash_fails_unless_the_crash_is_the_point(
    monkeypatch, verdict, fired_at, seen
):
    alerts = watched(monkeypatch, {fired_at: {"A"}}, crash=60, verdict=verdict, alerts=["A", "B"])
    assert (alerts["A"].result, alerts["A"].outcome, alerts["A"].lead_seconds) == seen
    assert (alerts["B"].outcome, alerts["B"].lead_seconds) == ("silent", None)


def test_what_fired_before_the_run_counts_only_if_it_fires_anew(monkeypatch):
    both = {"Watchdog", "Restarting"}
    alerts = watched(monkeypatch, {"before": both, 5: both, 20: {"Watchdog"}, 30: both})
    assert {name: (alert.result, alert.is_wrong) for name, alert in alerts.items()} == {
        "Watchdog": ("already firing", False),
        "Restarting": ("unexpected", True),
    }


def test_tolerate_takes_wildcards(monkeypatch):
    alerts = watched(
        monkeypatch, {20: {"KubeA", "Odd[1]", "NotKube"}}, tolerate=["Kube*", "Odd[1]"]
    )
    assert {name for name, alert in alerts.items() if alert.is_wrong} == {"NotKube"}
