"""Against a real Prometheus, filled with a night that is already over."""

import subprocess
import time
from datetime import UTC, datetime

import numpy as np
import pytest

from support.prometheus import running_prometheus
from support.tools import require
from support.verdicts import judge
from tensorsoak_judge.sources.dispatch import gather
from tensorsoak_judge.sources.request import Request
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.verdict import overall as verdict

HOUR, MIB = 3600, 1 << 20
END = int(time.time()) // HOUR * HOUR - 6 * HOUR
MINUTES = range(240)
TOTALS = {"rss_bytes_total": "leak", "gpu_bytes_total": "inconclusive", "sent_bytes_total": "clean"}


def tensors(kind, pod, minute):
    """Pod b leaks a native tensor a second, from half way."""
    return 17 + (60 * max(0, minute - 120) if (kind, pod) == ("native", "b") else 0)


def others():
    """By name, and by minute."""
    noise = np.random.default_rng(9)

    def healthy(minutes):
        return {m: round(200 * MIB + noise.normal(0, 8 * MIB)) for m in minutes}

    def life(n):
        labels = f'container="api",id="/kubepods/{n}",image="api:{n}",name="k8s_{n}",pod="api-0"'
        return f"container_memory_working_set_bytes{{{labels}}}"

    return {
        'leaky_bytes{job="a"}': {m: (100 + 5 * m) * MIB for m in MINUTES},
        **{name: {m: m * MIB for m in MINUTES} for name in TOTALS},
        'memory_limit_bytes{job="a"}': dict.fromkeys(MINUTES, 2048 * MIB),
        "node_memory_MemAvailable_bytes": {m: (29 * 1024 - 120 * m) * MIB for m in MINUTES},
        'DCGM_FI_DEV_FB_USED{gpu="0"}': {m: 1000 + 2 * m for m in MINUTES},
        **{f'noisy_bytes{{instance="{n}"}}': healthy(MINUTES) for n in range(30)},
        **{life(n): healthy(range(80 * n, 80 * n + 80)) for n in range(3)},
        **{f'fleet_bytes{{pod="old-{n}"}}': dict.fromkeys(MINUTES, 200 * MIB) for n in range(3)},
        'fleet_bytes{pod="new"}': dict.fromkeys(MINUTES[-5:], 190 * MIB),
        'fleet_bytes{pod="hungry"}': {m: (m - 233) * 100 * MIB for m in MINUTES[-5:]},
        'quick_bytes{pod="new"}': {239 - n / 4: 200 * MIB for n in range(24, -1, -1)},
    }


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    lines = [
        f'tensorsoak_{kind}_tensors{{pod="{pod}"}} {tensors(kind, pod, m)} {END - 60 * (239 - m)}'
        for kind in ("logical", "native")
        for pod in "ab"
        for m in MINUTES
    ]
    lines += [
        f"{name} {value} {END - 60 * (239 - minute)}"
        for name, values in others().items()
        for minute, value in values.items()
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


def judged(url, *queries, **flags):
    request = Request(url, query=queries, range=4 * HOUR, end=END, **flags)
    return verdict.judge(gather(request, None, print))


def test_the_recording_starts_at_the_first_scrape(url):
    started_at = judged(url, "leaky_bytes").recording.started_at
    assert started_at == datetime.fromtimestamp(END - 239 * 60, UTC)


@pytest.mark.parametrize(
    ("query", "unit", "per_minute"),
    [
        ("leaky_bytes / 1024 / 1024", "bytes", 5 * MIB),
        ("leaky_bytes / memory_limit_bytes", "ratio", 5 / 2048),
        ("100 * sum(leaky_bytes) / sum(memory_limit_bytes)", "percent", 500 / 2048),
        ('label_replace(leaky_bytes / 1e6, "__name__", "x_bytes", "", "")', "bytes", 5 * MIB),
        ("memory_limit_bytes - leaky_bytes", "bytes", 5 * MIB),
        ("DCGM_FI_DEV_FB_USED", "bytes", 2 * MIB),
        ("node_memory_MemAvailable_bytes", "bytes", 120 * MIB),
    ],
)
def test_a_leak_is_found_at_its_true_rate_however_it_is_scaled(url, query, unit, per_minute):
    (finding,) = judged(url, query).series
    assert (finding.verdict, finding.series.unit) == ("leak", unit)
    assert finding.rate_per_second == pytest.approx(per_minute / 60, rel=0.02)


@pytest.mark.parametrize("form", ["{}", "sum({}) / 1024"])
@pytest.mark.parametrize("metric", TOTALS)
def test_a_total_that_grows_is_excused_only_if_it_counts_work(url, metric, form):
    assert judged(url, form.format(metric), "memory_limit_bytes").verdict == TOTALS[metric]


def test_the_flat_slope_of_a_leak_is_not_clean(url):
    judgement = judged(url, "deriv(leaky_bytes[10m])")
    assert judgement.verdict == "inconclusive"
    assert "query the level itself" in judgement.notes[0]


@pytest.mark.parametrize("query", ["sum by (instance) (noisy_bytes)", "noisy_bytes offset 1s"])
def test_an_expression_has_the_samples_of_its_scrapes_and_no_more(url, query):
    plain, derived = (read(url, text) for text in ("noisy_bytes", query))
    for scraped, series in zip(plain, derived, strict=True):
        assert len(series.values) >= 239
        assert series.values.tolist() == scraped.values[: len(series.values)].tolist()


def test_a_flat_sum_has_no_more_samples_than_scrapes(url):
    (series,) = read(url, "sum(memory_limit_bytes)", span=600)
    assert len(series.values) == 11


@pytest.mark.parametrize("scaling", ["", " / 2^20"])
def test_a_container_that_restarted_twice_is_one_target_that_crashed(url, scaling):
    judgement = judged(url, f"container_memory_working_set_bytes{scaling}")
    (finding,) = judgement.series
    assert (finding.series.target, len(finding.series.times)) == ("pod=api-0,container=api", 240)
    assert (judgement.diagnosis, judgement.symptoms[0].onset) == ("crash", 80 * 60)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ('fleet_bytes{pod!="hungry"}', "clean"),
        ("fleet_bytes", "inconclusive"),
        ('fleet_bytes{pod="new"}', "inconclusive"),
        ("quick_bytes", "inconclusive"),
    ],
)
def test_a_young_pod_is_excused_only_beside_older_ones_and_if_it_is_quiet(url, query, expected):
    assert judged(url, query).verdict == expected


@pytest.mark.parametrize(
    ("query", "step"),
    [
        ("max_over_time(leaky_bytes[5m])", 300),
        ("avg_over_time(sum(leaky_bytes)[2h:1m])", 600),
        ("last_over_time(leaky_bytes[5m])", 60),
    ],
)
def test_windows_overlap_no_more_than_they_must(url, query, step):
    judgement = judged(url, query)
    assert set(np.diff(judgement.series[0].series.times)) == {step}
    assert any("overlap" in note for note in judgement.notes) == ("2h" in query)
