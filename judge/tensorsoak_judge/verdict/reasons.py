"""Why a series is clean or inconclusive, in words."""

import numpy as np

from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.verdict import wording
from tensorsoak_judge.verdict.envelope import lasting_minimum
from tensorsoak_judge.verdict.findings import Verdict
from tensorsoak_judge.verdict.growth import MIN_SAMPLES, MIN_SAMPLES_OF_LEAK, read_segment
from tensorsoak_judge.verdict.onset import measure
from tensorsoak_judge.verdict.segments import Reading
from tensorsoak_judge.verdict.trend import LAST_FIFTH, LAST_MOMENT, index_at, time_at

# A warm-up is over when it is within this share of its whole rise.
_LEVELLED = 0.025


def too_few(series: Series) -> str:
    count = len(series.times)
    return (
        f"has too few samples, {count} of the {MIN_SAMPLES} needed: take {MIN_SAMPLES - count} more"
    )


def unsettled(series: Series, reading: Reading, threshold: float) -> str:
    if reading.warning:
        return reading.warning
    if not (segment := reading.deciding):
        return f"never has {MIN_SAMPLES_OF_LEAK} samples between restarts: sample more often"
    if len(series.times) < MIN_SAMPLES:
        return too_few(series)
    if len(segment.times) < MIN_SAMPLES:
        return f"has under {MIN_SAMPLES} samples between restarts: sample more often"
    # Doubling the run would put all that has happened so far in its first half.
    span = np.ptp(segment.times)
    advice = f"watch it for {wording.length(span, series)} more"
    finer = read_segment(segment.times, segment.values, threshold / 4)
    if finer.verdict is Verdict.LEAK and (rate := measure(finer).rate) * span < 2 * threshold:
        steady, least = wording.rate(rate, series), wording.quantity(threshold, series)
        return f"grows steadily at {steady}, but not yet by {least} after its warm-up: {advice}"
    if series.is_collected and series.unit is not Unit.COUNT:
        advice += ", or export the heap after collection"
    return f"has grown lately, and it is too soon to tell whether that goes on: {advice}"


def level(series: Series, reading: Reading, threshold: float, detectable_rate: float) -> str:
    assert reading.deciding
    times, kept = reading.deciding.times, lasting_minimum(reading.deciding.values)
    top, end = kept[index_at(times, LAST_MOMENT)], time_at(times, LAST_FIFTH)
    level_from = times[kept.searchsorted(top - max(threshold / 2, _LEVELLED * (top - kept[0])))]
    rise = kept[times.searchsorted(end)] - kept[0]
    # One segment's shape says nothing of what followed its restart.
    is_last = series.has_exited or times[-1] >= time_at(series.times, LAST_MOMENT)
    if is_last and rise > threshold and level_from <= end:
        verb = "falls" if series.role is Role.FREE_MEMORY else "rises"
        since = wording.moment(level_from, series)
        return f"{verb} by {wording.amount(rise, series)}, then levels off after {since}"
    return f"has no steady growth of {wording.rate(detectable_rate, series)} or more"
