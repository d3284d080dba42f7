"""What Prometheus would scrape on a typical cluster: the service, and three exporters."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from tensorsoak_judge.model import Floats, join_name, split_name
from tensorsoak_loadgen.backtest.incident import OUT_OF_MEMORY, Labels, TimeSeries
from tensorsoak_loadgen.backtest.kubernetes import metrics
from tensorsoak_loadgen.backtest.kubernetes.metrics import Cgroup, Row, present
from tensorsoak_loadgen.backtest.kubernetes.pod import Pod
from tensorsoak_loadgen.backtest.rules.selector import Selector
from tensorsoak_loadgen.backtest.simulate.projection import Projection
from tensorsoak_loadgen.scenario.model import POLICIES

_CADVISOR_LAG_SECONDS = 12.5


class TypicalCluster:
    """Clusters name their exporters' jobs as they like, so these get the names that rules use."""

    def __init__(self, job: str, given: Labels, selectors: Iterable[Selector]) -> None:
        self._job, self._given, self._selectors = job, given, list(selectors)
        self._usual = {
            "namespace": "default",
            "pod": f"{job}-0",
            "container": job,
            "node": "node-0",
        }
        self.service_labels = self._labelled(
            {"job": job, "instance": f"{job}-0:8731"} | dict(given), "namespace", "pod", "container"
        )

    def scrape(self, projection: Projection, times: Floats, end: float) -> list[TimeSeries]:
        """Every restart repeats the first run."""
        pod = Pod(
            times,
            projection.memory_limit,
            held=lambda pod: projection.held(np.maximum(pod.age - _CADVISOR_LAG_SECONDS, 0)),
            lifetime=projection.crash or np.inf,
            crashes_until=end,
            was_oom_killed=projection.failure == OUT_OF_MEMORY,
            page_cache=projection.healthy_bytes // 50,
        )
        return [
            *self._service(projection, pod),
            *self._cadvisor(pod),
            *self._kube_state(pod),
            *self._node(pod),
        ]

    def _service(self, projection: Projection, pod: Pod) -> Iterator[TimeSeries]:
        def values(name: str, pod: Pod) -> Floats:
            return present(pod.is_ready, projection.values(name, np.maximum(pod.age, 0)))

        rows, target = {"up": metrics.UP}, self.service_labels
        for name in projection.names:
            metric, own = split_name(name)
            # As in Prometheus, a target's label displaces the page's.
            own = {f"exported_{key}" if key in target else key: text for key, text in own.items()}
            is_start = name == metrics.STARTED.metric
            row = metrics.STARTED if is_start else Row(metric, partial(values, name), own)
            # A rule about another ID policy has its data, and is merely silent.
            for other in (own | {"policy": policy} for policy in POLICIES if "policy" in own):
                rows.setdefault(join_name(metric, other), Row(metric, metrics.ABSENT, other))
            rows[join_name(metric, own)] = row
        return (_series(row, {**row.labels, **target}, pod) for row in rows.values())

    def _cadvisor(self, pod: Pod) -> Iterator[TimeSeries]:
        target = {"instance": "node-0:10250"} | self._asked("container_", "job", "kubelet")
        target |= self._asked("container_", "metrics_path", "/metrics/cadvisor")

        def values(row: Row, cgroup: Callable[[Pod], Cgroup], run: int | None, pod: Pod) -> Floats:
            exists = run is None or pod.is_running & (pod.restarts == run)
            return present(exists, row.of(cgroup(pod)))

        def series(
            own: Labels, cgroup: Callable[[Pod], Cgroup], run: int | None = None
        ) -> Iterator[TimeSeries]:
            names = ["namespace", "pod", "node", *["container"] * (run is not None)]
            labels = self._labelled({**target, **own}, *names)
            for row in metrics.CADVISOR:
                one = _series(replace(row, values=partial(values, row, cgroup, run)), labels, pod)
                yield replace(one, may_linger=run is not None)

        for run in range(len(pod.starts)):  # each restart is a new container
            own = {"id": f"/kubepods/pod0/c{run}", "name": f"c{run}", "image": self._job}
            yield from series(own, Cgroup.of_container, run)
        yield from series({"id": "/kubepods/pod0"}, Cgroup.of_pod)
        pause = {"id": "/kubepods/pod0/pause", "name": "pause", "image": "pause:3.10"}
        yield from series(pause, Cgroup.of_pause)

    def _kube_state(self, pod: Pod) -> Iterator[TimeSeries]:
        target = {"instance": "kube-state-metrics:8080"}
        target |= self._asked("kube_", "job", "kube-state-metrics")
        objects = {"uid": "pod0", "deployment": self._job, "replicaset": f"{self._job}-1"}
        for names, rows in metrics.KUBE_STATE.items():
            own = {name: value for name, value in objects.items() if name in names}
            yield from self._rows(rows, pod, self._labelled(target | own, *names))

    def _node(self, pod: Pod) -> Iterator[TimeSeries]:
        target = {"instance": "node-0:9100"} | self._asked("node_", "job", "node-exporter")
        return self._rows(metrics.NODE_EXPORTER, pod, self._labelled(target))

    def _rows(self, rows: Iterable[Row], pod: Pod, target: Labels) -> Iterator[TimeSeries]:
        names = {**self._usual, **self._given, "job": self._job}
        for row in rows:
            own = {label: text.format_map(names) for label, text in row.labels.items()}
            yield _series(row, {**own, **target}, pod)

    def _labelled(self, own: Labels, *names: str) -> Labels:
        """--label renames the pod's own labels where a series has them, and adds any other."""
        usual = {name: self._usual[name] for name in names if name in self._usual}
        given = {k: v for k, v in self._given.items() if k in names or k not in self._usual}
        return {k: v for k, v in {**own, **usual, **given}.items() if v}

    def _asked(self, prefix: str, label: str, usual: str) -> dict[str, str]:
        values = Counter(
            value
            for selector in self._selectors
            for name, operator, value in selector.matchers
            if (selector.metric or "").startswith(prefix) and (name, operator) == (label, "=")
        )
        return {label: max(values, key=values.__getitem__, default=usual)}


def _series(row: Row, labels: Labels, pod: Pod) -> TimeSeries:
    def load() -> tuple[Floats, Floats]:
        return pod.times, np.broadcast_to(np.asarray(row.of(pod), float), pod.times.shape)

    return TimeSeries({"__name__": row.metric, **labels}, load, row.is_timestamp, row.caveat)
