"""Seeded memory series, in MiB, each healthy or leaking by construction.

A family is a list of features added to a level and autocorrelated noise. Features are functions of
a process's age, as a share of the run, so a restart replays the warm-up and the leak.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from tensorsoak_judge.model import Floats, Role, Series, Unit

MIB = 2**20
LEAST_LEAK = 12.0
INTERVALS = (0.1, 1.0, 5.0, 15.0, 30.0, 60.0, 300.0)

Feature = Callable[[Generator, Floats], Floats]


@dataclass(frozen=True)
class Leak:
    added: Floats
    onset: float
    rate: float


@dataclass(frozen=True)
class Family:
    features: tuple[Feature, ...] = ()
    leak: Callable[[Generator, Floats], Leak] | None = None
    restart: tuple[float, float] | None = None
    """The earliest and the latest share of the run at which it comes."""
    extra_features: tuple[int, ...] = (0,)
    """How many more healthy features to draw: one of these numbers."""


@dataclass(frozen=True)
class Example:
    series: Series
    onset: float | None
    rate_per_second: float | None


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def warm_up(rng: Generator, age: Floats) -> Floats:
    """Within 5% of its end by half way, at the latest."""
    progress = age / rng.uniform(0.03, 0.5)
    curves = (
        1 - np.exp(-rng.uniform(3, 5) * progress),
        np.minimum(progress, 1),
        np.sqrt(np.minimum(progress, 1)),
        1 / (1 + np.exp(-10 * (np.minimum(progress, 9) - 0.5))),
        1 - (1 - np.minimum(progress, 1)) ** 2,
    )
    return np.asarray(log_uniform(rng, 5, 400) * curves[rng.integers(len(curves))])


def cache(rng: Generator, age: Floats) -> Floats:
    return log_uniform(rng, 15, 400) * np.minimum(age / rng.uniform(0.2, 0.5), 1)


def refill(rng: Generator, age: Floats) -> Floats:
    """A warm-up that only the second life shows, since the first began before the samples did."""
    reborn = np.cumsum(np.diff(age, prepend=0) < 0)
    return np.asarray(-log_uniform(rng, 10, 100) * reborn * np.exp(-age / rng.uniform(0.01, 0.1)))


def sawtooth(rng: Generator, age: Floats) -> Floats:
    period = log_uniform(rng, 6 / len(age), 0.25)
    jitter = rng.choice([0, 0, 0.1, 0.3])
    lengths = period * rng.uniform(1 - jitter, 1 + jitter, int(2 / period) + 3)
    collections = np.cumsum([0, *lengths]) - rng.uniform() * lengths[0]
    tooth = np.searchsorted(collections, age, side="right") - 1
    # A collector runs either on a timer that drifts, or when the heap is full.
    full = lengths[tooth] if rng.random() < 0.3 else period
    height = log_uniform(rng, 5, 150)
    survivors = rng.choice([0, 0, 0.05]) * rng.random(len(lengths))
    return np.asarray(height * ((age - collections[tooth]) / full + survivors[tooth]))


def step(rng: Generator, age: Floats) -> Floats:
    return np.asarray(log_uniform(rng, 5, 150) * (age > rng.uniform(0.05, 0.7)))


def bursts(rng: Generator, age: Floats) -> Floats:
    count = int(log_uniform(rng, 2, 40))
    widest = log_uniform(rng, 0.005, min(0.1, 0.5 / count))
    height, form = log_uniform(rng, 10, 200), rng.integers(4)
    starts = rng.uniform(0, 1, count)
    if rng.random() < 0.25:
        starts[0] = 1 - rng.uniform(0, widest / 2)
    total = np.zeros(len(age))
    for start in starts:
        progress = (age - start) / (widest * rng.uniform(0.2, 1))
        box = (progress >= 0) & (progress < 1)
        forms = (box, box, box * np.sin(np.pi * progress), (progress >= 0) * 0.05 ** abs(progress))
        total += height * rng.uniform(0.3, 1) * forms[form]
    return total


def cycle(rng: Generator, age: Floats) -> Floats:
    repeats = 4 if rng.random() < 0.25 else rng.uniform(4, 12)
    angle = 2 * np.pi * (repeats * age + rng.uniform())
    overtone = rng.choice([0, 0, 0.3]) * np.sin(2 * angle + rng.uniform(0, 2 * np.pi))
    return np.asarray(log_uniform(rng, 3, 60) * (1 + np.sin(angle) + overtone))


def _leak_size(rng: Generator) -> float:
    return LEAST_LEAK if rng.random() < 0.15 else log_uniform(rng, LEAST_LEAK, 300)


def _ramp(rng: Generator, age: Floats, onset: float) -> Leak:
    rate = _leak_size(rng) / (1 - onset)
    return Leak(rate * np.maximum(age - onset, 0), onset, rate)


def steady(rng: Generator, age: Floats) -> Leak:
    return _ramp(rng, age, 0.0)


def late(rng: Generator, age: Floats) -> Leak:
    return _ramp(rng, age, 0.82 if rng.random() < 0.15 else rng.uniform(0.2, 0.82))


def steady_or_late(rng: Generator, age: Floats) -> Leak:
    return steady(rng, age) if rng.random() < 0.6 else late(rng, age)


def staircase(rng: Generator, age: Floats) -> Leak:
    count = round(log_uniform(rng, 4, 40))
    jitter = rng.choice([0, 0.3])
    times = (np.arange(count) + rng.uniform(0.3, 0.7) + rng.uniform(-jitter, jitter, count)) / count
    if rng.random() < 0.3:
        # At random, but a staircase with no step in the last quarter has levelled off.
        times = np.sort([*rng.uniform(0.05, 0.98, count - 1), rng.uniform(0.75, 0.98)])
    times += (1 - times) * rng.choice([0, 0, rng.uniform(0, 0.6)])
    heights = rng.uniform(1 - jitter, 1 + jitter, count)
    heights *= _leak_size(rng) / heights.sum()
    rate = heights.mean() / np.diff(times).mean()
    return Leak((age[:, None] > times) @ heights, float(times[0]), float(rate))


HEALTHY_FEATURES = (warm_up, sawtooth, step, bursts, cycle)
FAMILIES = {
    "flat": Family(),
    "warm-up": Family((warm_up,)),
    "cache": Family((cache,)),
    "sawtooth": Family((sawtooth,)),
    "one step": Family((step,)),
    "bursts": Family((bursts,)),
    "cycle": Family((cycle,)),
    "restart": Family((warm_up,), restart=(0.15, 0.95)),
    "restart, already warm": Family((refill,), restart=(0.15, 0.95)),
    "mixture": Family(extra_features=(2, 3)),
    "mixture, restart": Family(extra_features=(1, 2), restart=(0.15, 0.95)),
    "steady leak": Family(leak=steady),
    "late leak": Family(leak=late),
    "staircase": Family(leak=staircase),
    "leak under sawtooth": Family((sawtooth,), steady_or_late),
    "leak under bursts": Family((bursts,), steady_or_late),
    "leak under cycle": Family((cycle,), steady),
    "leak after warm-up": Family((warm_up,), steady_or_late),
    "leak after knee": Family((cache,), steady),
    "leak, restart": Family(leak=steady, restart=(0.2, 0.85)),
    "leak, warm-up, restart": Family((warm_up,), steady, restart=(0.3, 0.7)),
}


def generate(name: str, seed: int, samples: int | None = None) -> Example:
    rng = np.random.default_rng([zlib.crc32(name.encode()), seed])
    family = FAMILIES[name]
    count = samples or int(rng.integers(300, 1501))
    age = share = np.linspace(0, 1, count)
    if family.restart:
        restart = rng.uniform(*family.restart)
        age = np.where(share < restart, share, share - restart)
    drawn = rng.choice(len(HEALTHY_FEATURES), rng.choice(family.extra_features), replace=False)
    values = rng.uniform(120, 600) + _noise(rng, count)
    for feature in (*family.features, *(HEALTHY_FEATURES[index] for index in drawn)):
        # The day and the load go on through a restart.
        values += feature(rng, share if feature in (cycle, bursts, step) else age)
    leak = family.leak(rng, age) if family.leak else None
    if leak:
        values += leak.added
    span = (count - 1) * float(rng.choice(INTERVALS))
    scraped = _scraped(rng, count)
    series = Series(name, span * share[scraped], MIB * values[scraped], Role.MEMORY, Unit.BYTES)
    if not leak:
        return Example(series, None, None)
    return Example(series, leak.onset * span, leak.rate * MIB / span)


def _noise(rng: Generator, count: int) -> Floats:
    memory = 0.95 if rng.random() < 0.15 else rng.uniform(0.2, 0.95)
    sigma = 1.5 if rng.random() < 0.15 else rng.uniform(0.05, 1.5)
    noise = rng.normal(0, sigma, count).tolist()
    fresh = float(np.sqrt(1 - memory**2))
    for index in range(1, count):
        noise[index] = memory * noise[index - 1] + fresh * noise[index]
    return np.array(noise)


def _scraped(rng: Generator, count: int) -> NDArray[np.bool_]:
    """Up to a fifth are missed: scattered, or in a few outages."""
    missed = rng.choice([0, rng.uniform(0, 0.2), 0.2])
    scraped = rng.random(count) >= missed
    if rng.random() < 0.4:
        scraped[:] = True
        outages = int(rng.integers(1, 6))
        width = int(missed * count / outages)
        for start in rng.integers(1, count - width, outages):
            scraped[start : start + width] = False
    scraped[0] = True
    return np.asarray(scraped)
