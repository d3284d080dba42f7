"""Cutting a series at its restarts, and reading the lives together."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tensorsoak_loadgen.verdict.floor import Points, block_lows, find_excursions, tolerance_for
from tensorsoak_loadgen.verdict.growth import Course, Growth, read_growth

MIN_SAMPLES = 20
# Shares of the run.
SHORTEST_FIRST_LIFE = 0.15
SHORT_LIFE = 0.25


def guess_restarts(samples: Points, min_growth: float) -> list[float]:
    """A restart is a sudden fall that ends one long excursion. A collector's repeat."""
    lows, noise = block_lows(samples, min_growth)
    excursions = find_excursions(lows, tolerance_for(noise, min_growth))
    if not excursions:
        return []
    *others, longest = sorted(excursions, key=lambda excursion: excursion.seconds)
    if longest.seconds < SHORTEST_FIRST_LIFE * samples.span:
        return []
    if others and others[-1].seconds > longest.seconds / 2:
        return []
    # The fall is where the lowest level ahead parts most from the lowest just behind.
    inside = lows[longest.start : longest.stop + 1]
    usual = float(np.median(inside.values[len(inside) // 2 : -1])) if len(inside) > 2 else np.inf
    halfway = (usual + inside.values[-1]) / 2
    high = np.flatnonzero(inside.values[:-1] >= min(halfway, inside.values[:-1].max()))[-1]
    first, last = np.searchsorted(samples.times, inside.times[high : high + 2])
    falls = -np.diff(samples.values[first : last + 1])
    if falls.max() < (usual - inside.values[-1]) / 3:
        return []
    return [float(samples.times[first + falls.argmax() + 1])]


def read_lives(samples: Points, restarts: Sequence[float], min_growth: float) -> Growth | None:
    """None if no life is long enough to read."""
    cuts = [0, *np.searchsorted(samples.times, restarts).tolist(), len(samples)]
    lives = [samples[start:stop] for start, stop in zip(cuts, cuts[1:], strict=False)]  # noqa: RUF007
    lives = [life for life in lives if len(life) >= MIN_SAMPLES]
    if not lives:
        return None
    last = _read_life(lives[-1], samples.span, min_growth)
    if len(lives) == 1:
        return last
    longest = max(lives[:-1], key=lambda life: life.span)
    earlier = _read_life(longest, samples.span, min_growth)
    if earlier.leaks and last.leaks:
        amount = earlier.amount + last.amount
        if amount < min_growth:
            return replace(last, course=Course.FLAT, amount=amount, rate=0.0)
        seconds = earlier.amount / earlier.rate + last.amount / last.rate
        return replace(last, amount=amount, since=earlier.since, rate=amount / seconds)
    if earlier.leaks and earlier.amount >= min_growth:
        had_time = lives[-1].span > max(SHORT_LIFE * samples.span, earlier.since - longest.times[0])
        if not had_time or _keeps_pace(lives[-1], earlier.rate, last):
            return earlier
    warmed_up_before = earlier.course in (Course.LEVELLED, Course.RECENT_HALT)
    if warmed_up_before and last.final_level < earlier.final_level + earlier.resolution:
        return replace(earlier, course=Course.LEVELLED)
    if last.leaks and last.amount < min_growth:
        return replace(last, course=Course.FLAT, rate=0.0)
    return last


def _read_life(life: Points, whole_span: float, min_growth: float) -> Growth:
    # A leak cut in two has only part of its growth in each life.
    return read_growth(life, min_growth * max(life.span / whole_span, 0.5))


def _keeps_pace(life: Points, rate: float, growth: Growth) -> bool:
    """Whether a life that shows no leak by itself still climbs as the one before it did."""
    lows, _ = block_lows(life, growth.resolution)
    late = lows[len(lows) // 3 :]
    return bool(np.polyfit(late.times - late.times[0], late.values, 1)[0] > rate / 2)
