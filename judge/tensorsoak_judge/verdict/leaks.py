"""The finding on one series."""

from collections.abc import Callable, Sequence

import numpy as np

from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.verdict import wording
from tensorsoak_judge.verdict.envelope import lasting_minimum
from tensorsoak_judge.verdict.findings import SeriesFinding, Verdict
from tensorsoak_judge.verdict.growth import MIN_SAMPLES, MIN_SAMPLES_OF_LEAK, Segment
from tensorsoak_judge.verdict.onset import measure
from tensorsoak_judge.verdict.restarts import settle_restarts
from tensorsoak_judge.verdict.segments import Reading, read_series
from tensorsoak_judge.verdict.thresholds import Thresholds
from tensorsoak_judge.verdict.trend import LAST_FIFTH, LAST_MOMENT, index_at, time_at

# With no samples for this share of the run, there are two clusters and no curve.
LONGEST_OUTAGE = 0.6
# A series within this share of its limit may be held there.
NEAR_THE_LIMIT = 0.05
# Memory that is rounded to more than this share of itself shows nothing.
COARSEST_ROUNDING = 0.1
# A warm-up is over when it is within this share of its whole rise.
LEVELLED = 0.025

_DOUBLINGS = 30
_MOST_IN_A_TRIAL = 100_000


def find_leak(
    series: Series,
    thresholds: Thresholds,
    process: Sequence[Series] = (),
    idle_since: float | None = None,
) -> SeriesFinding:
    """`process` holds the series of the same target, which may tell its restarts."""
    times, values = series.times, series.used
    if len(times) < MIN_SAMPLES_OF_LEAK:
        return _unknown(series, _too_few(series))
    threshold = thresholds.min_growth(series)
    restarts = settle_restarts(series, threshold, process)

    def read(rows: slice = slice(None), added_rate: float = 0) -> Reading:
        at = times[rows]
        return read_series(at, values[rows] + added_rate * (at - times[0]), restarts, threshold)

    # A process that stops working or meets its limit stops growing, and has not levelled off.
    pinned = _pinned_since(series, thresholds.limit)
    stops = [stop for stop in (idle_since, pinned) if stop is not None]
    reading = read(slice(times.searchsorted(min(stops)))) if stops else None
    if not reading or reading.verdict is not Verdict.LEAK:
        reading = read()

    outage = float(np.diff(times).max())
    if outage > LONGEST_OUTAGE * np.ptp(times) and len(times) >= MIN_SAMPLES:
        length = wording.length(outage, series)
        return _unknown(series, f"has no samples for {length}, most of the run: cut it there")
    if not reading.deciding:
        few = MIN_SAMPLES_OF_LEAK
        return _unknown(series, f"never has {few} samples between restarts: sample more often")
    if reading.verdict is Verdict.LEAK:
        return _leak(series, reading.leaking, thresholds.limit)
    if reading.verdict is Verdict.INCONCLUSIVE:
        return _unknown(series, _unsettled(series, reading.deciding))
    if pinned is not None:
        return _unknown(series, "is held at the limit, which would hide a leak: raise the limit")
    if series.unit is Unit.BYTES and series.resolution > COARSEST_ROUNDING * abs(values).max() > 0:
        rounding = wording.quantity(series.resolution, series)
        return _unknown(series, f"is rounded to {rounding}: export more digits")
    trial = slice(None, None, len(times) // _MOST_IN_A_TRIAL + 1)
    rate = _detectable_rate(lambda rate: read(trial, rate), threshold / np.ptp(times))
    if rate is None:
        return _unknown(
            series, "restarts too often to show any leak: let it run longer between restarts"
        )
    reason = _level(series, reading.deciding, threshold, rate)
    return SeriesFinding(series, Verdict.CLEAN, reason, detectable_rate_per_second=rate)


def _unknown(series: Series, reason: str) -> SeriesFinding:
    return SeriesFinding(series, Verdict.INCONCLUSIVE, reason)


def _pinned_since(series: Series, limit: float | None) -> float | None:
    """When it first came to its limit, if it ends there."""
    if limit is None or series.role is Role.FREE_MEMORY:
        return None
    at_limit = np.abs(series.values - limit) <= NEAR_THE_LIMIT * limit
    ends_there = (
        at_limit[min(-3, round(LAST_MOMENT * len(at_limit)) - len(at_limit)) :].mean() > 0.5
    )
    return float(series.times[at_limit.argmax()]) if ends_there else None


def _detectable_rate(read_with: Callable[[float], Reading], least: float) -> float | None:
    """Found by trial: steady leaks are added to these very samples until one is called a leak."""
    rates = (float(least * 1.25 * 2 ** (step / 2)) for step in range(2 * _DOUBLINGS))
    found = None
    for rate in rates:
        is_found = read_with(rate).verdict is Verdict.LEAK
        if is_found and found:  # Twice in a row, so that it was no luck.
            return found
        found = rate if is_found else None
    return None


def _leak(series: Series, segments: Sequence[Segment], limit: float | None) -> SeriesFinding:
    """The first leaking segment is described, and the last gives the time to the limit."""

    def is_over(segment: Segment) -> bool:
        return bool(segment.times[-1] < time_at(series.times, LAST_MOMENT))

    leak, falls = measure(segments[0]), series.role is Role.FREE_MEMORY
    amount, since = wording.amount(leak.amount, series), wording.moment(leak.onset, series)
    ends = len(segments) > 1 or is_over(segments[0])
    until = f"to {wording.moment(segments[0].times[-1], series)}" if ends else "on"
    reason = f"{'falls' if falls else 'grows'} by {amount} from {since} {until}"
    if len(segments) > 1:
        reason += f", and again after {len(segments) - 1} restart" + "s" * (len(segments) > 2)
    limit, left = 0.0 if falls else limit, None
    if _pinned_since(series, limit) is not None:
        left = 0.0
    elif limit is not None and not is_over(segments[-1]):
        latest = measure(segments[-1])
        left = max(0.0, (limit - latest.peak) / latest.rate)
    return SeriesFinding(series, Verdict.LEAK, reason, leak.onset, leak.rate, left)


def _too_few(series: Series) -> str:
    count = len(series.times)
    return (
        f"has too few samples, {count} of the {MIN_SAMPLES} needed: take {MIN_SAMPLES - count} more"
    )


def _unsettled(series: Series, segment: Segment) -> str:
    if len(series.times) < MIN_SAMPLES:
        return _too_few(series)
    if len(segment.times) < MIN_SAMPLES:
        return f"has under {MIN_SAMPLES} samples between restarts: sample more often"
    # Doubling the run would put all that has happened so far in its first half.
    longer = wording.length(np.ptp(segment.times), series)
    advice = f"watch it for {longer} more"
    if series.is_collected and series.unit is not Unit.COUNT:
        advice += ", or export the heap after collection"
    return f"has not settled, nor does it grow steadily enough to be a leak: {advice}"


def _level(series: Series, segment: Segment, threshold: float, rate: float) -> str:
    times, values = segment.times, segment.values
    kept, end = lasting_minimum(values), time_at(times, LAST_FIFTH)
    top = kept[index_at(times, LAST_MOMENT)]
    level_from = times[kept.searchsorted(top - max(threshold / 2, LEVELLED * (top - kept[0])))]
    rise, steady = kept[times.searchsorted(end)] - kept[0], wording.rate(rate, series)
    if rise > threshold and level_from <= end:
        verb = "falls" if series.role is Role.FREE_MEMORY else "rises"
        since = wording.moment(level_from, series)
        return f"{verb} by {wording.amount(rise, series)}, then levels off after {since}"
    return f"has no steady growth of {steady} or more"
