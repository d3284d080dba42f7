"""Lays a measured leak, and the crash that ends it, over one container of a history."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from tensorsoak_judge.model import Floats
from tensorsoak_judge.sources import RESIDENT
from tensorsoak_judge.support import BadInputError, format_duration
from tensorsoak_loadgen.backtest.history.container import (
    LIMITS,
    MEMORY,
    LeakingContainer,
    belongs,
    is_limit,
    is_on_node,
)
from tensorsoak_loadgen.backtest.incident import (
    OUT_OF_MEMORY,
    Incident,
    Labels,
    TimeSeries,
    is_stale,
)
from tensorsoak_loadgen.backtest.kubernetes import metrics
from tensorsoak_loadgen.backtest.kubernetes.metrics import Cgroup, Row, present
from tensorsoak_loadgen.backtest.kubernetes.pod import RESTART_SECONDS, Pod
from tensorsoak_loadgen.backtest.rules.selector import Selector

_RESTARTS = metrics.RESTARTS.metric
_TERMINATION = list(dict.fromkeys(row.metric for row in metrics.LAST_TERMINATION))
_OF_THE_POD = (
    metrics.UP,
    metrics.STARTED,
    *(
        Row(metric, lambda pod: present(pod.is_ready, pod.memory))
        for metric in (RESIDENT, "tensorsoak_native_bytes")
    ),
    # The history's own last termination ends where the overlay's begins.
    *(Row(metric, lambda pod: present(pod.restarts == 0)) for metric in _TERMINATION),
    *metrics.CADVISOR,
    *(row for names, rows in metrics.KUBE_STATE.items() if "pod" in names for row in rows),
)
# These describe the cluster, or are left unchanged only where they are another container's.
_UNAFFECTED = re.compile(
    rf"({'|'.join([*MEMORY[:3], *LIMITS, _RESTARTS, *_TERMINATION])}|node_memory_MemTotal_bytes"
    r"|kube_\w+_(info|labels|owner|requests|allocatable|capacity))"
)
_UNCHANGED = (
    "the overlay does not change this series: it adds only memory, the crash and the restart"
)

NEEDED = [
    *(Selector((("__name__", "=", metric),)) for metric in (*MEMORY, *LIMITS[1:], _RESTARTS)),
    Selector((("__name__", "=", LIMITS[0]), ("resource", "=", "memory"))),
]
"""What the overlay reads, whatever the rules do."""


def overlay(
    history: Incident,
    container: LeakingContainer,
    seconds: float,
    added: Callable[[Floats], Floats],
    lookback: float,
) -> Incident:
    """The leak fills the container in `seconds`. `added` is its bytes, by the time since the fault.

    `lookback` is how much healthy history the rules need before the fault.
    """
    fault, notes = container.crash - seconds, list(container.notes)
    born = max(history.start, min(one.samples[0][0] for one in container.memory))
    if fault < max(born, lookback):
        raise BadInputError(
            f"the leak takes {format_duration(seconds)} to meet the limit, the rules look"
            f" {format_duration(lookback)} back, and the pod has"
            f" {format_duration(container.crash - born)} of history before the crash: give a longer"
            " --range or a higher --rate"
        )
    crash = container.crash
    for times, values in (one.samples for one in container.memory):
        is_over = (times > fault) & (values + added(times - fault) >= container.limit)
        crash = float(times[is_over].min(initial=crash))
    if crash < container.crash - history.interval:
        early = format_duration(container.crash - crash)
        notes.append(
            f"a peak of the pod's own memory meets the limit {early} before the leak would"
        )

    def leaked(pod: Pod) -> Floats:
        return np.where((pod.times > fault) & (pod.times < crash), added(pod.times - fault), 0)

    # These moments show each change: the fullest memory, the crash, and the restart.
    moments = crash + np.array([-0.001, 0, RESTART_SECONDS])
    pod = Pod(moments, container.limit, leaked, lifetime=crash, crashes_until=crash)
    failure = _LaidFailure(container.memory[0].labels, pod, history.epoch or 0)
    control = history.series
    if container.is_limit_given:  # throughout, or an alert would catch the change of the limit
        control = [_with_limit(one, container) for one in control]
    return replace(
        history,
        series=failure.over(control, 0),
        delayed=lambda delay: failure.over(control, delay),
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
    failing: Pod
    """It holds only what has leaked."""
    epoch: float

    def over(self, history: Sequence[TimeSeries], delay: float) -> list[TimeSeries]:
        """The whole history is moved `delay` later, and the failure stays where it is."""
        laid = {one.name: self._changed(one, delay) for one in history}
        counts = [s for s in history if s.metric == _RESTARTS and belongs(s.labels, self.container)]
        for count, row in product(counts, metrics.LAST_TERMINATION):
            times = count.samples[0] + delay
            values = np.where(
                is_stale(count.samples[1]), np.nan, row.of(replace(self.failing, times=times))
            )
            if not np.isnan(values).all():
                made = TimeSeries.of(
                    {**count.labels, **row.labels, "__name__": row.metric}, times, values
                )
                laid[made.name] = _spliced(laid.get(made.name, made), made)
        return list(laid.values())

    def _changed(self, series: TimeSeries, delay: float) -> TimeSeries:
        labels, row = series.labels, self._row_of(series.labels)

        def load() -> tuple[Floats, Floats]:
            times, values = series.samples[0] + delay, series.samples[1]
            if not row:
                return times, values
            healthy, failing = self._both(row, labels, times)
            if row.is_timestamp:
                new = np.maximum(values, self.epoch + failing)
            elif failing.dtype == bool:
                new = failing
            else:
                most = (
                    np.maximum(values, self.failing.limit) if self._is_container(labels) else None
                )
                new = np.clip(values + (failing - healthy), 0, most)
            return times, np.where((healthy == failing) | is_stale(values), values, new)

        is_known = row or _UNAFFECTED.fullmatch(series.metric)
        return TimeSeries(labels, load, caveat="" if is_known else _UNCHANGED)

    def _row_of(self, labels: Labels) -> Row | None:
        """None unless the failure changes this series."""
        rows: Sequence[Row] = _OF_THE_POD if belongs(labels, self.container) else ()
        if labels["__name__"].startswith("node_") and is_on_node(labels, self.container):
            rows = metrics.NODE_EXPORTER
        for row in rows:
            if {**row.labels, "__name__": row.metric}.items() <= labels.items():
                healthy, failing = self._both(row, labels, self.failing.times)
                return row if np.any((healthy != failing) & ~np.isnan(healthy)) else None
        return None

    def _both(self, row: Row, labels: Labels, times: Floats) -> list[Floats]:
        """The row's values without the failure, and with it."""
        pods = Pod(times, self.failing.limit, lambda _: 0), replace(self.failing, times=times)
        cgroup = Cgroup.of_container if self._is_container(labels) else Cgroup.of_pod
        return [np.asarray(row.of(cgroup(pod) if row in metrics.CADVISOR else pod)) for pod in pods]

    def _is_container(self, labels: Labels) -> bool:
        """Whether the series is the container's, and not that of the pod as a whole."""
        return "container" in labels or "container" not in self.container


def _spliced(earlier: TimeSeries, later: TimeSeries) -> TimeSeries:
    """An earlier crash may have made the series already."""
    since = later.samples[0][~np.isnan(later.samples[1])][0]
    before, after = earlier.samples[0] < since, later.samples[0] >= since
    columns = zip(earlier.samples, later.samples, strict=True)
    return TimeSeries.of(later.labels, *(np.append(a[before], b[after]) for a, b in columns))


def _with_limit(series: TimeSeries, container: LeakingContainer) -> TimeSeries:
    if not is_limit(series.labels, container.memory[0].labels):
        return series
    times, values = series.samples
    return TimeSeries.of(series.labels, times, np.where(np.isnan(values), values, container.limit))
