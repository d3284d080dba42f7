"""What Prometheus would scrape: the service under a supervisor, and what Kubernetes says of it."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from promql_parser import MatchOp, VectorSelector

from tensorsoak_judge.model import Floats, split_name
from tensorsoak_judge.sources import START_TIME
from tensorsoak_loadgen.backtest.incident import OUT_OF_MEMORY, Labels, TimeSeries
from tensorsoak_loadgen.backtest.simulate.projection import Projection
from tensorsoak_loadgen.scenario.model import POLICIES

RESTART_SECONDS = 10.0
"""The kubelet's first back-off."""
WORKING_SET = "container_memory_working_set_bytes"
SPEC_LIMIT = "container_spec_memory_limit_bytes"
_LIMITS = "kube_pod_container_resource_limits"
_RESTARTS = "kube_pod_container_status_restarts_total"
_REASON = "kube_pod_container_status_last_terminated_reason"


@dataclass(frozen=True)
class TargetLabels:
    """The labels that each of the three targets gives its series."""

    service: Labels
    cadvisor: Labels
    kube_state: Labels


def target_labels(job: str, given: Labels, selectors: Iterable[VectorSelector]) -> TargetLabels:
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
    return TargetLabels(
        *(
            {name: value for name, value in (own | pod).items() if value}
            for own in ({"job": job, "instance": f"{job}-0:8731"}, cadvisor, kube_state)
        )
    )


def scrape(projection: Projection, targets: TargetLabels, scrapes: Floats) -> list[TimeSeries]:
    """Each restart repeats the first run. A series that could appear is listed, even if empty."""
    crash = np.inf if projection.crash is None else projection.crash
    period = crash + RESTART_SECONDS
    reason = "OOMKilled" if projection.failure == OUT_OF_MEMORY else "Error"

    def while_alive(values: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
        return lambda times: np.where(times % period < crash, values(times % period), np.nan)

    def limit(times: Floats) -> Floats:
        return np.full(len(times), float(projection.memory_limit))

    def started(times: Floats) -> Floats:
        return np.where(times % period < crash, times - times % period, np.nan)

    def terminated(wanted: str, times: Floats) -> Floats:
        return np.where((times >= period) & (wanted == reason), 1, np.nan)

    def scraped(labels: Labels, values: Callable[[Floats], Floats]) -> TimeSeries:
        is_timestamp = labels["__name__"] == START_TIME
        return TimeSeries(labels, lambda: (scrapes, values(scrapes)), is_timestamp)

    def service(name: str) -> TimeSeries:
        metric, own = split_name(name)
        values = started if metric == START_TIME else while_alive(partial(projection.values, name))
        return scraped(_labels(metric, own, targets.service), values)

    series = [
        *map(service, projection.names),
        scraped(
            _labels("up", {}, targets.service), lambda t: np.where(t % period < crash, 1.0, 0.0)
        ),
        scraped(_labels(WORKING_SET, {}, targets.cadvisor), while_alive(projection.held)),
        scraped(_labels(SPEC_LIMIT, {}, targets.cadvisor), while_alive(limit)),
        scraped(
            _labels(_LIMITS, {"resource": "memory", "unit": "byte"}, targets.kube_state), limit
        ),
        scraped(_labels(_RESTARTS, {}, targets.kube_state), lambda times: np.floor(times / period)),
    ]
    for each in ("OOMKilled", "Error"):
        labels = _labels(_REASON, {"reason": each}, targets.kube_state)
        series.append(scraped(labels, partial(terminated, each)))
    # A rule about another ID policy has its data, and is merely silent.
    known = [one.labels for one in series]
    others = ({**one, "policy": policy} for one in known if "policy" in one for policy in POLICIES)
    return series + [
        scraped(one, lambda times: times * np.nan) for one in others if one not in known
    ]


def _labels(metric: str, own: Labels, target: Labels) -> Labels:
    """As in Prometheus, a target's label displaces the page's."""
    kept = {f"exported_{name}" if name in target else name: value for name, value in own.items()}
    return {"__name__": metric, **kept, **target}
