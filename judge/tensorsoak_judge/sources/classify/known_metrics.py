"""The metrics of the common clients and exporters: what each means, and which are watched."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from tensorsoak_judge.model.labels import selects, split_name
from tensorsoak_judge.model.recording import Role, Unit


@dataclass(frozen=True)
class KnownMetric:
    role: Role
    unit: Unit
    scale: float = 1
    """A value times this is in `unit`."""


RESIDENT = "process_resident_memory_bytes"
START_TIME = "process_start_time_seconds"
FAILED = 'tensorsoak_state{state="failed"}'

_MEMORY = KnownMetric(Role.MEMORY, Unit.BYTES)
_FREE = KnownMetric(Role.FREE_MEMORY, Unit.BYTES)
_RESOURCE = KnownMetric(Role.RESOURCE, Unit.COUNT)
_SIZE = KnownMetric(Role.OTHER, Unit.BYTES)
_MEBIBYTE = 1 << 20

WATCHED = {
    # Where a page has too many series, the earlier metrics are kept.
    RESIDENT: _MEMORY,
    "tensorsoak_logical_tensors": KnownMetric(Role.LOGICAL, Unit.COUNT),
    "tensorsoak_native_tensors": KnownMetric(Role.NATIVE, Unit.COUNT),
    "tensorsoak_live_tensors": KnownMetric(Role.LIVE, Unit.COUNT),
    "tensorsoak_native_bytes": KnownMetric(Role.NATIVE_BYTES, Unit.BYTES),
    "process_open_fds": _RESOURCE,
    # Go
    "go_memstats_heap_alloc_bytes": _MEMORY,
    "go_memstats_heap_inuse_bytes": _MEMORY,
    "go_goroutines": _RESOURCE,
    "go_threads": _RESOURCE,
    # Node's prom-client, whose gauges of handles end in _total
    "nodejs_heap_size_used_bytes": _MEMORY,
    "nodejs_external_memory_bytes": _MEMORY,
    "nodejs_active_handles_total": _RESOURCE,
    "nodejs_active_resources_total": _RESOURCE,
    # Micrometer
    "jvm_memory_used_bytes": _MEMORY,
    "jvm_gc_live_data_size_bytes": _MEMORY,
    "jvm_buffer_memory_used_bytes": _MEMORY,
    "jvm_threads_live_threads": _RESOURCE,
    "process_files_open_files": _RESOURCE,
    # Prometheus's Java client
    "jvm_memory_bytes_used": _MEMORY,
    "jvm_threads_current": _RESOURCE,
    # prometheus-net
    "process_working_set_bytes": _MEMORY,
    "process_private_memory_bytes": _MEMORY,
    "dotnet_total_memory_bytes": _MEMORY,
    "process_open_handles": _RESOURCE,
    "process_num_threads": _RESOURCE,
    # OpenTelemetry, from .NET 9 on and before it
    "dotnet_process_memory_working_set_bytes": _MEMORY,
    "dotnet_gc_last_collection_heap_size_bytes": _MEMORY,
    "process_runtime_dotnet_gc_objects_size_bytes": _MEMORY,
    "process_runtime_dotnet_gc_heap_size_bytes": _MEMORY,
    "process_memory_usage_bytes": _MEMORY,
    "process_thread_count": _RESOURCE,
    "process_threads": _RESOURCE,
    # cAdvisor and the kubelet
    "container_memory_working_set_bytes": _MEMORY,
    "container_file_descriptors": _RESOURCE,
    "container_threads": _RESOURCE,
    # NVIDIA's DCGM exporter, and the node exporter
    "DCGM_FI_DEV_FB_USED": KnownMetric(Role.MEMORY, Unit.BYTES, _MEBIBYTE),
    "node_memory_MemAvailable_bytes": _FREE,
}
SIGNALS = {
    "tensorsoak_steps_total": KnownMetric(Role.PROGRESS, Unit.COUNT),
    FAILED: KnownMetric(Role.FAILED, Unit.UNKNOWN),
    'tensorsoak_state{state="paused"}': KnownMetric(Role.PAUSED, Unit.UNKNOWN),
    START_TIME: KnownMetric(Role.START_TIME, Unit.UNKNOWN),
    "container_start_time_seconds": KnownMetric(Role.START_TIME, Unit.UNKNOWN),
    "up": KnownMetric(Role.UP, Unit.UNKNOWN),
    "tensorsoak_next_id": KnownMetric(Role.NEXT_ID, Unit.COUNT),
    "tensorsoak_ids_until_wrap": KnownMetric(Role.IDS_LEFT, Unit.COUNT),
    "tensorsoak_info": KnownMetric(Role.POLICY, Unit.UNKNOWN),
}
"""Watched too, to tell a crash or a stall, and to forecast a wrap."""

_NOT_WATCHED = {
    "container_memory_rss": _MEMORY,
    "container_memory_cache": _MEMORY,
    "container_memory_swap": _MEMORY,
    "container_sockets": _RESOURCE,
    "container_processes": _RESOURCE,
    "DCGM_FI_DEV_FB_FREE": KnownMetric(Role.FREE_MEMORY, Unit.BYTES, _MEBIBYTE),
    "DCGM_FI_DEV_FB_TOTAL": KnownMetric(Role.OTHER, Unit.BYTES, _MEBIBYTE),
    "node_memory_MemFree_bytes": _FREE,
    "node_memory_SwapFree_bytes": _FREE,
    "node_filefd_allocated": _RESOURCE,
    "process_max_fds": KnownMetric(Role.OTHER, Unit.COUNT),
    "process_files_max_files": KnownMetric(Role.OTHER, Unit.COUNT),
    "kube_pod_container_status_restarts_total": KnownMetric(Role.RESTART_COUNT, Unit.COUNT),
    'kube_pod_container_resource_limits{resource="memory"}': _SIZE,
    'kube_pod_container_resource_requests{resource="memory"}': _SIZE,
}

_YOUNG_POOL = "(?i).*(eden|survivor|young|nursery).*"
_CODE_POOL = "(?i).*(code ?(heap|cache)|compressed class).*"
_SKIPPED = {
    "the young generations, which fill with garbage between collections": (
        f'jvm_memory_used_bytes{{id=~"{_YOUNG_POOL}"}}',
        f'jvm_memory_used_bytes{{jvm_memory_pool_name=~"{_YOUNG_POOL}"}}',
        '{__name__=~".*dotnet.*",generation=~"gen[01]"}',
        '{__name__=~".*dotnet.*",gc_heap_generation=~"gen[01]"}',
    ),
    "the JVM's compiled code and class pointers, which grow for hours as it warms up": (
        f'jvm_memory_used_bytes{{id=~"{_CODE_POOL}"}}',
        f'jvm_memory_used_bytes{{jvm_memory_pool_name=~"{_CODE_POOL}"}}',
        '{__name__=~"jvm_memory_.*",area="nonheap",id=""}',
    ),
    "pause containers, and cgroups that are no container": (
        '{__name__=~"container_.*",container="POD"}',
        '{__name__=~"container_.*",container="",pod!=""}',
        '{__name__=~"container_.*",image=~"(.*/)?pause(-amd64|-arm64)?([:@].*)?"}',
        '{__name__=~"container_.*",container="",name="",image="",id=~"/.*"}',
    ),
}
"""Series of the watched metrics that would raise false alarms, or that duplicate others."""

_ALL = WATCHED | SIGNALS | _NOT_WATCHED


@lru_cache(maxsize=8192)
def known(name: str) -> KnownMetric | None:
    """What a series is, if its metric is one of these. The name may have labels."""
    metric = split_name(name)[0]
    selectors = (selector for selector in _ALL if selector.partition("{")[0] == metric)
    return next((_ALL[selector] for selector in selectors if selects(selector, name)), None)


def skipped_among(names: Iterable[str]) -> dict[str, str]:
    """The series that are not judged by default, each with the group that it belongs to.

    One is skipped only if another stands for it: a series of its metric, and of its pod if it
    has one. So a pod's cgroup is judged if its containers are missing.
    """
    groups = {name: _group_of(name) for name in names}
    judged = {_metric_and_pod(name) for name, group in groups.items() if not group}
    judged |= {(metric, ()) for metric, _ in judged}
    return {n: group for n, group in groups.items() if group and _metric_and_pod(n) in judged}


@lru_cache(maxsize=8192)
def _group_of(name: str) -> str | None:
    groups = _SKIPPED.items()
    return next((group for group, which in groups if any(selects(s, name) for s in which)), None)


def _metric_and_pod(name: str) -> tuple[str, tuple[str | None, ...]]:
    metric, labels = split_name(name)
    pod = labels.get("pod") or labels.get("pod_name")
    return metric, (labels.get("cluster"), labels.get("namespace"), pod) if pod else ()
