"""The finding on one series."""

from collections.abc import Sequence

import numpy as np

from tensorsoak_judge.recording import Role, Series
from tensorsoak_judge.verdict import wording
from tensorsoak_judge.verdict.cycle import without_cycle
from tensorsoak_judge.verdict.findings import SeriesFinding, Verdict
from tensorsoak_judge.verdict.growth import Course, Growth
from tensorsoak_judge.verdict.lives import MIN_SAMPLES, guess_restarts, read_lives
from tensorsoak_judge.verdict.points import Points, without_dropouts
from tensorsoak_judge.verdict.thresholds import Thresholds

# A share of the run.
LONGEST_OUTAGE = 0.6


def find_leak(
    series: Series,
    thresholds: Thresholds,
    restarts: Sequence[float] | None = None,
    idle_since: float | None = None,
) -> SeriesFinding:
    """`restarts` is None if nothing but the series itself can tell them."""
    sign = -1 if series.role is Role.FREE_MEMORY else 1
    samples = Points(series.times, sign * series.values)[np.diff(series.times, prepend=-np.inf) > 0]
    if len(samples) < MIN_SAMPLES:
        reason = f"too few samples: {len(samples)} of the {MIN_SAMPLES} needed"
        return SeriesFinding(series, Verdict.INCONCLUSIVE, reason)
    if (outage := float(np.diff(samples.times).max())) > LONGEST_OUTAGE * samples.span:
        reason = f"has no samples for {wording.length(outage, series)}, which is most of the run"
        return SeriesFinding(series, Verdict.INCONCLUSIVE, reason)
    min_growth = thresholds.min_growth(series)
    samples = without_cycle(without_dropouts(samples, min_growth))
    if restarts is None:
        restarts = guess_restarts(samples, min_growth)

    # A process that stops working stops leaking, which must not pass for levelling off.
    growth = None
    if idle_since is not None:
        growth = read_lives(samples[samples.times < idle_since], restarts, min_growth)
    if not growth or not growth.leaks:
        growth = read_lives(samples, restarts, min_growth)
    if not growth:
        reason = f"never has {MIN_SAMPLES} samples between restarts"
        return SeriesFinding(series, Verdict.INCONCLUSIVE, reason)
    if growth.leaks:
        return _leak(series, growth, thresholds.limit)
    return _no_leak(series, growth, min_growth, samples.span)


def _leak(series: Series, growth: Growth, limit: float | None) -> SeriesFinding:
    manner = " in steps" if growth.course is Course.STAIRS else ""
    since = wording.moment(growth.since, series)
    falls = series.role is Role.FREE_MEMORY
    amount = wording.amount(growth.amount, series)
    reason = f"{'falls' if falls else 'grows'}{manner} by {amount} from {since} on"
    left = None if limit is None else max(0.0, (limit - float(series.values[-1])) / growth.rate)
    if falls:
        left = float(series.values[-1]) / growth.rate
    return SeriesFinding(series, Verdict.LEAK, reason, growth.since, growth.rate, left)


def _no_leak(series: Series, growth: Growth, min_growth: float, span: float) -> SeriesFinding:
    amount, since = wording.amount(growth.amount, series), wording.moment(growth.since, series)
    if growth.course is Course.RECENT_RISE:
        reason = f"rises by {amount} after {since}, too late to tell a leak from a step or a burst"
        return SeriesFinding(series, Verdict.INCONCLUSIVE, reason)
    if growth.course is Course.RECENT_HALT:
        reason = f"rises by {amount} until {since}, too late to tell whether it has levelled off"
        return SeriesFinding(series, Verdict.INCONCLUSIVE, reason)
    resolution = max(growth.resolution, min_growth)
    if growth.course is Course.LEVELLED:
        reason = f"rises by {amount}, then levels off after {since}"
    else:
        reason = f"has no lasting growth of {wording.amount(resolution, series)} or more"
    return SeriesFinding(
        series, Verdict.CLEAN, reason, detectable_rate_per_second=resolution / span
    )
