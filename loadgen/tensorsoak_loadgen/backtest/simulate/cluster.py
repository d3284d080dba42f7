"""What Prometheus would scrape on a typical cluster: the service, and three exporters.

To add a series, add a row to its exporter's table.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tensorsoak_judge.model import Floats, split_name
from tensorsoak_judge.sources import START_TIME
from tensorsoak_loadgen.backtest.incident import Labels, TimeSeries
from tensorsoak_loadgen.backtest.rules.selector import Selector
from tensorsoak_loadgen.backtest.simulate.pod import Pod
from tensorsoak_loadgen.scenario.model import POLICIES

_ABSENT = np.nan
_NODE_LIMITS = 4
"""The node's memory, in limits of the pod. A tenth of it is the system's own."""
_SPEC = (
    "kube-prometheus-stack drops container_spec_* by default, so there it can never fire; where"
    " the series is kept, it is 0 for a container with no limit"
)
_NODE = f"the node is taken to have {_NODE_LIMITS} times the pod's limit, and no other workload"
_REQUEST = "the memory request is taken to equal the limit"
_CACHE = "the page cache is taken to be small; in a pod that reads files it can fill the limit"
_OOM_EVENTS = (
    "a killed container's series ends before it can count the kill, so only the pod's series does"
)
_MEMORY = {"resource": "memory", "unit": "byte"}
_PHASES = ("Running", "Pending", "Succeeded", "Failed", "Unknown")
_NODE_CONDITIONS = ("Ready", "MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable")
_OTHER_WAITS = (
    "ContainerCreating",
    "ImagePullBackOff",
    "ErrImagePull",
    "InvalidImageName",
    "CreateContainerConfigError",
    "CreateContainerError",
)


@dataclass(frozen=True)
class Cgroup:
    """cAdvisor reports on each container, on the pause container, and on the pod as a whole."""

    pod: Pod
    used: Floats | float
    limit: float
    oom_kills: Floats | float = 0
    started: Floats | float = 0

    @property
    def cache(self) -> float:
        return float(np.floor(self.pod.projection.healthy_bytes / 50)) if self.limit else 0


@dataclass(frozen=True)
class ExporterMetric:
    name: str
    values: Callable[[Any], ArrayLike]
    """Of a Pod, or for cAdvisor of a Cgroup. NaN where the series is absent."""
    labels: Labels = field(default_factory=dict)
    caveat: str = ""


def _present(condition: ArrayLike, value: ArrayLike = 1) -> Floats:
    return np.where(condition, value, _ABSENT)


def _node_bytes(pod: Pod) -> float:
    return _NODE_LIMITS * pod.limit


def _available(pod: Pod) -> Floats:
    return int(0.9 * _node_bytes(pod)) - pod.memory


def _by_label(
    name: str, label: str, values: dict[str, Any], **more: str
) -> Iterator[ExporterMetric]:
    return (ExporterMetric(name, each, {label: value} | more) for value, each in values.items())


def _condition(
    name: str, label: str, holds: Callable[[Pod], Any], **more: str
) -> Iterator[ExporterMetric]:
    states = {
        "true": holds,
        "false": lambda pod: np.logical_not(holds(pod)),
        "unknown": lambda _: 0,
    }
    return _by_label(name, label, states, **more)


def _reasons(name: str, applies: Callable[[Pod], Any]) -> Iterator[ExporterMetric]:
    reasons = {
        "OOMKilled": lambda pod: _present(applies(pod) & pod.was_oom_killed),
        "Error": lambda pod: _present(applies(pod) & (not pod.was_oom_killed)),
        **dict.fromkeys(("Completed", "ContainerCannotRun"), lambda _: _ABSENT),
    }
    return _by_label(name, "reason", reasons)


_Row = ExporterMetric
_CADVISOR = (
    _Row("container_memory_working_set_bytes", lambda c: c.used),
    _Row("container_memory_rss", lambda c: c.used),
    _Row("container_memory_cache", lambda c: c.cache, caveat=_CACHE),
    _Row(
        "container_memory_usage_bytes",
        lambda c: np.minimum(c.used + c.cache, c.pod.limit),
        caveat=_CACHE,
    ),
    _Row("container_spec_memory_limit_bytes", lambda c: c.limit, caveat=_SPEC),
    _Row("container_oom_events_total", lambda c: c.oom_kills, caveat=_OOM_EVENTS),
    _Row("container_last_seen", lambda c: np.floor(c.pod.times)),
    _Row("container_start_time_seconds", lambda c: np.floor(c.started)),
)
_CONTAINER_STATUS = (
    _Row("kube_pod_container_status_restarts_total", lambda pod: pod.restarts),
    _Row("kube_pod_container_status_ready", lambda pod: pod.is_ready),
    _Row("kube_pod_container_status_running", lambda pod: pod.is_running),
    _Row("kube_pod_container_status_waiting", lambda pod: pod.is_backing_off),
    *_by_label(
        "kube_pod_container_status_waiting_reason",
        "reason",
        {"CrashLoopBackOff": lambda pod: _present(pod.is_backing_off)}
        | dict.fromkeys(_OTHER_WAITS, lambda _: _ABSENT),
    ),
    *_reasons(
        "kube_pod_container_status_terminated_reason",
        lambda pod: ~pod.is_running & ~pod.is_backing_off,
    ),
    *_reasons("kube_pod_container_status_last_terminated_reason", lambda pod: pod.restarts > 0),
    _Row(
        "kube_pod_container_status_last_terminated_exitcode",
        lambda pod: _present(pod.restarts > 0, 137 if pod.was_oom_killed else 1),
    ),
)
_CONTAINER_RESOURCES = (
    _Row("kube_pod_container_resource_limits", lambda pod: pod.limit, _MEMORY),
    _Row("kube_pod_container_resource_requests", lambda pod: pod.limit, _MEMORY, _REQUEST),
)
_POD = (
    _Row("kube_pod_labels", lambda _: 1),
    *(
        _Row("kube_pod_status_phase", partial(lambda p, _: p == "Running", phase), {"phase": phase})
        for phase in _PHASES
    ),
    *_condition("kube_pod_status_ready", "condition", lambda pod: pod.is_ready),
)
_DEPLOYMENT = (
    _Row("kube_deployment_spec_replicas", lambda _: 1),
    _Row("kube_deployment_status_replicas", lambda _: 1),
    _Row("kube_deployment_status_replicas_updated", lambda _: 1),
    _Row("kube_deployment_status_replicas_ready", lambda pod: pod.is_ready),
    _Row("kube_deployment_status_replicas_available", lambda pod: pod.is_ready),
    _Row("kube_deployment_status_replicas_unavailable", lambda pod: ~pod.is_ready),
)
_NODE_STATUS = (
    _Row("kube_node_status_capacity", _node_bytes, _MEMORY, _NODE),
    _Row(
        "kube_node_status_allocatable", lambda pod: np.floor(0.9 * _node_bytes(pod)), _MEMORY, _NODE
    ),
    *(
        row
        for name in _NODE_CONDITIONS
        for row in _condition(
            "kube_node_status_condition",
            "status",
            partial(lambda n, _: n == "Ready", name),
            condition=name,
        )
    ),
)
_NODE_EXPORTER = (
    _Row("node_memory_MemTotal_bytes", _node_bytes, caveat=_NODE),
    _Row("node_memory_MemAvailable_bytes", _available, caveat=_NODE),
    _Row("node_memory_MemFree_bytes", lambda pod: _available(pod) - pod.limit // 4, caveat=_NODE),
    _Row("node_memory_Cached_bytes", lambda pod: pod.limit // 4, caveat=_NODE),
    *(
        _Row(f"node_memory_{name}_bytes", lambda _: 0)
        for name in ("Buffers", "Slab", "SReclaimable", "SwapTotal", "SwapFree")
    ),
    _Row("node_vmstat_oom_kill", lambda pod: pod.oom_kills),
    _Row("node_vmstat_pgmajfault", lambda _: 0, caveat=_NODE),
)
_TIMESTAMPS = (START_TIME, "container_last_seen", "container_start_time_seconds")
_PAUSE_BYTES = 256 * 1024


class TypicalCluster:
    """Clusters name their exporters' jobs as they like, so these get the names that rules use."""

    def __init__(self, job: str, given: Labels, selectors: Iterable[Selector]) -> None:
        self._job, self._given, self._selectors = job, given, list(selectors)
        self.service_labels = self._labelled(
            {"job": job, "instance": f"{job}-0:8731"} | dict(given), "namespace", "pod", "container"
        )

    def scrape(self, pod: Pod) -> list[TimeSeries]:
        return [*self._service(pod), *self._cadvisor(pod), *self._kube_state(pod), *self._node(pod)]

    def _service(self, pod: Pod) -> Iterator[TimeSeries]:
        def labelled(name: str) -> Labels:
            """As in Prometheus, a target's label displaces the page's."""
            metric, own = split_name(name)
            target = self.service_labels
            kept = {f"exported_{key}" if key in target else key: text for key, text in own.items()}
            return {"__name__": metric, **kept, **target}

        yield _series(labelled("up"), pod, lambda: pod.is_ready)
        for name in pod.projection.names:
            values = partial(pod.projection.values, name)
            if name == START_TIME:
                yield _series(labelled(name), pod, lambda: _present(pod.is_ready, pod.started))
            else:
                yield _series(labelled(name), pod, partial(pod.of_service, values))
        # A rule about another ID policy has its data, and is merely silent.
        known = list(map(labelled, pod.projection.names))
        for labels in (
            {**k, "policy": policy} for k in known if "policy" in k for policy in POLICIES
        ):
            if labels not in known:
                yield _series(labels, pod, lambda: _ABSENT)

    def _cadvisor(self, pod: Pod) -> Iterator[TimeSeries]:
        target = {"instance": "node-0:10250"} | self._asked("container_", "job", "kubelet")
        target |= self._asked("container_", "metrics_path", "/metrics/cadvisor")

        def cgroup(
            own: Labels, names: Sequence[str], state: Callable[[], Cgroup], run: int | None = None
        ) -> Iterator[TimeSeries]:
            def values(row: ExporterMetric) -> ArrayLike:
                exists = run is None or pod.is_running & (pod.restarts == run)
                return _present(exists, row.values(state()))

            labels = self._labelled({**target, **own}, "namespace", "pod", "node", *names)
            for row in _CADVISOR:
                series = _series(
                    {"__name__": row.name, **labels}, pod, partial(values, row), row.caveat
                )
                yield replace(series, may_linger=run is not None)

        def whole() -> Cgroup:
            return Cgroup(pod, pod.memory + _PAUSE_BYTES, pod.limit, pod.oom_kills)

        def container() -> Cgroup:
            return Cgroup(pod, pod.memory, pod.limit, started=pod.started)

        for run in range(len(pod.starts)):  # each restart is a new container
            own = {"id": f"/kubepods/pod0/c{run}", "name": f"c{run}", "image": self._job}
            yield from cgroup(own, ["container"], container, run)
        yield from cgroup({"id": "/kubepods/pod0"}, [], whole)
        pause = {"id": "/kubepods/pod0/pause", "name": "pause", "image": "pause:3.10"}
        yield from cgroup(pause, [], lambda: Cgroup(pod, _PAUSE_BYTES, 0))

    def _kube_state(self, pod: Pod) -> Iterator[TimeSeries]:
        target = {"instance": "kube-state-metrics:8080"}
        target |= self._asked("kube_", "job", "kube-state-metrics")
        uid, replicas = {"uid": "pod0"}, f"{self._job}-1"
        owner = {"owner_kind": "ReplicaSet", "owner_name": replicas, "owner_is_controller": "true"}
        creator = {
            "created_by_kind": "ReplicaSet",
            "created_by_name": replicas,
            "host_network": "false",
        }
        deployment = owner | {"owner_kind": "Deployment", "owner_name": self._job}
        tables: Sequence[tuple[Sequence[ExporterMetric], Labels, str]] = (
            (_CONTAINER_STATUS, uid, "namespace pod container"),
            (_CONTAINER_RESOURCES, uid, "namespace pod container node"),
            (_POD, uid, "namespace pod"),
            ([_Row("kube_pod_info", lambda _: 1)], uid | creator, "namespace pod node"),
            ([_Row("kube_pod_owner", lambda _: 1)], uid | owner, "namespace pod"),
            (
                [_Row("kube_replicaset_owner", lambda _: 1)],
                deployment | {"replicaset": replicas},
                "namespace",
            ),
            (_DEPLOYMENT, {"deployment": self._job}, "namespace"),
            (_NODE_STATUS, {}, "node"),
        )
        for rows, own, names in tables:
            yield from _rows(rows, pod, self._labelled({**target, **own}, *names.split()))

    def _node(self, pod: Pod) -> Iterator[TimeSeries]:
        target = {"instance": "node-0:9100"} | self._asked("node_", "job", "node-exporter")
        yield from _rows(_NODE_EXPORTER, pod, self._labelled(target))
        uname = _Row(
            "node_uname_info", lambda _: 1, {"nodename": self._given.get("node", "node-0")}
        )
        yield from _rows([uname], pod, self._labelled(target))

    def _labelled(self, own: Labels, *names: str) -> Labels:
        """--label renames the pod's own labels where a series has them, and adds any other."""
        usual = {
            "namespace": "default",
            "pod": f"{self._job}-0",
            "container": self._job,
            "node": "node-0",
        }
        given = {k: v for k, v in self._given.items() if k in names or k not in usual}
        return {k: v for k, v in {**own, **{n: usual[n] for n in names}, **given}.items() if v}

    def _asked(self, prefix: str, label: str, usual: str) -> dict[str, str]:
        values = Counter(
            value
            for selector in self._selectors
            for name, operator, value in selector.matchers
            if (selector.metric or "").startswith(prefix) and (name, operator) == (label, "=")
        )
        return {label: max(values, key=values.__getitem__, default=usual)}


def _rows(rows: Iterable[ExporterMetric], pod: Pod, target: Labels) -> Iterator[TimeSeries]:
    for row in rows:
        labels = {"__name__": row.name, **row.labels, **target}
        yield _series(labels, pod, partial(row.values, pod), row.caveat)


def _series(
    labels: Labels, pod: Pod, values: Callable[[], ArrayLike], caveat: str = ""
) -> TimeSeries:
    def load() -> tuple[Floats, Floats]:
        return pod.times, np.broadcast_to(np.asarray(values(), float), pod.times.shape)

    return TimeSeries(labels, load, labels["__name__"] in _TIMESTAMPS, caveat)
