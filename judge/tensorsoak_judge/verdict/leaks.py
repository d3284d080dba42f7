"""The finding on one series."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tensorsoak_judge.model.recording import (
    BRIEF_SECONDS,
    Floats,
    Role,
    Series,
    Unit,
    end_of_start_up,
)
from tensorsoak_judge.verdict import reasons, wording
from tensorsoak_judge.verdict.budget import against_budget
from tensorsoak_judge.verdict.ending import release_index, without_last_step
from tensorsoak_judge.verdict.envelope import lasting_minimum
from tensorsoak_judge.verdict.findings import SeriesFinding, Verdict
from tensorsoak_judge.verdict.growth import MIN_SAMPLES, MIN_SAMPLES_OF_LEAK, Segment
from tensorsoak_judge.verdict.onset import Growth, measure
from tensorsoak_judge.verdict.segments import Reading, SeriesReader
from tensorsoak_judge.verdict.thresholds import DEFAULTS, Thresholds
from tensorsoak_judge.verdict.trend import LAST_MOMENT, time_at

# With no samples for this share of the run, there are two clusters and no curve.
LONGEST_OUTAGE = 0.6
# A series within this share of its limit may be held there.
NEAR_THE_LIMIT = 0.05
# Memory that is rounded to more than this share of itself shows nothing.
COARSEST_ROUNDING = 0.1
# A runtime has sized its heap within this long.
HEAP_SIZING_SECONDS = 300

_DOUBLINGS = 30
_MOST_IN_A_TRIAL = 100_000


def find_leak(
    series: Series,
    thresholds: Thresholds = DEFAULTS,
    process: Sequence[Series] = (),
    idle_since: float | None = None,
) -> SeriesFinding:
    """`process` holds the series of the same target, which may tell its restarts."""
    times, values = series.times, series.used
    if len(times) < MIN_SAMPLES_OF_LEAK:
        return _unknown(series, reasons.too_few(series))
    outage = float(np.diff(times).max())
    if outage > LONGEST_OUTAGE * np.ptp(times) and len(times) >= MIN_SAMPLES:
        length = wording.length(outage, series)
        return _unknown(series, f"has no samples for {length}, most of the run: cut it there")
    threshold = thresholds.min_growth(series)
    reader = SeriesReader(series, threshold, process)

    # A process that stops working or meets its limit stops growing, and has not levelled off.
    pinned = _pinned_since(series, thresholds.limit, threshold)
    stops = [stop for stop in (idle_since, pinned) if stop is not None]
    reading = reader.read(end=int(times.searchsorted(min(stops)))) if stops else None
    if not reading or reading.verdict is not Verdict.LEAK:
        reading = reader.read()
    if series.has_exited:
        reading, values = _before_exit(series, reader, threshold, reading)

    def shows(rate: float) -> bool:
        # The restarts are settled again, since a leak can hide the falls that show them.
        at = times[: len(values)]
        trial = replace(series, times=at, values=values + rate * (at - at[0]), role=Role.MEMORY)
        step = len(times) // _MOST_IN_A_TRIAL + 1
        return SeriesReader(trial, threshold, process).read(step=step).verdict is Verdict.LEAK

    if reading.verdict is Verdict.LEAK:
        found = _leak(series, reading.leaking, thresholds.limit, pinned is not None)
    elif reading.verdict is Verdict.INCONCLUSIVE:
        found = _unknown(series, reasons.unsettled(series, reading, threshold))
    elif pinned is not None:
        return _unknown(series, "is held at the limit, which would hide a leak: raise the limit")
    elif (
        series.unit is Unit.BYTES and series.resolution > COARSEST_ROUNDING * abs(values).max() > 0
    ):
        rounding = wording.quantity(series.resolution, series)
        return _unknown(series, f"is rounded to {rounding}: export more digits")
    elif rate := _detectable_rate(shows, threshold / np.ptp(times)):
        reason = reasons.level(series, reading, threshold, rate)
        found = SeriesFinding(series, Verdict.CLEAN, reason, detectable_rate_per_second=rate)
    else:
        return _unknown(series, "restarts too often to show any leak: let it run for longer")
    if (budget := thresholds.max_rate) and series.unit is Unit.BYTES and not series.by_row:
        would_show = budget * float(np.ptp(times)) > threshold and shows(budget)
        found = against_budget(found, reading, budget, threshold, would_show and pinned is None)
    return _unless_heap_sizing(found, reading)


def _unknown(series: Series, reason: str) -> SeriesFinding:
    return SeriesFinding(series, Verdict.INCONCLUSIVE, reason)


def _before_exit(
    series: Series, reader: SeriesReader, threshold: float, whole: Reading
) -> tuple[Reading, Floats]:
    """Freeing a leak must not hide it, and saving a result is none. Also returns what was read."""
    times, values, reading = series.times, series.used, whole
    end = release_index(times, values, threshold)
    lingers = end is not None and times[-1] - times[end] > BRIEF_SECONDS
    # What a collector frees while the process goes on was garbage.
    if end is not None and not (lingers and series.is_collected):
        before = reader.read(end=end)
        if before.verdict is Verdict.LEAK or values[-1] - values[end:].min() < threshold:
            times, values, reading = times[:end], values[:end], before
    stepless = without_last_step(times, values, threshold)
    if (
        stepless is not None
        and (calm := reader.read(stepless, len(times))).verdict is Verdict.CLEAN
    ):
        return calm, stepless
    if lingers and reading.leaking and reading.leaking[0].times[0] > times[0]:
        warning = "rose for seconds near its end, and then gave that back: run it for longer"
        return replace(reading, verdict=Verdict.INCONCLUSIVE, warning=warning), values
    return reading, values


def _unless_heap_sizing(found: SeriesFinding, reading: Reading) -> SeriesFinding:
    series = found.series
    if not series.heap_sizing or np.ptp(series.times) > HEAP_SIZING_SECONDS:
        return found
    if found.verdict is Verdict.CLEAN or not reading.deciding:
        return found
    if (
        found.verdict is Verdict.LEAK
        and _growth(series, reading.deciding).amount > series.heap_sizing
    ):
        return replace(found, reason=f"{found.reason}, some of which may be V8 sizing its heap")
    what = found.reason if found.verdict is Verdict.LEAK else "has not settled"
    other = "" if series.traced else ", or add --where"
    longer = wording.length(2 * HEAP_SIZING_SECONDS, series)
    return _unknown(
        series, f"{what}, but V8 may still be sizing its heap: run it for {longer}{other}"
    )


def _pinned_since(series: Series, limit: float | None, threshold: float) -> float | None:
    """When it came to its limit, if it ends there and has stopped rising."""
    if limit is None or series.role is Role.FREE_MEMORY:
        return None
    at_limit = np.abs(series.values - limit) <= NEAR_THE_LIMIT * limit
    if at_limit[min(-3, round(LAST_MOMENT * len(at_limit)) - len(at_limit)) :].mean() <= 0.5:
        return None
    since = int(at_limit.argmax())
    thirds = [np.median(part) for part in np.array_split(series.values[since:], 3) if len(part)]
    rises = np.diff(thirds)
    still_rises = len(rises) == 2 and rises[1] > max(rises[0] / 2, threshold / 5)
    return None if still_rises else float(series.times[since])


def _detectable_rate(shows: Callable[[float], bool], least: float) -> float | None:
    """Found by trial: steady leaks are added to these very samples until one is called a leak."""
    found = None
    for rate in (float(least * 1.25 * 2 ** (step / 2)) for step in range(2 * _DOUBLINGS)):
        is_shown = shows(rate)
        if is_shown and found:  # Twice in a row, so that it was no luck.
            return found
        found = rate if is_shown else None
    return None


def _growth(series: Series, segment: Segment) -> Growth:
    """A process that is seen from its start begins with a start-up, which is no part of a leak."""
    growth, times = measure(segment), segment.times
    started = int(times.searchsorted(end_of_start_up(times)))
    if series.restarts != () or growth.onset >= times[started]:
        return growth
    kept = lasting_minimum(segment.values)
    start_up = kept[started] - np.interp(growth.onset, times, kept)
    excess = max(0.0, start_up - growth.rate * (times[started] - growth.onset))
    return replace(growth, amount=float(growth.amount - excess))


def _leak(
    series: Series, segments: Sequence[Segment], limit: float | None, is_pinned: bool
) -> SeriesFinding:
    """The first leaking segment is described, and the last gives the time to the limit."""

    def is_over(segment: Segment) -> bool:
        return bool(segment.times[-1] < time_at(series.times, LAST_MOMENT))

    leak, falls = _growth(series, segments[0]), series.role is Role.FREE_MEMORY
    amount, since = wording.amount(leak.amount, series), wording.moment(leak.onset, series)
    ends = len(segments) > 1 or is_over(segments[0])
    until = f"to {wording.moment(segments[0].times[-1], series)}" if ends else "on"
    reason = f"{'falls' if falls else 'grows'} by {amount} from {since} {until}"
    if len(segments) > 1:
        reason += f", and again after {len(segments) - 1} restart" + "s" * (len(segments) > 2)
    if series.breakdown:
        total = sum(series.breakdown.values())
        groups = (f"{name} ({count / total:.0%})" for name, count in series.breakdown.items())
        reason += f", most of all in {', '.join(groups)}"
    limit, left = 0.0 if falls else limit, None
    if is_pinned:
        left = 0.0
    elif limit is not None and not is_over(segments[-1]):
        latest = measure(segments[-1])
        left = max(0.0, (limit - latest.peak) / latest.rate)
    return SeriesFinding(series, Verdict.LEAK, reason, leak.onset, leak.rate, left)
