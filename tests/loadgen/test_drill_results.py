"""When an alert fired decides what it proves. tests/scenarios drills with a real Prometheus."""

from contextlib import closing

import pytest

from tensorsoak_loadgen.drill import Drill
from tensorsoak_loadgen.scenario import Expectation


@pytest.mark.parametrize(
    ("fired_at", "result"), [(2, "early"), (5, "fired"), (40, "fired"), (41, "late")]
)
def test_an_alert_counts_from_the_first_action_to_the_deadline(monkeypatch, fired_at, result):
    monkeypatch.setattr(Drill, "_firing", lambda _: {"Leak"})
    with closing(Drill("http://127.0.0.1", Expectation(alerts=["Leak"]), alert_within=30)) as drill:
        drill.poll(fired_at)
        (alert,) = drill.results(first_action=3, fault_time=10)
    assert (alert.result, alert.seconds_after_fault) == (result, fired_at - 10)
