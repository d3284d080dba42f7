"""Series that were seen too briefly to judge, such as a new pod's or a short job's.

One may be left out only if nothing in it grew, or it only warmed up to where its peers settled.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from tensorsoak_judge.model.recording import Role, Series
from tensorsoak_judge.support.printing import shortened
from tensorsoak_judge.verdict import wording
from tensorsoak_judge.verdict.findings import SeriesFinding, Verdict
from tensorsoak_judge.verdict.growth import MIN_SAMPLES
from tensorsoak_judge.verdict.rises import slows_down, sustained_rise
from tensorsoak_judge.verdict.thresholds import Thresholds

# A target, or a child process, that was seen for a smaller share of the run is brief.
BRIEF_TARGET, BRIEF_CHILD = 0.25, 0.55
YOUNG_SECONDS = 15 * 60
# A warm-up may end this share above its peers.
PEER_MARGIN = 0.1
# One child's growth adds to the others' if it is this share of the threshold.
LEAST_PART = 0.1
MOST_NAMED = 12


def without_brief(
    findings: Sequence[SeriesFinding], thresholds: Thresholds
) -> tuple[list[SeriesFinding], list[str]]:
    """The findings that count, and notes on those that are left out."""
    sampled = [found for found in findings if len(found.series.times)]
    spans, run = _spans_of_targets(sampled), span_of([found.series for found in sampled])

    def is_brief(series: Series) -> bool:
        return spans[series.target] < (BRIEF_CHILD if series.is_child else BRIEF_TARGET) * run

    clean = [found.series for found in sampled if found.verdict is Verdict.CLEAN]
    older = [series for series in clean if not is_brief(series)]

    def may_be_left_out(found: SeriesFinding) -> bool:
        series, is_few = found.series, len(found.series.times) < MIN_SAMPLES
        threshold = thresholds.min_growth(series)
        if series.role is Role.PSS:
            later = series.values[(len(series.values) - 1) // 2 :]
            return is_few and later[-1] - later.min() < threshold
        if series.is_child:
            if not (is_brief(series) or (is_few and found.verdict is Verdict.INCONCLUSIVE)):
                return False
            return _rise(series) < threshold or _warms_up_like_its_peers(series, clean)
        if not (is_brief(series) and any(_ran_beside(one, series) for one in older)):
            return False
        if found.verdict is Verdict.LEAK and spans[series.target] >= YOUNG_SECONDS:
            return False
        return _rise(series) < threshold or _warms_up_like_its_peers(series, older)

    left_out = {id(f): f for f in sampled if f.verdict is not Verdict.CLEAN and may_be_left_out(f)}
    small = [
        found
        for found in sampled
        if found.series.is_child and is_brief(found.series)
        if found.verdict is Verdict.CLEAN or id(found) in left_out
    ]
    shared = dict(_shared_growth(small, thresholds))
    left_out = {key: found for key, found in left_out.items() if key not in shared}
    kept = [shared.get(id(found), found) for found in findings if id(found) not in left_out]
    return kept, list(_notes([found.series for found in left_out.values()]))


def are_all_young(findings: Sequence[SeriesFinding], span: float) -> bool:
    """Whether every target was seen only for minutes, out of a much longer span."""
    spans = _spans_of_targets([found for found in findings if len(found.series.times)])
    return bool(spans) and max(spans.values()) < min(YOUNG_SECONDS, BRIEF_TARGET * span)


def steps_between_targets(
    findings: Sequence[SeriesFinding], thresholds: Thresholds
) -> Iterator[str]:
    """Warns of pods that replace one another, each level but higher than the one before."""
    peers = defaultdict(list)
    for found in findings:
        if len(found.series.times) and not found.series.is_child:
            peers[found.series.identity].append(found.series)
    for group in peers.values():
        group.sort(key=lambda series: series.times[0])
        if len(group) < 3 or group[-1].times[0] < group[0].times[-1]:
            continue
        medians = [np.median(series.used) for series in group]
        levels = np.array([np.median(part) for part in np.array_split(medians, 3)])
        least = max(thresholds.min_growth(group[0]), PEER_MARGIN * abs(levels[0])) / 2
        if np.diff(levels).min() > least:
            amount = wording.amount(levels[-1] - levels[0], group[0])
            yield (
                f"{group[0].metric} is higher in each new target, by {amount} in all: look for"
                " what outlives a restart"
            )


def span_of(series: Sequence[Series]) -> float:
    ends = [time for one in series if len(one.times) for time in (one.times[0], one.times[-1])]
    return float(np.ptp(ends)) if ends else 0.0


def _spans_of_targets(findings: Sequence[SeriesFinding]) -> dict[str, float]:
    targets = defaultdict(list)
    for found in findings:
        targets[found.series.target].append(found.series)
    return {target: span_of(series) for target, series in targets.items()}


def _rise(series: Series) -> float:
    """A child is seen from its start to its end, so it has a start-up, and may free its memory."""
    if not series.is_child:
        return float(series.used[-1] - series.used.min())
    peak = len(series.values) - int(series.values[::-1].argmax())
    return sustained_rise(series.times[:peak], series.values[:peak])


def _ran_beside(older: Series, brief: Series) -> bool:
    """Up to the brief one's last sample: just after a rollout, old pods say nothing of the new."""
    step = float(np.median(np.diff(older.times)))
    return bool(older.times[-1] >= brief.times[-1] - 2 * step)


def _warms_up_like_its_peers(brief: Series, clean: Sequence[Series]) -> bool:
    peaks = [one.used.max() for one in clean if one.identity == brief.identity]
    usual = float(np.median(peaks)) if peaks else -np.inf
    return bool(
        peaks and slows_down(brief.used) and brief.used.max() <= usual + PEER_MARGIN * abs(usual)
    )


def _shared_growth(
    children: Sequence[SeriesFinding], thresholds: Thresholds
) -> Iterator[tuple[int, SeriesFinding]]:
    """A leak may be split over so many children that none has enough of it."""
    parts = defaultdict(list)
    for found in children:
        series, half = found.series, len(found.series.times) // 2
        rise = min(_rise(series), 2 * sustained_rise(series.times[half:], series.values[half:], 1))
        if rise / thresholds.min_growth(series) > LEAST_PART and not found.is_noted:
            parts[series.metric].append((found, rise))
    for group in parts.values():
        total = sum(rise for _, rise in group)
        for found, _ in group:
            if len(group) > 1 and total > thresholds.min_growth(series := found.series):
                reason = (
                    f"still grows at its end, as do {len(group) - 1} more short-lived processes,"
                    f" by {wording.amount(total, series)} in all: let one run for longer"
                )
                yield id(found), SeriesFinding(series, Verdict.INCONCLUSIVE, reason)


def _notes(left_out: Sequence[Series]) -> Iterator[str]:
    for series in left_out:
        if series.role is Role.PSS:
            yield (
                f"{series.name} is costly to read, and its {len(series.times)} samples are too few"
                " to judge copy-on-write, though they show none: run it for longer"
            )
    if children := {one.target for one in left_out if one.is_child}:
        yield f"{len(children)} processes lived too briefly to judge, and did not keep growing"
    others = (one for one in left_out if not one.is_child and one.role is not Role.PSS)
    if targets := list(dict.fromkeys(one.target or one.name for one in others)):
        yield f"left out, as seen too briefly to judge: {shortened(targets, MOST_NAMED, '; ')}"
