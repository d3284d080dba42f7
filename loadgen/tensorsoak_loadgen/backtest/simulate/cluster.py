"""What Prometheus would scrape: the service under a supervisor, and what Kubernetes says of it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from promql_parser import MatchOp, VectorSelector

from tensorsoak_judge.model import Floats, split_name
from tensorsoak_judge.sources import START_TIME
from tensorsoak_loadgen.backtest.simulate.measurement import OUT_OF_MEMORY
from tensorsoak_loadgen.backtest.simulate.projection import Projection
from tensorsoak_loadgen.scenario.model import POLICIES

RESTART_SECONDS = 10.0
"""The kubelet's first back-off."""
WORKING_SET = "container_memory_working_set_bytes"
SPEC_LIMIT = "container_spec_memory_limit_bytes"
_LIMITS = "kube_pod_container_resource_limits"
_RESTARTS = "kube_pod_container_status_restarts_total"
_REASON = "kube_pod_container_status_last_terminated_reason"

Labels = Mapping[str, str]
"""With the metric as `__name__`."""


@dataclass(frozen=True)
class Scraped:
    labels: Labels
    values: Callable[[Floats], Floats]
    """At times since the process first started. NaN where it is absent."""
    is_a_time: bool = False
    """Its values are on that clock too."""


@dataclass(frozen=True)
class Setup:
    """The labels that each of the three targets gives its series."""

    service: Labels
    cadvisor: Labels
    kube_state: Labels


def setup_for(job: str, given: Labels, selectors: Iterable[VectorSelector]) -> Setup:
    """Clusters name their exporters' jobs as they like, so these get the names that rules use."""
    pod = {"namespace": "default", "pod": f"{job}-0", "container": job} | dict(given)
    selectors = list(selectors)

    def asked_of(metrics: tuple[str, ...], label: str, usual: str) -> dict[str, str]:
        values = Counter(
            matcher.value
            for selector in selectors
            for matcher in selector.matchers.matchers
            if selector.name in metrics and (matcher.name, matcher.op) == (label, MatchOp.Equal)
        )
        return {label: max(values, key=values.__getitem__, default=usual)}

    containers = (WORKING_SET, SPEC_LIMIT)
    cadvisor = {"instance": "node-0:10250", "node": "node-0", "image": job, "name": pod["pod"]}
    cadvisor |= {"id": f"/kubepods/{pod['pod']}"} | asked_of(containers, "job", "kubelet")
    cadvisor |= asked_of(containers, "metrics_path", "/metrics/cadvisor")
    kube_state = {"instance": "kube-state-metrics:8080", "node": "node-0"}
    kube_state |= asked_of((_LIMITS, _RESTARTS, _REASON), "job", "kube-state-metrics")
    return Setup(
        *(
            {name: value for name, value in (own | pod).items() if value}
            for own in ({"job": job, "instance": f"{job}-0:8731"}, cadvisor, kube_state)
        )
    )


def scraped_series(projection: Projection, setup: Setup) -> list[Scraped]:
    """Each life of the process is like the first. What could exist is listed, if always absent."""
    crash = np.inf if projection.crash is None else projection.crash
    life = crash + RESTART_SECONDS
    reason = "OOMKilled" if projection.failure == OUT_OF_MEMORY else "Error"

    def while_alive(values: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
        return lambda times: np.where(times % life < crash, values(times % life), np.nan)

    def is_up(times: Floats) -> Floats:
        return np.where(times % life < crash, 1.0, 0.0)

    def limit(times: Floats) -> Floats:
        return np.full(len(times), float(projection.memory_limit))

    def started(times: Floats) -> Floats:
        return np.where(times % life < crash, times - times % life, np.nan)

    def terminated(wanted: str, times: Floats) -> Floats:
        return np.where((times >= life) & (wanted == reason), 1, np.nan)

    def service() -> Iterator[Scraped]:
        for name in projection.names:
            metric, own = split_name(name)
            labels = _labels(metric, own, setup.service)
            if metric == START_TIME:
                yield Scraped(labels, started, is_a_time=True)
            else:
                yield Scraped(labels, while_alive(partial(projection.values, name)))

    series = [
        *service(),
        Scraped(_labels("up", {}, setup.service), is_up),
        Scraped(_labels(WORKING_SET, {}, setup.cadvisor), while_alive(projection.held)),
        Scraped(_labels(SPEC_LIMIT, {}, setup.cadvisor), while_alive(limit)),
        Scraped(_labels(_LIMITS, {"resource": "memory", "unit": "byte"}, setup.kube_state), limit),
        Scraped(_labels(_RESTARTS, {}, setup.kube_state), lambda times: np.floor(times / life)),
    ]
    for each in ("OOMKilled", "Error"):
        labels = _labels(_REASON, {"reason": each}, setup.kube_state)
        series.append(Scraped(labels, partial(terminated, each)))
    return series


def possible_labels(series: Iterable[Scraped]) -> list[Labels]:
    """A rule about another ID policy has its data, and is merely silent."""
    found = [each.labels for each in series]
    return found + [{**one, "policy": p} for one in found if "policy" in one for p in POLICIES]


def _labels(metric: str, own: Labels, target: Labels) -> Labels:
    """As in Prometheus, a target's label displaces the page's."""
    kept = {f"exported_{name}" if name in target else name: value for name, value in own.items()}
    return {"__name__": metric, **kept, **target}
