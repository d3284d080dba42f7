import pytest

from tensorsoak_loadgen.scenario.lead_time import lead_seconds, timeliness


@pytest.mark.parametrize(
    ("fired", "crash", "min_lead", "outcome", "lead"),
    [
        (40, 100, 0, "caught", 60),
        (40, 100, 60, "caught", 60),
        (40, 100, 61, "late", 60),
        (188, 100, 0, "late", -88),
        (0, 100, 0, "caught", 100),
        (40, 0, 0, "late", -40),
        (40, None, 600, "caught", None),
        (None, 100, 0, "silent", None),
        (None, None, 0, "silent", None),
    ],
)
def test_an_alert_is_caught_only_with_the_least_lead(fired, crash, min_lead, outcome, lead):
    assert timeliness(fired, crash, min_lead) == outcome
    assert lead_seconds(fired, crash) == lead
