from dataclasses import replace

import numpy as np
import pytest

from support.verdicts import judge
from tensorsoak_judge.model.recording import Role, Series, Unit

MIB = 1 << 20


def pod(name, mebibytes, end=240, container="api"):
    """A sample a minute, up to the minute `end`."""
    times = 60.0 * np.arange(end - len(mebibytes), end)
    values = MIB * np.array(mebibytes, dtype=float)
    labels = f'container="{container}",pod="{name}"'
    return Series(f"rss{{{labels}}}", times, values, Role.MEMORY, Unit.BYTES, f"pod={name}")


FLEET = [pod("a", [200] * 240), pod("b", [210] * 240), pod("db", [4000] * 240, container="db")]


@pytest.mark.parametrize("young", [[200] * 5, [60, 140, 180, 200, 205], [300] * 5, [90]])
def test_a_young_pod_that_gives_no_cause_for_worry_is_left_out_and_listed(young):
    judgement = judge([*FLEET, pod("new", young)])
    assert (judgement.verdict, len(judgement.series)) == ("clean", 3)
    assert judgement.notes == ("left out, as seen too briefly to judge: pod=new",)


def test_a_young_pod_that_outgrows_its_peers_is_not_clean():
    assert judge([*FLEET, pod("new", [200, 250, 300, 350, 400])]).verdict == "inconclusive"


def test_a_fleet_that_has_just_been_replaced_is_not_clean():
    old = pod("old", [200] * 235, end=235)
    assert judge([old, pod("new", [200] * 5), pod("newer", [200] * 4)]).verdict == "inconclusive"


def test_a_night_of_pods_that_each_last_minutes_is_not_clean():
    def short_lived(n):
        times = 600.0 * n + np.arange(0, 600, 15)
        return Series(f"rss{n}", times, np.full(40, 2e8), Role.MEMORY, Unit.BYTES, f"pod={n}")

    assert judge([short_lived(0)]).verdict == "clean"
    assert judge([short_lived(n) for n in range(12)]).verdict == "inconclusive"


def test_a_series_with_few_samples_in_an_old_target_still_holds_up_the_verdict():
    sparse = Series("fds", np.array([14000.0]), np.array([9.0]), Role.RESOURCE, target="pod=a")
    assert judge([*FLEET, sparse]).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("course", "verdict"),
    [(lambda t: 200 - 150 * np.exp(-t / 150), "clean"), (lambda t: 50 + t / 3, "leak")],
    ids=["warms up", "climbs steadily"],
)
def test_a_young_pod_below_its_peers_leaks_only_if_it_does_not_slow_down(course, verdict):
    seconds = np.arange(0.0, 301, 15)
    young = replace(pod("new", [0]), times=14040 + seconds, values=MIB * course(seconds))
    assert judge([young]).verdict == "leak"
    assert judge([*FLEET, young]).verdict == verdict


@pytest.mark.parametrize("replicas", [1, 3])
@pytest.mark.parametrize(("step", "verdict"), [(0, "clean"), (100, "inconclusive")])
def test_pods_that_each_start_higher_than_the_last_are_not_clean(step, verdict, replicas):
    pods = [
        pod(f"{n}-{replica}", [300 + step * n + 9 * replica] * 60, end=60 * (n + 1))
        for n in range(6)
        for replica in range(replicas)
    ]
    assert judge(pods).verdict == verdict
