"""Draws what a run does at each tick: its requests, its leak and its jobs."""

from dataclasses import dataclass
from itertools import accumulate
from zlib import crc32

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from benchmarks.workloads.runs import Run

MIB = 1 << 20
TICK_SECONDS = 0.25
REQUESTS_PER_TICK = 10
LONGEST_SECONDS = 600
TIMES = np.arange(0, LONGEST_SECONDS, TICK_SECONDS, dtype=np.float64)

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Plan:
    ticks: list[tuple[int, int, int]]
    """These go on past `seconds`, for a crash loop that needs longer."""
    seconds: float
    time_scale: float
    """Below 1 in a shortened run."""
    sample_seconds: float
    cache_entries: int
    entry_bytes: int
    ttl_seconds: int
    rng: Generator


def draw_plan(run: Run, seed: int, shortened_seconds: int | None = None) -> Plan:
    rng = np.random.default_rng([seed, crc32(run.name.encode())])
    full_seconds = rng.uniform(480, 530 if run.workload == "oomloop" else LONGEST_SECONDS)
    seconds = min(full_seconds, shortened_seconds or full_seconds)
    time_scale = seconds / full_seconds
    requests = draw_requests(run, full_seconds, rng)
    weights = draw_leak_weights(run, full_seconds, requests, rng)
    leak_bytes = weights * run.leak_mib * MIB / weights[full_seconds > TIMES].sum()
    job_bytes = draw_job_bytes(run, rng)

    # A shortened run merges neighbouring ticks, so it keeps every event and leaks as much.
    _, starts = np.unique(TIMES * time_scale // TICK_SECONDS, return_index=True)
    requests = requests[starts]
    columns = requests, np.add.reduceat(leak_bytes, starts), np.maximum.reduceat(job_bytes, starts)
    ticks = [(int(count), int(leak), int(job)) for count, leak, job in zip(*columns, strict=True)]

    filling_seconds = (run.cache_full_at or rng.uniform(0.08, 0.36)) * seconds
    entries = max(50, int(requests[: int(filling_seconds / TICK_SECONDS)].sum()))
    entry_bytes = run.cache_mib * MIB * rng.uniform(0.7, 1.4) / entries
    ttl = max(2, round(rng.uniform(35, 120) * time_scale))
    if run.ttl_cache_mib:
        entry_bytes = run.ttl_cache_mib * MIB / (ttl * REQUESTS_PER_TICK / TICK_SECONDS)
    sample_seconds = float(rng.choice([0.5, 1]))
    return Plan(ticks, seconds, time_scale, sample_seconds, entries, int(entry_bytes), ttl, rng)


def during(start: float, seconds: float) -> NDArray[np.bool_]:
    return (start <= TIMES) & (start + seconds > TIMES)


def draw_requests(run: Run, seconds: float, rng: Generator) -> Floats:
    noise = rng.normal(0, 0.015, len(TIMES))
    load = np.exp(list(accumulate(noise, lambda level, step: 0.99 * level + step)))
    if "wave" in run.load:
        cycles = TIMES / rng.uniform(70, 280) + rng.random()
        load *= 1 + rng.uniform(0.4, 0.75) * np.sin(2 * np.pi * cycles)
    if "idle" in run.load:
        for _ in range(rng.integers(1, 3, endpoint=True)):
            load[during(rng.uniform(0.15, 0.9) * seconds, rng.uniform(25, 70))] *= 0.03
    if "busy" in run.load:
        load[during(rng.uniform(0.3, 0.85) * seconds, rng.uniform(30, 70))] *= rng.uniform(2, 3)
    mean = load * REQUESTS_PER_TICK
    return np.asarray(rng.normal(mean, np.sqrt(mean)).round().clip(0))


def draw_leak_weights(run: Run, seconds: float, requests: Floats, rng: Generator) -> Floats:
    if run.leak_shape == "load":
        return requests
    weights = np.zeros(len(TIMES))
    if run.leak_shape == "lumps":
        at = rng.uniform(20, 100)
        while at < seconds - 1:
            weights[int(at / TICK_SECONDS)] = rng.uniform(0.6, 1.4)
            at += rng.uniform(50, 125)
    else:
        onset = rng.uniform(0.5, 0.75) * seconds if run.leak_shape == "late" else 0
        weights[onset <= TIMES] = 1
    return weights


def draw_job_bytes(run: Run, rng: Generator) -> Floats:
    held = np.zeros(len(TIMES))

    def add_job(start: float, mib: float, hold_seconds: float) -> None:
        ramp_seconds = max(1, mib / 16)
        share = np.minimum(1, (TIMES - start + TICK_SECONDS) / ramp_seconds)
        np.maximum(held, mib * MIB * share * during(start, ramp_seconds + hold_seconds), out=held)

    if run.jobs == "batch":
        period, mib, hold_seconds = rng.uniform(45, 130), rng.uniform(20, 60), rng.uniform(3, 14)
        for start in np.arange(rng.uniform(0.3, 1) * period, LONGEST_SECONDS, period):
            add_job(float(start), mib * rng.uniform(0.9, 1.1), hold_seconds)
    if run.jobs == "rare":
        at = rng.exponential(80)
        while at < LONGEST_SECONDS:
            add_job(at, min(80, rng.lognormal(2.9, 0.7)), rng.uniform(0.5, 4))
            at += 5 + rng.exponential(80)
    return held
