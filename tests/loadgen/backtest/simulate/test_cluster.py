"""The typical cluster's series, over a run that crashes 300 s after each start."""

import numpy as np
import pytest

from support.backtest import limit_after, measured
from tensorsoak_loadgen.backtest.simulate.cluster import TypicalCluster
from tensorsoak_loadgen.backtest.simulate.projection import Projection

TIMES = np.arange(0.5, 1500)
WORKING_SET = "container_memory_working_set_bytes"


def scrape(measurement=None, limit=None, labels=None):
    projection = Projection(measurement or measured(), limit or limit_after(200), 100, False)
    return TypicalCluster("kiln", labels or {}, []).scrape(projection, TIMES, 1500)


def having(series, metric, **labels):
    return [one for one in series if one.metric == metric and labels.items() <= one.labels.items()]


def stretches(one):
    edges = np.flatnonzero(np.diff(one.samples[1] > 0, prepend=False, append=False))
    return edges.reshape(-1, 2).tolist()


def test_the_first_restart_is_at_once_and_later_ones_back_off():
    series = scrape()
    (waiting,) = having(
        series, "kube_pod_container_status_waiting_reason", reason="CrashLoopBackOff"
    )
    assert stretches(waiting) == [[612, 622], [932, 952], [1262, 1302]]
    assert stretches(*having(series, "up"))[:3] == [[0, 300], [310, 610], [630, 930]]
    assert having(series, "node_vmstat_oom_kill")[0].samples[1][-1] == 4


def test_each_restart_is_a_new_series_of_cadvisor_and_its_values_lag():
    first, second, *_ = having(scrape(), WORKING_SET, container="kiln")
    assert (stretches(first), stretches(second)) == ([[0, 300]], [[302, 610]])
    assert first.labels["id"] != second.labels["id"]
    assert first.samples[1][200] == pytest.approx(1e6 + 1e6 * (100.5 - 12.5))


def test_a_label_renames_only_the_series_that_have_it_and_any_other_is_added_to_all():
    series = scrape(labels={"pod": "a", "node": "n", "cluster": "eu"})
    assert {one.labels["cluster"] for one in series} == {"eu"}
    (restarts,) = having(series, "kube_pod_container_status_restarts_total", pod="a")
    assert "uid" in restarts.labels
    assert "node" not in restarts.labels
    assert "pod" not in having(series, "kube_node_status_allocatable", node="n")[0].labels
    assert len({one.name for one in series}) == len(series)


def test_a_baseline_raises_the_healthy_level_and_shortens_the_way_to_the_limit():
    series = scrape(measured().with_baseline(3e9), limit=3_050_000_000)
    first, *_ = having(series, WORKING_SET, container="kiln")
    assert first.samples[1][50] == 3e9
    assert stretches(first) == [[0, 150]]
