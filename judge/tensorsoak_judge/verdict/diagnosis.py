"""Naming the kind of leak, from which of a process's series grow together."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.verdict import wording
from tensorsoak_judge.verdict.envelope import lasting_minimum
from tensorsoak_judge.verdict.findings import Kind, SeriesFinding, Symptom, Verdict

FindLeak = Callable[[Series], SeriesFinding]

# A gap must grow at this share of its series' rate, or it is only scrapes that do not line up.
MIN_GAP_SHARE = 0.05
# Allocators and bookkeeping make resident memory grow faster than the bytes asked for.
HOST_OVERHEAD = 2.0
HOST_BYTES_PER_TENSOR = 1024
MIN_ORPHAN_SAMPLES = 3
# Two leaks that begin this share of the run apart have different causes.
SEPARATE_ONSETS = 0.25


def diagnose(
    findings: Sequence[SeriesFinding], find_leak: FindLeak, has_rolled_over: bool
) -> list[Symptom]:
    """`findings` are of one process, and `find_leak` judges a series derived from them."""

    def first(role: Role) -> SeriesFinding | None:
        having = [found for found in findings if found.series.role is role]
        return max(having, key=_rate, default=None)

    logical, native, live = first(Role.LOGICAL), first(Role.NATIVE), first(Role.LIVE)
    native_bytes = first(Role.NATIVE_BYTES)
    counts = [found for found in (logical, native, live) if found and _rate(found)]
    orphans = _orphans(live.series, native.series) if live and native else None
    symptoms = [
        orphans,
        _symptom(Kind.LOGICAL_LEAK, logical, "so the program holds on to its tensors"),
        _native_leak(logical, native or live, find_leak, has_rolled_over),
    ]
    if native_bytes and not _explained_by(native_bytes, counts, find_leak):
        symptoms.append(_symptom(Kind.NATIVE_BYTES_LEAK, native_bytes, "which no count explains"))
    on_host = [
        found
        for found in findings
        if _rate(found) and found.series.role in (Role.MEMORY, Role.FREE_MEMORY)
        if not _explained_natively(found, native_bytes, counts, find_leak)
    ]
    fastest = max(on_host, key=_prominence, default=None)
    alone = not (logical or native or live or native_bytes)
    symptoms.append(
        _symptom(Kind.HOST_LEAK, fastest, "" if alone else "which nothing native explains")
    )
    symptoms.append(_symptom(Kind.COPY_ON_WRITE, first(Role.PSS), "as forked workers copy pages"))
    symptoms.append(_symptom(Kind.RESOURCE_LEAK, first(Role.RESOURCE), ""))
    return [symptom for symptom in symptoms if symptom]


def without_uploads(
    findings: Sequence[SeriesFinding], symptoms: Sequence[Symptom], find_leak: FindLeak
) -> dict[str, SeriesFinding]:
    """New findings, by name, where native counts only catch up with the logical one.

    tfjs-node uploads a tensor on its first use. That growth ends at the logical count.
    """
    logical = next((f for f in findings if f.series.role is Role.LOGICAL), None)
    counts = [f for f in findings if f.series.role in (Role.NATIVE, Role.LIVE)]
    growing = [found for found in counts if found.verdict is not Verdict.CLEAN]
    if symptoms or not (logical and growing):
        return {}
    bounded = [find_leak(_at_least(found.series, logical.series)) for found in growing]
    if any(found.verdict is not Verdict.CLEAN for found in bounded):
        return {}
    native_bytes = [found for found in findings if found.series.role is Role.NATIVE_BYTES]
    # Without the tensors' sizes, faster growth of memory may be their data or a leak beside them.
    explained = np.inf if native_bytes else HOST_BYTES_PER_TENSOR * max(map(_rate, growing))
    memory = [found for found in findings if found.series.role is Role.MEMORY and _rate(found)]
    growing += [found for found in native_bytes if found.verdict is not Verdict.CLEAN]
    growing += [found for found in memory if _rate(found) <= explained]
    reason = "grows only as tensors that the program already holds are first used"
    doubt = "which may be tensors that are first used: --skip the first pass over them"
    renewed = [SeriesFinding(one.series, Verdict.CLEAN, reason, is_noted=True) for one in growing]
    renewed += (
        SeriesFinding(found.series, Verdict.INCONCLUSIVE, f"{found.reason}, {doubt}")
        for found in memory
        if _rate(found) > explained
    )
    return {found.series.name: found for found in renewed}


def _at_least(series: Series, other: Series) -> Series:
    floor = np.interp(series.times, other.times, other.values)
    return replace(series, values=np.maximum(series.values, floor))


def _rate(finding: SeriesFinding) -> float:
    return finding.rate_per_second or 0.0


def _prominence(finding: SeriesFinding) -> tuple[bool, bool, float]:
    """Memory in use leads free memory. Rates compare only within a unit."""
    series = finding.series
    return series.role is Role.MEMORY, series.unit is Unit.BYTES, _rate(finding)


def _symptom(kind: Kind, finding: SeriesFinding | None, remark: str) -> Symptom | None:
    if not finding or finding.verdict is not Verdict.LEAK:
        return None
    evidence = f"{finding.series.name} {finding.reason}"
    return Symptom(
        kind, f"{evidence}, {remark}" if remark else evidence, finding.onset, finding.series.name
    )


def _gap(above: Series, below: Series) -> Series:
    times, here, there = np.intersect1d(above.times, below.times, return_indices=True)
    values = above.values[here] - below.values[there]
    if len(times) < min(len(above.times), len(below.times)) / 2:
        overlap = (above.times >= below.times[0]) & (above.times <= below.times[-1])
        times = above.times[overlap]
        values = above.values[overlap] - np.interp(times, below.times, below.values)
    name = f"{above.name} less {below.name}"
    return replace(above, name=name, times=times, values=values)


def _orphans(live: Series, native: Series) -> Symptom | None:
    gap = _gap(live, native)
    if len(gap.values) <= MIN_ORPHAN_SAMPLES:
        return None
    kept = lasting_minimum(gap.values) - gap.values[0]
    # Gauges that are not read together part for a moment, so the gap must outdo its own falls.
    stayed = float(kept[-MIN_ORPHAN_SAMPLES])
    moves = np.diff(gap.values)
    jitter = 3 * moves.std() if (moves < 0).mean() > 0.1 else 0.0
    if stayed < max(1, jitter):
        return None
    onset = float(gap.times[np.argmax(kept >= 1)])
    since = wording.moment(onset, live)
    evidence = f"{live.name} rose {kept[-1]:,.0f} above {native.name} from {since} on"
    return Symptom(Kind.ORPHANS, evidence, onset)


def _native_leak(
    logical: SeriesFinding | None,
    native: SeriesFinding | None,
    find_leak: FindLeak,
    has_rolled_over: bool,
) -> Symptom | None:
    if not native:
        return None
    if not logical:
        return _symptom(Kind.NATIVE_LEAK, native, "")
    # Below the logical count, the native one is only catching up, unless every handle leaks.
    above = native.series if has_rolled_over else _at_least(native.series, logical.series)
    if _rate(native) and not np.array_equal(above.values, native.series.values):
        native = find_leak(above)
    if _rate(native) and logical.verdict is Verdict.CLEAN:
        return _symptom(Kind.NATIVE_LEAK, native, f"while {logical.series.name} does not")
    gap = find_leak(_gap(above, logical.series))
    if not _rate(gap) or _rate(gap) < MIN_GAP_SHARE * _rate(native):
        return None
    # A gap also grows when the logical count falls, and then nothing is lost.
    if not _rate(native) and np.ptp(native.series.values) < np.ptp(gap.series.values) / 2:
        return None
    return _symptom(Kind.NATIVE_LEAK, gap, "")


def _explained_by(
    finding: SeriesFinding, causes: Sequence[SeriesFinding], find_leak: FindLeak
) -> bool:
    """Causes explain a leak, unless it was under way well before the first of them."""
    if not causes or not _rate(finding):
        return bool(causes)
    series, onset = finding.series, min(cause.onset or 0.0 for cause in causes)
    if onset <= (finding.onset or 0.0) + SEPARATE_ONSETS * np.ptp(series.times):
        return True
    before = series.times < onset
    return not _rate(
        find_leak(replace(series, times=series.times[before], values=series.values[before]))
    )


def _explained_natively(
    memory: SeriesFinding,
    native_bytes: SeriesFinding | None,
    counts: Sequence[SeriesFinding],
    find_leak: FindLeak,
) -> bool:
    if not native_bytes:
        return _explained_by(memory, counts, find_leak)
    # Native growth that is too small to be a leak by itself still takes memory.
    grown, memory_grown = (
        np.ptp(found.series.between(memory.onset or 0.0).values)
        if found.series.times[-1] > (memory.onset or 0.0)
        else 0.0
        for found in (native_bytes, memory)
    )
    native_rate = _rate(native_bytes) or _rate(memory) * grown / max(memory_grown, 1)
    tensors_rate = max(map(_rate, counts), default=0.0)
    explained = HOST_OVERHEAD * native_rate + HOST_BYTES_PER_TENSOR * tensors_rate
    return bool(_rate(memory) <= explained)
