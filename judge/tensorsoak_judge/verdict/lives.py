"""Cutting a series at its restarts, and reading the lives together."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tensorsoak_judge.verdict.floor import Excursion, find_excursions, find_floor, tolerance_for
from tensorsoak_judge.verdict.growth import Course, Growth, read_growth
from tensorsoak_judge.verdict.points import Points, block_lows
from tensorsoak_judge.verdict.shape import SETTLED_BY

MIN_SAMPLES = 20
# Shares of the run.
SHORTEST_FIRST_LIFE = 0.15
SHORT_LIFE = 0.25
# Cutting at a fall in the noise leaves two pieces that both tend to rise.
TWO_LIVES_MARGIN = 1.4


def guess_restarts(samples: Points, min_growth: float) -> list[float]:
    """A restart is a sudden fall that ends one long excursion. A collector's repeat."""
    lows, noise = block_lows(samples, min_growth)
    excursions = find_excursions(lows, tolerance_for(noise, min_growth))
    if not excursions:
        return []
    *others, longest = sorted(excursions, key=lambda excursion: excursion.blocks)
    if longest.seconds < SHORTEST_FIRST_LIFE * samples.span or _repeats(longest, others, len(lows)):
        return []
    inside = lows[longest.start : longest.stop + 1]
    # Teeth whose troughs were scraped a little high run together, and are no life.
    given_back = inside.values[len(inside) // 2 - 1 : -1].min() - inside.values[-1]
    if given_back < 0.07 * longest.height:
        return []
    # The fall follows the last block that is still high.
    usual = float(np.median(inside.values[len(inside) // 2 : -1])) if len(inside) > 2 else np.inf
    halfway = (usual + inside.values[-1]) / 2
    high = np.flatnonzero(inside.values[:-1] >= min(halfway, inside.values[:-1].max()))[-1]
    first, last = np.searchsorted(samples.times, inside.times[high : high + 2])
    falls = -np.diff(samples.values[first : last + 1])
    if falls.max() < (usual - inside.values[-1]) / 3:
        return []
    return [float(samples.times[first + falls.argmax() + 1])]


def _repeats(longest: Excursion, others: Sequence[Excursion], blocks: int) -> bool:
    as_long = any(other.blocks > longest.blocks / 2 for other in others)
    as_tall = sum(other.height > 0.7 * longest.height for other in others) >= 2
    return as_long or (as_tall and longest.blocks < blocks / 3)


def read_lives(samples: Points, restarts: Sequence[float], min_growth: float) -> Growth | None:
    """None if no life is long enough to read."""
    cuts = [0, *np.searchsorted(samples.times, restarts).tolist(), len(samples)]
    lives = [samples[start:stop] for start, stop in pairwise(cuts)]
    lives = [life for life in lives if len(life) >= MIN_SAMPLES]
    if not lives:
        return None
    last = _read_life(lives[-1], samples.span, min_growth)
    if len(lives) == 1:
        return last
    longest = max(lives[:-1], key=lambda life: life.span)
    earlier = _read_life(longest, samples.span, min_growth)
    if leak := _leak_across(longest, earlier, lives[-1], last, samples.span, min_growth):
        return leak
    outlasts_warm_up = last.leaks and lives[-1].span > SETTLED_BY * samples.span
    below_earlier = last.final_level < earlier.final_level + earlier.resolution
    if below_earlier and not earlier.leaks and not outlasts_warm_up:
        # Whatever the last life does, it is only on its way back to where the other settled.
        settled = earlier.course in (Course.FLAT, Course.LEVELLED)
        return earlier if settled else replace(earlier, course=Course.LEVELLED)
    if last.leaks and last.amount < min_growth:
        return replace(last, course=Course.FLAT, rate=0.0)
    return last


def _leak_across(
    first: Points, earlier: Growth, second: Points, last: Growth, span: float, min_growth: float
) -> Growth | None:
    """A leak that the restart did not cure, though one life alone may be too short to show it."""
    if earlier.leaks and last.leaks:
        amount = earlier.amount + last.amount
        seconds = earlier.amount / earlier.rate + last.amount / last.rate
        leak = replace(last, amount=amount, since=earlier.since, rate=amount / seconds)
    elif earlier.leaks and _keeps_pace(second, earlier.rate, min_growth):
        leak = replace(earlier, amount=earlier.amount + earlier.rate * second.span)
    elif earlier.leaks and (
        first.span > SETTLED_BY * span
        or second.span < max(SHORT_LIFE * span, earlier.since - first.times[0])
    ):
        leak = earlier
    elif last.leaks and _keeps_pace(first, last.rate, min_growth):
        since = first.times[0] + last.since - second.times[0]
        extra = last.rate * max(first.times[-1] - since, 0)
        leak = replace(last, amount=last.amount + extra, since=min(float(since), last.since))
    else:
        return None
    return leak if leak.amount >= TWO_LIVES_MARGIN * min_growth else None


def _read_life(life: Points, whole_span: float, min_growth: float) -> Growth:
    # A leak cut in two has only part of its growth in each life.
    share = life.span / whole_span
    return read_growth(life, min_growth * max(share, 0.5), share)


def _keeps_pace(life: Points, rate: float, min_growth: float) -> bool:
    """Whether a life that shows no leak by itself still climbs as the other does."""
    floor = find_floor(life, min_growth).points
    late = floor[len(floor) // 3 :]
    if len(late) < 3:
        return False
    return bool(rate / 2 < np.polyfit(late.times - late.times[0], late.values, 1)[0] < 2 * rate)
