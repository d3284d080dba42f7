"""`--max-rate`: growth below a budget is clean, but only if the samples can show as much."""

from dataclasses import replace

import numpy as np

from tensorsoak_judge.verdict import wording
from tensorsoak_judge.verdict.envelope import WARM_UP, deepest_fall
from tensorsoak_judge.verdict.findings import SeriesFinding, Verdict
from tensorsoak_judge.verdict.growth import Segment
from tensorsoak_judge.verdict.onset import measure
from tensorsoak_judge.verdict.segments import Reading

# The detectable rate is found in steps, so a run of just the computed length might fall short.
MARGIN = 1.5


def against_budget(
    found: SeriesFinding, reading: Reading, budget: float, threshold: float, would_show: bool
) -> SeriesFinding:
    """`would_show` if adding a leak at the budget's rate gives a leak."""
    series, allowed = found.series, f"the budget of {wording.hourly(budget, found.series)}"
    if found.verdict is Verdict.CLEAN:
        assert found.detectable_rate_per_second
        if (shortfall := found.detectable_rate_per_second / budget) <= 1:
            return found
        longer = wording.length(MARGIN * shortfall * np.ptp(series.times), series)
        least = wording.hourly(found.detectable_rate_per_second, series)
        reason = f"could show no less than {least}, which is above {allowed}: run it for {longer}"
        return SeriesFinding(series, Verdict.INCONCLUSIVE, reason)
    if found.verdict is Verdict.LEAK:
        segments, rate = reading.leaking, max(measure(one).rate for one in reading.leaking)
        if rate > budget:
            return replace(found, reason=f"{found.reason}, which is faster than {allowed}")
        reason = f"{found.reason}, at {wording.hourly(rate, series)}"
    elif would_show and reading.is_whole:
        assert reading.deciding
        segments, reason = [reading.deciding], "has not settled"
    else:
        return found
    if not all(_keeps_within(one, budget, threshold) for one in segments):
        late = f"{reason}, and lately grew faster than {allowed}: run it for twice as long"
        return SeriesFinding(series, Verdict.INCONCLUSIVE, late)
    reason = f"{reason}, but stays within {allowed}"
    return SeriesFinding(
        series, Verdict.CLEAN, reason, detectable_rate_per_second=budget, is_noted=True
    )


def _keeps_within(segment: Segment, budget: float, threshold: float) -> bool:
    """From every moment after the warm-up to the end, so that a leak that speeds up is seen."""
    line, swing = segment.envelope.line, deepest_fall(segment.values)
    last = max(line[-1], segment.values[-1] - swing)
    remaining = np.linspace(np.ptp(segment.times), 0, len(line), endpoint=False)
    excess = last - line - budget * remaining
    return bool(excess[round(WARM_UP * len(line)) :].max() <= threshold)
