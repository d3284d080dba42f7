"""`--where`: which sites leak, what grows with them, and what growth they leave unexplained."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.model.tracing import Pool
from tensorsoak_judge.verdict import wording
from tensorsoak_judge.verdict.brief import BRIEF_CHILD, span_of
from tensorsoak_judge.verdict.diagnosis import HOST_OVERHEAD
from tensorsoak_judge.verdict.findings import (
    Attribution,
    Cause,
    Kind,
    SeriesFinding,
    Symptom,
    Verdict,
)
from tensorsoak_judge.verdict.leaks import find_leak
from tensorsoak_judge.verdict.thresholds import Thresholds

# A site's growth is new memory only if its process gains this share of it.
LEAST_NET_GAIN = 0.25
MOST_COMPANIONS = 5
# The tracer collects garbage before it is this large, so what grows further is live.
SURELY_COLLECTED = 160 << 20


def without_garbage(findings: Sequence[SeriesFinding]) -> list[SeriesFinding]:
    """Garbage that has not yet piled up is no leak, and nor is the memory that grows with it."""
    waiting = {
        found.series.name: found
        for found in findings
        if (site := found.series.site) and site.leaves_garbage and not site.pile_times
        if found.verdict is not Verdict.CLEAN and np.ptp(found.series.values) < SURELY_COLLECTED
    }

    def revised(found: SeriesFinding) -> SeriesFinding:
        series = found.series
        own = [f.series for f in waiting.values() if series.target in ("", f.series.target)]
        if found.verdict is Verdict.CLEAN or not own:
            return found
        garbage = sum(np.ptp(one.values) for one in own)
        is_explained = series.role is Role.MEMORY and _gain(series) < HOST_OVERHEAD * garbage
        if not (is_explained or series.name in waiting):
            return found
        assert own[0].site
        reason = (
            f"holds reference cycles from {own[0].site.frame} that wait for Python's collector:"
            " run it for longer, to see whether they pile up"
        )
        return SeriesFinding(series, Verdict.INCONCLUSIVE, reason)

    return list(map(revised, findings))


def settle_sites(
    sites: Sequence[SeriesFinding], others: Sequence[SeriesFinding], thresholds: Thresholds
) -> list[SeriesFinding]:
    """The findings on sites that count, in the light of those on their processes."""
    run, settled = span_of([found.series for found in others]), []
    for found in sites:
        series = found.series
        own = [other for other in others if other.series.target == series.target]
        if found.verdict is not Verdict.CLEAN:
            values = series.values
            is_small = not len(values) or np.ptp(values) < thresholds.min_growth(series)
            # What a short job gathers ends with it, unless its process has a finding too.
            is_brief = series.is_child and span_of([series]) < BRIEF_CHILD * run
            if is_small or (is_brief and all(one.verdict is Verdict.CLEAN for one in own)):
                continue
        if found.verdict is Verdict.LEAK and _only_replaces(found, own):
            reason = (
                f"{found.reason}, but its process does not, so it may only replace what was"
                " allocated elsewhere: run it for longer"
            )
            found = SeriesFinding(series, Verdict.INCONCLUSIVE, reason)
        settled.append(_as_garbage(found, thresholds) or found)
    return settled


def attribute(
    findings: Sequence[SeriesFinding], series: Sequence[Series]
) -> tuple[Attribution, ...]:
    """Tensors come before bytes, and then the fastest first."""
    causes: list[Attribution] = []
    for target in dict.fromkeys(one.target for one in series if one.traced):
        leaks = [f for f in findings if f.series.target == target and f.verdict is Verdict.LEAK]
        causes += _of_process(leaks, [one for one in series if one.target == target])
    memory = [f for f in findings if f.verdict is Verdict.LEAK and f.series.role is Role.MEMORY]
    if not causes and any(one.traced for one in series) and all(f.series.is_total for f in memory):
        causes += (Attribution(Cause.UNSEEN, found) for found in memory[:1])
    return tuple(sorted(causes, key=lambda one: (one.found.series.unit is Unit.BYTES, -one.rate)))


def site_symptoms(
    attributions: Sequence[Attribution], symptoms: Sequence[Symptom]
) -> list[Symptom]:
    """For leaks that are too small to show in the totals of their process."""
    known = {(symptom.target, symptom.kind) for symptom in symptoms}
    added = {}
    for found in (one.found for one in reversed(attributions) if one.cause is Cause.SITE):
        series = found.series
        kind = Kind.HOST_LEAK if series.unit is Unit.BYTES else Kind.LOGICAL_LEAK
        if (series.target, kind) not in known:
            evidence = f"{series.name} {found.reason}"
            symptom = Symptom(kind, evidence, found.onset, series.name, series.target)
            added[series.target, kind] = symptom
    return list(added.values())


def _of_process(leaks: Sequence[SeriesFinding], series: Sequence[Series]) -> Iterator[Attribution]:
    def leaking(pool: Pool | None, role: Role) -> SeriesFinding | None:
        return next((f for f in leaks if (_pool(f.series), f.series.role) == (pool, role)), None)

    def share(pool: Pool, whole: SeriesFinding) -> float:
        """How much of the leak this pool gains, in its later half, which has no start-up."""
        end = _peak_time(whole.series)
        start = ((whole.onset or 0.0) + end) / 2
        parts = (one for one in series if _pool(one) is pool and one.unit is whole.series.unit)
        gained = sum(max(0.0, _gain(one.between(start, end))) for one in parts)
        return gained / max(_gain(whole.series.between(start, end)), 1.0)

    if native := leaking(Pool.TENSORS, Role.NATIVE):
        assert native.series.traced
        if native.series.traced.has_rolled_over:
            yield Attribution(Cause.ROLLOVER, native)
            return
    sites = [found for found in leaks if found.series.site]
    named = {found.series.name for found in sites}
    lesser = _steadily_growing([s for s in series if s.site and s.name not in named])

    def with_companions(cause: Cause, found: SeriesFinding) -> Attribution:
        is_bytes = found.series.unit is Unit.BYTES
        alike = [one for one in lesser if is_bytes or one.series.unit is Unit.COUNT]
        return Attribution(cause, found, tuple(alike[:MOST_COMPANIONS]))

    def has_sites(unit: Unit) -> bool:
        return any(found.series.unit is unit for found in sites)

    def is_explained(whole: SeriesFinding) -> bool:
        return has_sites(whole.series.unit) and share(Pool.SITE, whole) > 1 / HOST_OVERHEAD

    yield from (with_companions(Cause.SITE, found) for found in sites)
    if buffers := leaking(Pool.BUFFERS, Role.MEMORY):
        yield with_companions(Cause.BUFFERS, buffers)
    if (tensors := leaking(Pool.TENSORS, Role.LOGICAL)) and not is_explained(tensors):
        yield with_companions(Cause.SPREAD, tensors)
    if tensors or native or any(f.series.site and f.series.site.pile_times for f in sites):
        return
    live = leaking(Pool.ALLOCATIONS, Role.MEMORY)
    if live and not is_explained(live):
        yield with_companions(Cause.SPREAD, live)
    pools = Pool.MALLOC, Pool.OUTSIDE_HEAP, None
    wholes = [whole for pool in pools if (whole := leaking(pool, Role.MEMORY))]
    for whole in wholes:
        if share(Pool.ALLOCATIONS, whole) + share(Pool.BUFFERS, whole) < 1 / HOST_OVERHEAD:
            yield Attribution(Cause.UNSEEN, whole)
            return
    if wholes and not (sites or buffers or live):
        yield with_companions(Cause.SPREAD, wholes[0])


def _steadily_growing(sites: Sequence[Series]) -> list[SeriesFinding]:
    """However little: a list that holds a leak gains only a pointer for each item."""
    growing = []
    for series in (one for one in sites if len(one.times) and np.ptp(one.values)):
        least = float(np.ptp(series.values)) / 4
        found = find_leak(replace(series, traced=None), Thresholds(least, least))
        if found.verdict is Verdict.LEAK:
            growing.append(replace(found, series=series))
    return sorted(growing, key=lambda f: (f.series.unit is Unit.BYTES, -(f.rate_per_second or 0)))


def _only_replaces(found: SeriesFinding, process: Sequence[SeriesFinding]) -> bool:
    """As when a loop refills a pool that another line filled at the start."""
    series, start = found.series, found.onset or 0.0
    wholes = [
        other.series.between(start)
        for other in process
        if other.series.unit is series.unit and other.series.role in (Role.MEMORY, Role.LOGICAL)
        if _pool(other.series) in (None, Pool.ALLOCATIONS, Pool.MALLOC, Pool.TENSORS)
        if not (other.series.traced and other.series.traced.is_partial)
    ]
    least = LEAST_NET_GAIN * _rises(series.between(start))
    return bool(wholes) and all(_rises(whole) < least for whole in wholes)


def _as_garbage(found: SeriesFinding, thresholds: Thresholds) -> SeriesFinding | None:
    """The tracer collects a pile once it is large, so the climb up to then is what is judged."""
    series = found.series
    assert series.site
    for start, end in pairwise((0.0, *series.site.pile_times)):
        pile = series.between(start, end)
        if len(pile.times) > 1:
            pile = pile.between(float(pile.times[pile.values[:-1].argmin()]), _peak_time(pile))
            climb = find_leak(replace(pile, has_exited=False), thresholds)
            if climb.verdict is Verdict.LEAK:
                amount = wording.amount(float(np.ptp(pile.values)), series)
                reason = f"piles up {amount} in reference cycles, which Python is slow to collect"
                return replace(climb, series=series, reason=reason)
    if series.site.pile_times and found.verdict is Verdict.CLEAN:
        reason = "left much garbage in reference cycles at once: see whether a longer run does more"
        return SeriesFinding(series, Verdict.INCONCLUSIVE, reason)
    return None


def _pool(series: Series) -> Pool | None:
    return series.traced.pool if series.traced else None


def _peak_time(series: Series) -> float:
    return float(series.times[series.values.argmax()])


def _lows(series: Series) -> list[float]:
    return [float(part.min()) for part in np.array_split(series.values, 6) if len(part)] or [0.0]


def _gain(series: Series) -> float:
    lows = _lows(series)
    return lows[-1] - lows[0]


def _rises(series: Series) -> float:
    """Falls are not taken off, so that freeing something else does not hide a leak."""
    return float(np.maximum(np.diff(_lows(series)), 0).sum())
