"""The finding on one series."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.verdict import wording
from tensorsoak_judge.verdict.envelope import RECENT, STEP, lasting_minimum
from tensorsoak_judge.verdict.findings import SeriesFinding, Verdict
from tensorsoak_judge.verdict.growth import MIN_SAMPLES, MIN_SAMPLES_OF_LEAK, Reading
from tensorsoak_judge.verdict.onset import measure
from tensorsoak_judge.verdict.segments import Lives, read_series
from tensorsoak_judge.verdict.thresholds import Thresholds

# With no samples for this share of the run, there are two clusters and no curve.
LONGEST_OUTAGE = 0.6

_HEAP = re.compile(r"heap|jvm|dotnet|memstats|\bgc\b|_gc_|gen ?\d|loh|old.?gen|external", re.I)
_DOUBLINGS = 30
_MOST_IN_A_TRIAL = 100_000


def find_leak(
    series: Series,
    thresholds: Thresholds,
    restarts: Sequence[float] | None = None,
    idle_since: float | None = None,
) -> SeriesFinding:
    """`restarts` is None if nothing but the series itself can tell them."""
    times, values = (
        series.times,
        -series.values if series.role is Role.FREE_MEMORY else series.values,
    )
    if len(times) < MIN_SAMPLES_OF_LEAK:
        return _unknown(series, _too_few(series))
    bar = thresholds.min_growth(series)
    is_collected = series.unit is Unit.COUNT or bool(_HEAP.search(series.name))

    def read(rows: slice = slice(None), added_rate: float = 0) -> Lives:
        at = times[rows]
        return read_series(
            at, values[rows] + added_rate * (at - times[0]), restarts, bar, is_collected
        )

    # A process that stops working or meets its limit stops growing, and has not levelled off.
    pinned = _pinned_since(series, thresholds.limit)
    stops = [stop for stop in (idle_since, pinned) if stop is not None]
    lives = read(slice(times.searchsorted(min(stops)))) if stops else None
    if not lives or lives.verdict is not Verdict.LEAK:
        lives = read()

    outage = float(np.diff(times).max())
    if outage > LONGEST_OUTAGE * np.ptp(times) and len(times) >= MIN_SAMPLES:
        return _unknown(
            series,
            f"has no samples for {wording.length(outage, series)}, most of the run: cut it there",
        )
    if not lives.deciding:
        return _unknown(
            series,
            f"never has {MIN_SAMPLES_OF_LEAK} samples in one life: sample more often",
        )
    if lives.verdict is Verdict.LEAK:
        return _leak(series, lives.leaking, thresholds.limit)
    if lives.verdict is Verdict.INCONCLUSIVE:
        return _unknown(series, _unsettled(series, lives.deciding, is_collected))
    if pinned is not None:
        return _unknown(
            series,
            "is held at the limit, which would hide a leak: raise the limit",
        )
    if series.resolution > RECENT / 2 * np.abs(values).max() > 0 and series.unit is Unit.BYTES:
        return _unknown(
            series,
            f"is rounded to {wording.quantity(series.resolution, series)}: export more digits",
        )
    trial = slice(None, None, len(times) // _MOST_IN_A_TRIAL + 1)
    rate = _detectable_rate(lambda rate: read(trial, rate), bar / np.ptp(times))
    if rate is None:
        return _unknown(
            series, "restarts too often to show any leak: let it run longer between restarts"
        )
    return SeriesFinding(
        series,
        Verdict.CLEAN,
        _level(series, lives.deciding, bar, rate),
        detectable_rate_per_second=rate,
    )


def _unknown(series: Series, reason: str) -> SeriesFinding:
    return SeriesFinding(series, Verdict.INCONCLUSIVE, reason)


def _pinned_since(series: Series, limit: float | None) -> float | None:
    """When it first came to its limit, if it ends there."""
    if limit is None or series.role is Role.FREE_MEMORY:
        return None
    at_limit = np.abs(series.values - limit) <= STEP * limit
    ends_there = at_limit[-max(3, round(STEP * len(at_limit))) :].mean() > 0.5
    return float(series.times[at_limit.argmax()]) if ends_there else None


def _detectable_rate(read_with: Callable[[float], Lives], least: float) -> float | None:
    """Found by trial: steady leaks are added to these very samples until one is called a leak."""
    rates = (float(least * 1.25 * 2 ** (step / 2)) for step in range(2 * _DOUBLINGS))
    found = None
    for rate in rates:
        is_found = read_with(rate).verdict is Verdict.LEAK
        if is_found and found:  # Twice in a row, so that it was no luck.
            return found
        found = rate if is_found else None
    return None


def _leak(series: Series, lives: Sequence[Reading], limit: float | None) -> SeriesFinding:
    """The first leaking life is described, and the last gives the time to the limit."""

    def is_over(life: Reading) -> bool:
        return bool(series.times[-1] - life.times[-1] > STEP * np.ptp(series.times))

    leak, falls = measure(lives[0]), series.role is Role.FREE_MEMORY
    amount, since = wording.amount(leak.amount, series), wording.moment(leak.onset, series)
    ends = len(lives) > 1 or is_over(lives[0])
    until = f"to {wording.moment(lives[0].times[-1], series)}" if ends else "on"
    reason = f"{'falls' if falls else 'grows'} by {amount} from {since} {until}"
    if len(lives) > 1:
        reason += f", and again after {len(lives) - 1} restart" + "s" * (len(lives) > 2)
    limit, left = 0.0 if falls else limit, None
    if _pinned_since(series, limit) is not None:
        left = 0.0
    elif limit is not None and not is_over(lives[-1]):
        latest = measure(lives[-1])
        left = max(0.0, (limit - latest.peak) / latest.rate)
    return SeriesFinding(series, Verdict.LEAK, reason, leak.onset, leak.rate, left)


def _too_few(series: Series) -> str:
    count = len(series.times)
    return (
        f"has too few samples, {count} of the {MIN_SAMPLES} needed: take {MIN_SAMPLES - count} more"
    )


def _unsettled(series: Series, reading: Reading, is_collected: bool) -> str:
    if len(series.times) < MIN_SAMPLES:
        return _too_few(series)
    if len(reading.times) < MIN_SAMPLES:
        return f"has under {MIN_SAMPLES} samples in one life: sample more often"
    # As long again puts all that has happened in the first half of the run.
    longer = wording.length(np.ptp(reading.times), series)
    advice = f"watch it for {longer} more"
    if is_collected and series.unit is not Unit.COUNT:
        advice += ", or export the heap after collection"
    return f"has not settled, nor does it grow steadily enough to be a leak: {advice}"


def _level(series: Series, reading: Reading, bar: float, rate: float) -> str:
    times, values = reading.times, reading.values
    floor, end = lasting_minimum(values), times[-1] - RECENT * np.ptp(times)
    top = floor[times.searchsorted(times[-1] - STEP * np.ptp(times))]
    level_from = times[floor.searchsorted(top - max(bar, STEP * (top - floor[0])) / 2)]
    rise, steady = floor[times.searchsorted(end)] - floor[0], wording.rate(rate, series)
    if rise > bar and level_from <= end:
        verb = "falls" if series.role is Role.FREE_MEMORY else "rises"
        since = wording.moment(level_from, series)
        return f"{verb} by {wording.amount(rise, series)}, then levels off after {since}"
    return f"has no steady growth of {steady} or more"
