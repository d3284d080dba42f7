"""Targets that were seen too briefly to judge, such as a pod that has just started."""

from collections.abc import Sequence

import numpy as np

from tensorsoak_judge.model.recording import Series
from tensorsoak_judge.verdict.findings import SeriesFinding, Verdict
from tensorsoak_judge.verdict.thresholds import Thresholds

BRIEF_SHARE = 0.25
"""A target that was seen for less of the run is brief."""
YOUNG_SECONDS = 15 * 60
PEER_MARGIN = 0.1
SLOWING = 0.6
"""A warm-up's later rise is at most this share of its earlier one."""
MOST_NAMED = 12


def too_brief(findings: Sequence[SeriesFinding], thresholds: Thresholds) -> list[Series]:
    """The series that need not hold up the verdict on the rest.

    Their target is brief, an older one that is clean ran beside it, and they give no cause for
    worry: they have not risen, or only to a level that their older peers have too.
    """
    sampled = [found for found in findings if len(found.series.times)]
    spans = _spans_of_targets([found.series for found in sampled])
    least = BRIEF_SHARE * span_of([found.series for found in sampled])
    older = [
        found.series
        for found in sampled
        if found.verdict is Verdict.CLEAN and spans[found.series.target] >= least
    ]

    def is_harmless(found: SeriesFinding) -> bool:
        series = found.series
        if found.verdict is Verdict.INCONCLUSIVE:
            return _is_level(series, thresholds) or _is_like_its_peers(series, older)
        # Its first minutes alone may make a warm-up look like a leak.
        is_early = found.verdict is Verdict.LEAK and spans[series.target] < YOUNG_SECONDS
        return is_early and _slows_down(series) and _is_like_its_peers(series, older)

    return [
        found.series
        for found in sampled
        if spans[found.series.target] < least
        and any(_ran_beside(one, found.series) for one in older)
        and is_harmless(found)
    ]


def note_on_brief(series: Sequence[Series]) -> list[str]:
    targets = list(dict.fromkeys(one.target or one.name for one in series))
    more = f" and {len(targets) - MOST_NAMED} more" if len(targets) > MOST_NAMED else ""
    named = "; ".join(targets[:MOST_NAMED]) + more
    return [f"left out, as seen too briefly to judge: {named}"] if targets else []


def are_all_young(series: Sequence[Series], span: float) -> bool:
    """Whether every target was seen only for minutes, out of a much longer span."""
    spans = _spans_of_targets([one for one in series if len(one.times)])
    return bool(spans) and max(spans.values()) < min(YOUNG_SECONDS, BRIEF_SHARE * span)


def span_of(series: Sequence[Series]) -> float:
    ends = [time for one in series if len(one.times) for time in (one.times[0], one.times[-1])]
    return float(np.ptp(ends)) if ends else 0.0


def _spans_of_targets(series: Sequence[Series]) -> dict[str, float]:
    targets = {one.target for one in series}
    return {target: span_of([one for one in series if one.target == target]) for target in targets}


def _ran_beside(older: Series, brief: Series) -> bool:
    """To its last sample. Just after a rollout, the old pods say nothing for the new."""
    step = float(np.median(np.diff(older.times)))
    return bool(older.times[-1] >= brief.times[-1] - 2 * step)


def _is_level(brief: Series, thresholds: Thresholds) -> bool:
    used = brief.used
    return len(used) > 1 and bool(used[-1] - used.min() < thresholds.min_growth(brief))


def _slows_down(brief: Series) -> bool:
    first, middle, last = (float(part.mean()) for part in np.array_split(brief.used, 3))
    return last - middle < SLOWING * (middle - first)


def _is_like_its_peers(brief: Series, older: Sequence[Series]) -> bool:
    """Its peers are the series of its metric that share the most labels with it."""
    used = brief.used
    kin = [one for one in older if one.metric == brief.metric]
    if not kin:
        return len(used) == 1
    shared = [len(brief.labels.items() & one.labels.items()) for one in kin]
    peaks = [one.used.max() for one, n in zip(kin, shared, strict=True) if n == max(shared)]
    usual = float(np.median(peaks))
    return bool(used.max() <= usual + PEER_MARGIN * abs(usual))
