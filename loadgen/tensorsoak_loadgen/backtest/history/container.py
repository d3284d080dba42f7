"""Finds the container of a history that is to leak, and tells which series are about it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorsoak_judge.sources import LOOKBACK_SECONDS, RESIDENT
from tensorsoak_judge.support import BadInputError, format_duration, format_size
from tensorsoak_loadgen.backtest.incident import AFTERMATH_SECONDS, Incident, Labels, TimeSeries

MEMORY = (
    *("container_memory_working_set_bytes", "container_memory_usage_bytes"),
    *("container_memory_rss", RESIDENT),
)
"""The first that the history has is taken for what the limit bounds."""
LIMITS = (
    *("kube_pod_container_resource_limits", "container_spec_memory_limit_bytes"),
    "tensorsoak_memory_limit_bytes",
)


@dataclass(frozen=True)
class LeakingContainer:
    """The container of the history that is to leak."""

    memory: Sequence[TimeSeries]
    """One series for each of its runs."""
    limit: int
    is_limit_given: bool
    baseline: float
    """What it holds at the crash, without the leak."""
    crash: float
    notes: Sequence[str]


def find_container(history: Incident, limit: int | None) -> LeakingContainer:
    """`limit` is that of --memory-limit."""
    crash = history.end - history.interval - AFTERMATH_SECONDS
    if history.series and crash <= history.start:
        raise BadInputError(
            f"--history has {format_duration(history.end - history.start)} of samples, and the"
            " crash comes an hour before its end: give a longer --range or a longer history"
        )
    given = history.labels.items()
    chosen = [s for s in history.series if given <= s.labels.items() and not _is_pause(s.labels)]
    for metric in MEMORY:
        own = [one for one in chosen if one.metric == metric]
        if candidates := [one for one in own if "container" in one.labels] or own:
            break
    else:
        raise BadInputError(
            f"--label selects no pod: no {MEMORY[0]} or {RESIDENT} has those labels"
        )
    alive = [one for one in candidates if _value_at(one, crash) is not None]
    if len(pods := sorted({_pod_of(one.labels) for one in alive or candidates})) > 1:
        listed = "; ".join(" ".join(f"{k}={v}" for k, v in pod) for pod in pods[:3])
        raise BadInputError(
            f"the labels select {len(pods)} pods, such as {listed}: pick one with --label"
        )
    if not alive:
        raise BadInputError(
            "the pod of --label is not running an hour before the history ends: give another"
            " --label, or an earlier --end"
        )
    largest = max(alive, key=lambda one: _value_at(one, crash) or 0)
    name, notes = largest.labels.get("container"), []
    if len({one.labels.get("container") for one in alive}) > 1:
        notes.append(
            f"the leak is in {name}, the largest container; --label container= picks another"
        )
    limits = (
        _value_at(one, crash)
        for m in LIMITS
        for one in history.series
        if one.metric == m and is_limit(one.labels, largest.labels)
    )
    is_limit_given = bool(limit)
    if not (limit := limit or round(next(filter(None, limits), 0))):
        raise BadInputError("the history has no memory limit for that pod: give --memory-limit")
    if (baseline := _value_at(largest, crash) or 0) >= limit:
        raise BadInputError(
            f"the pod holds {format_size(baseline)} before any leak, and its limit is"
            f" {format_size(limit)}: give a higher --memory-limit"
        )
    runs = [one for one in candidates if belongs(one.labels, largest.labels)]
    return LeakingContainer(runs, limit, is_limit_given, baseline, crash, notes)


def _pod_of(labels: Labels) -> tuple[tuple[str, str], ...]:
    """Outside Kubernetes, the scrape target stands for the pod."""
    names = ("cluster", "namespace", "pod") if "pod" in labels else ("job", "instance")
    return tuple((name, labels[name]) for name in names if name in labels)


def belongs(labels: Labels, container: Labels) -> bool:
    """Whether the series is about the container, or about its pod as a whole."""
    name = container.get("container")
    pod = dict(_pod_of(container))
    is_same_pod = _pod_of(labels) and all(pod.get(k) == v for k, v in _pod_of(labels))
    is_same_container = name is None or labels.get("container", name) == name
    return bool(is_same_pod) and is_same_container and not _is_pause(labels)


def _is_pause(labels: Labels) -> bool:
    return labels.get("container") == "POD" or (
        "image" in labels and "container" not in labels and "pause" in labels["image"]
    )


def is_limit(labels: Labels, container: Labels) -> bool:
    is_memory = labels["__name__"] in LIMITS and labels.get("resource", "memory") == "memory"
    is_own = (
        labels.get("container") == container.get("container") or labels["__name__"] == LIMITS[-1]
    )
    return is_memory and belongs(labels, container) and (is_own or "container" not in container)


def is_on_node(labels: Labels, container: Labels) -> bool:
    def names(of: Labels) -> set[str]:
        return {
            of.get("node", ""),
            of.get("instance", "").rpartition(":")[0],
            of.get("instance", ""),
        } - {""}

    return bool(names(labels) & names(container))


def _value_at(series: TimeSeries, time: float) -> float | None:
    """As an instant query finds it."""
    times, values = series.samples
    last = int(times.searchsorted(time, "right")) - 1
    is_present = last >= 0 and time - times[last] <= LOOKBACK_SECONDS and np.isfinite(values[last])
    return float(values[last]) if is_present else None
