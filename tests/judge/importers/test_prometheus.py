"""Against a real Prometheus, filled with a night that is already over."""

import subprocess
import time

import numpy as np
import pytest

from support.prometheus import running_prometheus
from support.tools import require
from support.verdicts import judge
from tensorsoak_judge.errors import BadInputError
from tensorsoak_judge.request import Request
from tensorsoak_judge.sources import gather

HOUR = 3600
END = int(time.time()) // HOUR * HOUR - 6 * HOUR
MINUTES = range(240)


def tensors(kind, pod, minute):
    """Pod b leaks a native tensor a second, from half way."""
    return 17 + (60 * max(0, minute - 120) if (kind, pod) == ("native", "b") else 0)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    lines = [
        f'tensorsoak_{kind}_tensors{{pod="{pod}"}} {tensors(kind, pod, m)} {END - 60 * (239 - m)}'
        for kind in ("logical", "native")
        for pod in "ab"
        for m in MINUTES
    ]
    (folder / "night.om").write_text("\n".join([*lines, "# EOF\n"]))
    backfill = [require("promtool"), "tsdb", "create-blocks-from", "openmetrics"]
    subprocess.run([*backfill, folder / "night.om", folder / "data"], check=True)
    with running_prometheus(folder) as prometheus:
        yield prometheus.url


def read(url, *queries, span=4 * HOUR, note=print, **flags):
    recording = gather(Request(url, query=queries, range=span, end=END, **flags), None, print)
    for text in recording.notes:
        note(text)
    return recording.series


def test_last_nights_leak_is_found_in_the_pod_that_had_it(url):
    judgement = judge(read(url, "tensorsoak_logical_tensors", "tensorsoak_native_tensors"))
    assert judgement.diagnosis == "native_leak"
    (leak,) = [finding for finding in judgement.series if finding.verdict == "leak"]
    assert leak.series.name == 'tensorsoak_native_tensors{pod="b"}'
    assert leak.onset == pytest.approx(2 * HOUR, abs=300)
    assert leak.rate_per_second == pytest.approx(1, rel=0.05)


def test_a_step_finer_than_the_scrapes_invents_no_samples(url):
    (series,) = read(f"{url}/graph/", 'tensorsoak_native_tensors{pod="b"}', interval=2)
    assert series.times.tolist() == [60 * minute for minute in MINUTES]
    assert series.values.tolist() == [tensors("native", "b", minute) for minute in MINUTES]


@pytest.mark.parametrize("span", [10_999, 11_000, 11_001, 70 * 24 * HOUR])
def test_any_range_stays_within_the_points_that_prometheus_allows(url, span):
    notes = []
    (series,) = read(url, "vector(1)", span=span, interval=1, note=notes.append)
    assert 700 < len(series.times) <= 11_000
    assert bool(notes) == (np.diff(series.times)[0] != 1)


def test_an_expression_is_named_by_its_query(url):
    a, b = read(url, "max by (pod) (tensorsoak_native_tensors)")
    assert {a.name, b.name} == {
        f'max by (pod) (tensorsoak_native_tensors){{pod="{p}"}}' for p in "ab"
    }
    assert a.role == "native"


def test_one_query_may_match_several_metrics(url):
    series = read(url, '{__name__=~"tensorsoak_.*",pod="a"}')
    assert sorted(one.role for one in series) == ["logical", "native"]


@pytest.mark.parametrize(
    ("path", "query", "message"),
    [
        ("", "sum(", "Prometheus refuses sum.*parse error"),
        ("", "absent_metric", "matches no series in that 4 h"),
        ("/metrics", "up", "status 404.*is it a Prometheus server"),
    ],
)
def test_a_query_that_fails_says_why(url, path, query, message):
    with pytest.raises(BadInputError, match=message):
        read(url + path, query)
