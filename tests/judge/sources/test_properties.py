"""What a file's columns are called, and what else it holds, never makes a leak clean."""

import numpy as np
import pytest

from support.files import recording_of
from tensorsoak_judge.verdict.overall import judge

ROWS = np.arange(60)
SEEDS = range(3)
PODS = [
    *("events", "jobs", "network", "load", "reward", "batch", "index", "quota", "loop", "port"),
    *("steps", "up", "failed", "paused", "free_tier", "free-tier-0", "rate_limiter", "io (prod)"),
    *("prod/load-balancer-0", "Read-Replica", "virtual-kubelet-1", "delta-writer-0", "swap-api"),
    *("bytes-api-1", "sessions-api-0", "external-dns", "start-time-0", "cpu-hog", "read-events"),
]


def shapes(rng):
    """Leaks, each rising from 0 to about 1."""
    onset = rng.integers(25, 45)
    return [
        ROWS / 59,
        np.maximum(0, ROWS - onset) / (59 - onset),
        ROWS // 6 / 9,
        ROWS % 30 / 29,
    ]


def flat(rng, level):
    return (level * (1 + rng.normal(0, 0.001, len(ROWS)))).round(2)


def verdict_of(columns):
    rows = zip(*columns.values(), strict=True)
    header = ",".join('"{}"'.format(name.replace('"', '""')) for name in columns)
    text = "\n".join([header, *(",".join(map(str, row)) for row in rows), ""])
    return judge(recording_of(text)).verdict


def work(rng):
    """The columns of an ordinary log, none of which is memory."""
    return {
        "step": rng.integers(0, 2) * 5000 + np.cumsum(rng.integers(90, 110, len(ROWS))),
        "epoch": ROWS // 10,
        "requests": 70_000 + np.cumsum(rng.integers(0, 500, len(ROWS))),
        "request-count": np.cumsum(rng.integers(0, 500, len(ROWS))),
        "errors": rng.poisson(3, len(ROWS)),
        "messages": rng.poisson(400, len(ROWS)),
        "elapsed_s": 15.0 * ROWS,
        "cpu_time": np.cumsum(rng.random(len(ROWS))).round(2),
        "latency_ms": rng.gamma(9, 3, len(ROWS)).round(1),
        "loss": (2 / (1 + ROWS)).round(4),
        "reward": 5 + ROWS,
    }


@pytest.mark.parametrize("pod", PODS)
def test_renaming_a_pod_never_makes_its_leak_clean(pod):
    rng = np.random.default_rng(PODS.index(pod))
    shape = shapes(rng)[rng.integers(4)]
    for level, unit in ((2, ""), (200, " MiB")):
        leak, other = (
            [f"{value:.2f}{unit}" for value in values]
            for values in (level * (1 + 3 * shape), flat(rng, level))
        )
        assert verdict_of({"Time": 60 * ROWS, "api": leak, "web": other}) == "leak"
        assert verdict_of({"Time": 60 * ROWS, pod: leak, "web": other}) != "clean"


@pytest.mark.parametrize("label", ["job", "pod"])
def test_a_labels_value_never_changes_the_verdict(label):
    leak = (2e8 * (1 + 3 * (ROWS % 30) / 29)).round()
    for name in PODS:
        assert verdict_of({"Time": 60 * ROWS, f'rss_bytes{{{label}="{name}"}}': leak}) == "leak"


@pytest.mark.parametrize(
    ("name", "start", "end"),
    [
        ("watchers", 0, 59),
        ("widgets", 1, 900),
        ("mem_percent", 20, 70),
        ("heap_ratio", 0.2, 0.9),
        ("mem_free_mb", 9000, 4000),
        ("vsz_mb", 900, 2000),
        ("rss_delta_mb", 0, 300),
        ("cache_limit", 100, 900),
        ("rss", 200_001, 900_001),
    ],
)
@pytest.mark.parametrize("seed", SEEDS)
def test_adding_an_unrelated_column_never_makes_a_leak_clean(name, start, end, seed):
    rng = np.random.default_rng([seed, len(name)])
    leak = (start + (end - start) * shapes(rng)[seed]).round(2 if end < 1 else 0)
    columns = {"time": 60 * ROWS, name: leak}
    assert verdict_of(columns) == "leak"
    for added in (
        {"db_rss_mb": flat(rng, 300)},
        {"heap": 4096 * flat(rng, 50_000).round()},
        {"threads": [8] * len(ROWS)},
        {"db_rss_mb": flat(rng, 300), **work(rng)},
    ):
        assert verdict_of(columns | added) != "clean", [*added]


@pytest.mark.parametrize("seed", range(10))
def test_an_ordinary_healthy_file_stays_clean(seed):
    rng = np.random.default_rng(seed)
    rss = flat(rng, 300) - (100 * np.exp(-ROWS / 3)).round(2)
    secondary = {
        "mem_percent": (rss / 80).round(1),
        "vsz_mb": np.where(ROWS < 5, 900, 1400),
        "mem_available_mb": (8000 - rss + rng.normal(0, 20, len(ROWS))).round(),
        "batch_size": [32] * len(ROWS),
        "memory_limit_mb": [8000] * len(ROWS),
    }
    assert verdict_of({"time": 15 * ROWS, **work(rng), "rss_mb": rss, **secondary}) == "clean"
