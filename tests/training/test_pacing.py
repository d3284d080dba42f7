"""On a clock of the test's own."""

import random

import pytest

from tensorsoak.training.pacing import Pacer, RateMeter


@pytest.mark.parametrize("rate", [1000, 20_000])
def test_the_rate_holds_however_late_the_wake_ups_are(rate):
    pacer, meter, now, total = Pacer(rate, 0), RateMeter(0, 0), 0, 0
    lateness = random.Random(0)
    while now < 10:
        now += 0.01 + lateness.uniform(0, 0.05)
        while pacer.owed(now) > 0:
            pacer.pay(5)
            total += 5
        measured = meter.read(total, now)
    assert total / now == pytest.approx(rate, rel=0.001)
    assert measured == pytest.approx(rate, rel=0.01)


def test_a_long_hold_up_is_not_made_good():
    assert Pacer(1000, 0).owed(60) == pytest.approx(100)
