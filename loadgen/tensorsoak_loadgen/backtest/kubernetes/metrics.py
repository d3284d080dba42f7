"""Each exporter's series, as a function of the pod. To add a series, add a row.

The typical cluster has every row. A history's series change by as much as the failure changes
their row.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tensorsoak_judge.model import Floats
from tensorsoak_judge.sources import START_TIME
from tensorsoak_loadgen.backtest.incident import Labels
from tensorsoak_loadgen.backtest.kubernetes.pod import Pod

ABSENT = np.nan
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
_PAUSE_BYTES = 256 * 1024


@dataclass(frozen=True)
class Cgroup:
    """cAdvisor reports on each container, on the pause container, and on the pod as a whole."""

    pod: Pod
    used: Floats | float
    limit: float = 0
    cache: float = 0
    oom_kills: Floats | float = 0
    started: Floats | float = 0

    @classmethod
    def of_container(cls, pod: Pod) -> "Cgroup":
        return cls(pod, pod.memory, pod.limit, pod.page_cache, started=pod.started)

    @classmethod
    def of_pod(cls, pod: Pod) -> "Cgroup":
        return cls(pod, pod.memory + _PAUSE_BYTES, pod.limit, pod.page_cache, pod.oom_kills)

    @classmethod
    def of_pause(cls, pod: Pod) -> "Cgroup":
        return cls(pod, _PAUSE_BYTES)


Values = Callable[[Any], ArrayLike] | float
"""Of a Pod, or for cAdvisor of a Cgroup. NaN where the series is absent."""


@dataclass(frozen=True)
class Row:
    metric: str
    values: Values
    labels: Labels = field(default_factory=dict)
    """In a value, `{job}` and `{node}` stand for those names."""
    caveat: str = ""
    is_timestamp: bool = False

    def of(self, subject: Pod | Cgroup) -> ArrayLike:
        return self.values(subject) if callable(self.values) else self.values


def present(condition: ArrayLike, value: ArrayLike = 1) -> Floats:
    return np.where(condition, value, ABSENT)


def _node_bytes(pod: Pod) -> float:
    return _NODE_LIMITS * pod.limit


def _allocatable(pod: Pod) -> int:
    return int(0.9 * _node_bytes(pod))


def _available(pod: Pod) -> Floats:
    return _allocatable(pod) - pod.memory


def _by_label(metric: str, label: str, values: dict[str, Values]) -> Iterator[Row]:
    return (Row(metric, each, {label: value}) for value, each in values.items())


def _reasons(metric: str, applies: Callable[[Pod], Any]) -> Iterator[Row]:
    reasons: dict[str, Values] = {
        "OOMKilled": lambda pod: present(applies(pod) & pod.was_oom_killed),
        "Error": lambda pod: present(applies(pod) & (not pod.was_oom_killed)),
        **dict.fromkeys(("Completed", "ContainerCannotRun"), ABSENT),
    }
    return _by_label(metric, "reason", reasons)


def _owner(kind: str, name: str) -> dict[str, str]:
    return {"owner_kind": kind, "owner_name": name, "owner_is_controller": "true"}


UP = Row("up", lambda pod: pod.is_ready)
STARTED = Row(START_TIME, lambda pod: present(pod.is_ready, pod.started), is_timestamp=True)
RESTARTS = Row("kube_pod_container_status_restarts_total", lambda pod: pod.restarts)
LAST_TERMINATION = (
    *_reasons("kube_pod_container_status_last_terminated_reason", lambda pod: pod.restarts > 0),
    Row(
        "kube_pod_container_status_last_terminated_exitcode",
        lambda pod: present(pod.restarts > 0, 137 if pod.was_oom_killed else 1),
    ),
)
"""A crash brings these into being, so a history may lack them."""

CADVISOR = (
    Row("container_memory_working_set_bytes", lambda c: c.used),
    Row("container_memory_rss", lambda c: c.used),
    Row("container_memory_cache", lambda c: c.cache, caveat=_CACHE),
    Row(
        "container_memory_usage_bytes",
        lambda c: np.minimum(c.used + c.cache, c.pod.limit),
        caveat=_CACHE,
    ),
    Row("container_spec_memory_limit_bytes", lambda c: c.limit, caveat=_SPEC),
    Row("container_oom_events_total", lambda c: c.oom_kills, caveat=_OOM_EVENTS),
    Row("container_last_seen", lambda c: np.floor(c.pod.times), is_timestamp=True),
    Row("container_start_time_seconds", lambda c: np.floor(c.started), is_timestamp=True),
)
KUBE_STATE = {
    ("namespace", "pod", "uid", "container"): (
        RESTARTS,
        Row("kube_pod_container_status_ready", lambda pod: pod.is_ready),
        Row("kube_pod_container_status_running", lambda pod: pod.is_running),
        Row("kube_pod_container_status_waiting", lambda pod: pod.is_backing_off),
        *_by_label(
            "kube_pod_container_status_waiting_reason",
            "reason",
            {"CrashLoopBackOff": lambda pod: present(pod.is_backing_off)}
            | dict.fromkeys(_OTHER_WAITS, ABSENT),
        ),
        *_reasons(
            "kube_pod_container_status_terminated_reason",
            lambda pod: ~pod.is_running & ~pod.is_backing_off,
        ),
        *LAST_TERMINATION,
    ),
    ("namespace", "pod", "uid", "container", "node"): (
        Row("kube_pod_container_resource_limits", lambda pod: pod.limit, _MEMORY),
        Row("kube_pod_container_resource_requests", lambda pod: pod.limit, _MEMORY, _REQUEST),
    ),
    ("namespace", "pod", "uid"): (
        Row("kube_pod_labels", 1),
        *(Row("kube_pod_status_phase", each == "Running", {"phase": each}) for each in _PHASES),
        *_by_label(
            "kube_pod_status_ready",
            "condition",
            {"true": lambda pod: pod.is_ready, "false": lambda pod: ~pod.is_ready, "unknown": 0},
        ),
        Row("kube_pod_owner", 1, _owner("ReplicaSet", "{job}-1")),
    ),
    ("namespace", "pod", "uid", "node"): (
        Row(
            "kube_pod_info",
            1,
            {
                "created_by_kind": "ReplicaSet",
                "created_by_name": "{job}-1",
                "host_network": "false",
            },
        ),
    ),
    ("namespace", "replicaset"): (Row("kube_replicaset_owner", 1, _owner("Deployment", "{job}")),),
    ("namespace", "deployment"): (
        Row("kube_deployment_spec_replicas", 1),
        Row("kube_deployment_status_replicas", 1),
        Row("kube_deployment_status_replicas_updated", 1),
        Row("kube_deployment_status_replicas_ready", lambda pod: pod.is_ready),
        Row("kube_deployment_status_replicas_available", lambda pod: pod.is_ready),
        Row("kube_deployment_status_replicas_unavailable", lambda pod: ~pod.is_ready),
    ),
    ("node",): (
        Row("kube_node_status_capacity", _node_bytes, _MEMORY, _NODE),
        Row("kube_node_status_allocatable", _allocatable, _MEMORY, _NODE),
        *(
            Row("kube_node_status_condition", holds, {"condition": name, "status": status})
            for name in _NODE_CONDITIONS
            for status, holds in {
                "true": name == "Ready",
                "false": name != "Ready",
                "unknown": 0,
            }.items()
        ),
    ),
}
"""By the labels that say which object a row is about."""
NODE_EXPORTER = (
    Row("node_memory_MemTotal_bytes", _node_bytes, caveat=_NODE),
    Row("node_memory_MemAvailable_bytes", _available, caveat=_NODE),
    Row("node_memory_MemFree_bytes", lambda pod: _available(pod) - pod.limit // 4, caveat=_NODE),
    Row("node_memory_Cached_bytes", lambda pod: pod.limit // 4, caveat=_NODE),
    *(
        Row(f"node_memory_{name}_bytes", 0)
        for name in ("Buffers", "Slab", "SReclaimable", "SwapTotal", "SwapFree")
    ),
    Row("node_vmstat_oom_kill", lambda pod: pod.oom_kills),
    Row("node_vmstat_pgmajfault", 0, caveat=_NODE),
    Row("node_uname_info", 1, {"nodename": "{node}"}),
)
