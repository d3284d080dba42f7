"""`--counter`: when a counter will overflow, and whether it already has."""

import math

import numpy as np

from tensorsoak_judge.model.recording import Series
from tensorsoak_judge.support.units import format_number
from tensorsoak_judge.verdict import wording
from tensorsoak_judge.verdict.findings import Forecast, Kind, Symptom
from tensorsoak_judge.verdict.forecast import time_left, usual_rate

# A fall is a wrap if the counter would have met its limit within this many times the gap.
REACH = 2


def overflow(series: Series) -> Symptom | None:
    """Any other fall is a restart."""
    assert series.counter
    times, values, limit = series.times, series.values, series.counter.limit
    is_over = (values >= limit - series.resolution / 2) | (values < 0)
    if len(times) > 1 and not series.counter.freezes:
        in_reach = values[:-1] + REACH * usual_rate(series) * np.diff(times) >= limit
        is_over[1:] |= in_reach & (np.diff(values) < 0)
    if not is_over.any():
        return None
    when = float(times[is_over.argmax()])
    what = "overflowed"
    if series.counter.freezes:
        state = "has frozen" if values[-1] == values[-2:].min() else "loses counts"
        what = f"{state}, as a float32 cannot count by ones past"
    evidence = f"{series.name} {what} {limit:,.0f}, by {wording.moment(when, series)}"
    return Symptom(Kind.OVERFLOW, evidence, when, target=series.target)


def forecast_overflow(series: Series) -> Forecast | None:
    """None with too few samples to tell its rate."""
    assert series.counter
    if len(series.times) < 2:
        return None
    counter, last, rate = series.counter, float(series.values[-1]), usual_rate(series)
    left = max(0.0, counter.limit - last)
    seconds = left / rate if rate else math.inf if left else 0.0
    event = f"{'freezes' if counter.freezes else 'overflows'} at {counter.limit:,.0f}"
    if not left:
        text = f"{series.name} has reached {counter.limit:,.0f}"
    elif rate:
        text = (
            f"{series.name} {event} {time_left(seconds, series)}, at {wording.rate(rate, series)}"
        )
    else:
        text = f"{series.name} stands still at {format_number(last)}, and {event}"
    return Forecast(series.target, seconds, text, series.name)
