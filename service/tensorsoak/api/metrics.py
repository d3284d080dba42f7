"""The Prometheus collector. A scrape reads one snapshot, so its gauges belong together."""

from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate
from typing import Any

from prometheus_client import CollectorRegistry, PlatformCollector, ProcessCollector
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from tensorsoak import __version__
from tensorsoak.faults.catalog import FAULTS
from tensorsoak.training.snapshot import NEVER_ARMED, STEP_SECONDS_BOUNDS, Snapshot, State

# Metric name, snapshot field, help. A field that is None leaves its gauge out.
GAUGES = (
    ("logical_tensors", "logical", "Tensors that the host believes exist."),
    ("native_tensors", "native", "Entries in the C handle table."),
    ("live_tensors", "live", "C tensor objects not yet freed, orphans included."),
    ("native_bytes", "native_bytes", "Memory that the C core holds."),
    ("host_bytes", "host_bytes", "Host memory that counts toward the memory limit."),
    ("function_instances", "function_instances", "Instances in the native function runtime."),
    ("memory_limit_bytes", "memory_limit_bytes", "Held memory at which the run fails."),
    ("next_id", "next_id", "Where the ID counter stands."),
    ("ids_until_wrap", "ids_until_wrap", "IDs left before the counter turns negative."),
    ("episode_return", "mean_return", "Mean return of the last 100 episodes."),
)


def create_registry(read_snapshot: Callable[[], Snapshot]) -> CollectorRegistry:
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    PlatformCollector(registry=registry)
    registry.register(SnapshotCollector(read_snapshot))
    return registry


class SnapshotCollector(Collector):
    def __init__(self, read_snapshot: Callable[[], Snapshot]) -> None:
        self._read_snapshot = read_snapshot

    def collect(self) -> Iterator[Metric]:
        now = self._read_snapshot()
        for name, field, help in GAUGES:
            if (value := getattr(now, field)) is not None:
                yield GaugeMetricFamily(f"tensorsoak_{name}", help, value)
        yield from _progress(now)
        states = {state: state is now.state for state in State}
        yield _by("state", GaugeMetricFamily, "state", "1 for the trainer's state.", states)
        yield _by("kind", CounterMetricFamily, "errors", "Errors that ended a run.", now.errors)
        yield _by("kind", CounterMetricFamily, "events", "Logged events.", now.event_totals)
        yield from _faults(now)
        info = GaugeMetricFamily(
            "tensorsoak_info", "The ID policy and the version.", labels=["policy", "version"]
        )
        info.add_metric([now.policy, __version__], 1)
        yield info


def _progress(now: Snapshot) -> Iterator[Metric]:
    yield CounterMetricFamily(
        "tensorsoak_handles_allocated",
        "Handles that the trainer and the faults have allocated.",
        now.handles_allocated,
    )
    yield CounterMetricFamily("tensorsoak_steps", "Training steps.", sum(now.step_counts))
    bounds = [*map(floatToGoString, STEP_SECONDS_BOUNDS), "+Inf"]
    yield HistogramMetricFamily(
        "tensorsoak_step_duration_seconds",
        "Time that a step takes.",
        buckets=list(zip(bounds, accumulate(now.step_counts), strict=True)),
        sum_value=now.step_seconds,
    )


def _faults(now: Snapshot) -> Iterator[Metric]:
    states = {name: now.faults.get(name, NEVER_ARMED) for name in FAULTS}
    armed = {name: state.parameters is not None for name, state in states.items()}
    fired = {name: state.fired_ever for name, state in states.items()}
    yield _by("fault", GaugeMetricFamily, "fault_armed", "1 while the fault is armed.", armed)
    yield _by("fault", CounterMetricFamily, "fault_fired", "Times that the fault has run.", fired)


def _by(
    label: str,
    family: type[GaugeMetricFamily | CounterMetricFamily],
    name: str,
    help: str,
    values: Mapping[Any, float],
) -> Metric:
    metric = family(f"tensorsoak_{name}", help, labels=[label])
    for key, value in values.items():
        metric.add_metric([str(key)], value)
    return metric
