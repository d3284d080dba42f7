"""Lays a measured leak, and the crash that ends it, over one pod of a history."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from tensorsoak_judge.model import Floats
from tensorsoak_judge.sources import LOOKBACK_SECONDS, RESIDENT, START_TIME
from tensorsoak_judge.support import BadInputError, format_duration, format_size
from tensorsoak_loadgen.backtest.incident import (
    AFTERMATH_SECONDS,
    OUT_OF_MEMORY,
    RESTART_SECONDS,
    Incident,
    Labels,
    TimeSeries,
    is_stale,
)
from tensorsoak_loadgen.backtest.rules.selector import Selector

_MEMORY = (
    *("container_memory_working_set_bytes", "container_memory_usage_bytes"),
    *("container_memory_rss", RESIDENT),
)
"""The first that the history has is taken for what the limit bounds."""
_LIMITS = (
    *("kube_pod_container_resource_limits", "container_spec_memory_limit_bytes"),
    "tensorsoak_memory_limit_bytes",
)
_STATUS = "kube_pod_container_status_"
_RESTARTS, _REASON = f"{_STATUS}restarts_total", f"{_STATUS}last_terminated_reason"
_EXIT_CODE = f"{_STATUS}last_terminated_exitcode"
_NODE_MEMORY = ("node_memory_MemAvailable_bytes", "node_memory_MemFree_bytes")
# These describe the cluster, or are left unchanged only where they are another container's.
_UNAFFECTED = re.compile(
    rf"({'|'.join([*_MEMORY[:3], *_LIMITS, _RESTARTS, _REASON])}|node_memory_MemTotal_bytes"
    r"|kube_\w+_(info|labels|owner|requests|allocatable|capacity))"
)
_UNCHANGED = (
    "the overlay does not change this series: it adds only memory, the crash and the restart"
)

NEEDED = [
    *(Selector((("__name__", "=", metric),)) for metric in (*_MEMORY, *_LIMITS[1:], _RESTARTS)),
    Selector((("__name__", "=", _LIMITS[0]), ("resource", "=", "memory"))),
]
"""What the overlay reads, whatever the rules do."""

Change = Callable[[Floats, Floats], Floats]
"""New values, from times and values."""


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


@dataclass(frozen=True)
class LeakGrowth:
    """A measured leak, from its fault until it has filled the container."""

    seconds: float
    added: Callable[[Floats], Floats]
    """Bytes, by the seconds since the fault."""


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
    for metric in _MEMORY:
        own = [one for one in chosen if one.metric == metric]
        if candidates := [one for one in own if "container" in one.labels] or own:
            break
    else:
        raise BadInputError(
            f"--label selects no pod: no {_MEMORY[0]} or {RESIDENT} has those labels"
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
        for m in _LIMITS
        for one in history.series
        if one.metric == m and _is_limit(one.labels, largest.labels)
    )
    is_limit_given = bool(limit)
    if not (limit := limit or round(next(filter(None, limits), 0))):
        raise BadInputError("the history has no memory limit for that pod: give --memory-limit")
    if (baseline := _value_at(largest, crash) or 0) >= limit:
        raise BadInputError(
            f"the pod holds {format_size(baseline)} before any leak, and its limit is"
            f" {format_size(limit)}: give a higher --memory-limit"
        )
    runs = [one for one in candidates if _belongs(one.labels, largest.labels)]
    return LeakingContainer(runs, limit, is_limit_given, baseline, crash, notes)


def overlay(
    history: Incident, container: LeakingContainer, growth: LeakGrowth, lookback: float
) -> Incident:
    """`lookback` is how much healthy history the rules need before the fault."""
    fault, notes = container.crash - growth.seconds, list(container.notes)
    born = max(history.start, min(one.samples[0][0] for one in container.memory))
    if fault < max(born, lookback):
        raise BadInputError(
            f"the leak takes {format_duration(growth.seconds)} to meet the limit, the rules look"
            f" {format_duration(lookback)} back, and the pod has"
            f" {format_duration(container.crash - born)} of history before the crash: give a longer"
            " --range or a higher --rate"
        )
    crash = container.crash
    for times, values in (one.samples for one in container.memory):
        is_over = (times > fault) & (values + growth.added(times - fault) >= container.limit)
        crash = float(times[is_over].min(initial=crash))
    if crash < container.crash - history.interval:
        early = format_duration(container.crash - crash)
        notes.append(
            f"a peak of the pod's own memory meets the limit {early} before the leak would"
        )
    failure = _LaidFailure(
        container.memory[0].labels, container.limit, growth, fault, crash, history.epoch or 0
    )
    control = history.series
    if container.is_limit_given:  # throughout, or an alert would catch the change of the limit
        control = [_with_limit(one, container) for one in control]
    return replace(
        history,
        series=list(failure.over(control, 0)),
        delayed=lambda seconds: list(failure.over(control, seconds)),
        control=control,
        diverges=fault,
        fault=fault,
        crash=crash,
        window=(fault, np.inf),
        memory_limit=container.limit,
        failure=OUT_OF_MEMORY,
        notes=[*history.notes, *notes],
        method=[
            "The control is the history as it was. An alert that fires there is noisy.",
            "The scenario's measured growth is added to the pod's memory until it meets the limit.",
            f"After the crash the service is down for {RESTART_SECONDS:g} s.",
        ],
    )


@dataclass(frozen=True)
class _LaidFailure:
    container: Labels
    limit: int
    growth: LeakGrowth
    fault: float
    crash: float
    epoch: float

    def over(self, history: Sequence[TimeSeries], delay: float) -> Iterator[TimeSeries]:
        """The whole history is moved `delay` later, and the failure stays where it is."""

        def changed(one: TimeSeries, change: Change, labels: Labels) -> TimeSeries:
            def load() -> tuple[Floats, Floats]:
                times, values = one.samples[0] + delay, one.samples[1]
                return times, np.where(is_stale(values), np.nan, change(times, values))

            return TimeSeries(labels, load)

        made = {}
        for one in history:
            if one.metric == _RESTARTS and _belongs(one.labels, self.container):
                for own, value in (
                    ({"__name__": _REASON, "reason": "OOMKilled"}, 1),
                    ({"__name__": _EXIT_CODE}, 137),
                ):
                    new = changed(one, partial(self._after_restart, value), {**one.labels, **own})
                    made[new.name] = new
        for one in history:
            if twin := made.pop(one.name, None):  # an earlier crash has made it already
                yield self._spliced(changed(one, lambda _, values: values, one.labels), twin)
            elif change := self._change_of(one.labels):
                yield changed(one, change, one.labels)
            else:
                same = changed(one, lambda _, values: values, one.labels)
                yield replace(same, caveat="" if _UNAFFECTED.fullmatch(one.metric) else _UNCHANGED)
        yield from made.values()

    def _change_of(self, labels: Labels) -> Change | None:
        metric, crash, back = labels["__name__"], self.crash, self.crash + RESTART_SECONDS

        def while_down(value: float) -> Change:
            return lambda times, values: np.where((times >= crash) & (times < back), value, values)

        def counted(times: Floats, values: Floats) -> Floats:
            return values + (times >= crash)

        def started(times: Floats, values: Floats) -> Floats:
            return np.where(times >= back, np.maximum(values, self.epoch + back), values)

        if metric.startswith("node_") and _is_on_node(labels, self.container):
            if metric in _NODE_MEMORY:
                return lambda times, values: np.maximum(values - self._added(times), 0)
            return counted if metric == "node_vmstat_oom_kill" else None
        if not _belongs(labels, self.container):
            return None
        if metric in (*_MEMORY, "tensorsoak_native_bytes"):
            is_container = "container" in labels or "container" not in self.container
            return partial(self._grown, self.limit if is_container else np.inf, metric)
        if metric == "kube_pod_status_ready" and labels.get("condition") != "unknown":
            return while_down(labels.get("condition") == "false")
        changes: dict[str, Change] = {
            "up": while_down(0),
            f"{_STATUS}ready": while_down(0),
            _RESTARTS: counted,
            "container_oom_events_total": counted,
            START_TIME: started,
            "container_start_time_seconds": started,
            _REASON: lambda times, values: np.where(times >= crash, np.nan, values),
        }
        return changes.get(metric)

    def _added(self, times: Floats) -> Floats:
        is_leaking = (times > self.fault) & (times < self.crash)
        return np.where(is_leaking, self.growth.added(times - self.fault), 0)

    def _grown(self, most: float, metric: str, times: Floats, values: Floats) -> Floats:
        grown = np.minimum(values + self._added(times), np.maximum(values, most))
        is_down = (times >= self.crash) & (times < self.crash + RESTART_SECONDS)
        return np.where(is_down & (not metric.startswith("container_")), np.nan, grown)

    def _after_restart(self, value: float, times: Floats, _: Floats) -> Floats:
        return np.where(times >= self.crash, value, np.nan)

    def _spliced(self, before: TimeSeries, after: TimeSeries) -> TimeSeries:
        early, late = before.samples[0] < self.crash, after.samples[0] >= self.crash
        columns = zip(before.samples, after.samples, strict=True)
        return TimeSeries.of(before.labels, *(np.append(a[early], b[late]) for a, b in columns))


def _with_limit(series: TimeSeries, container: LeakingContainer) -> TimeSeries:
    if not _is_limit(series.labels, container.memory[0].labels):
        return series
    times, values = series.samples
    return TimeSeries.of(series.labels, times, np.where(np.isnan(values), values, container.limit))


def _pod_of(labels: Labels) -> tuple[tuple[str, str], ...]:
    """Outside Kubernetes, the scrape target stands for the pod."""
    names = ("cluster", "namespace", "pod") if "pod" in labels else ("job", "instance")
    return tuple((name, labels[name]) for name in names if name in labels)


def _belongs(labels: Labels, container: Labels) -> bool:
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


def _is_limit(labels: Labels, container: Labels) -> bool:
    is_memory = labels["__name__"] in _LIMITS and labels.get("resource", "memory") == "memory"
    is_own = (
        labels.get("container") == container.get("container") or labels["__name__"] == _LIMITS[-1]
    )
    return is_memory and _belongs(labels, container) and (is_own or "container" not in container)


def _is_on_node(labels: Labels, container: Labels) -> bool:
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
