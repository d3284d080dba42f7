"""Containers' restarts: from the new labels that a restart brings, or from a restart counter."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tensorsoak_judge.model.labels import join_name, unjoin_name
from tensorsoak_judge.model.recording import SIGNAL_ROLES, Floats, Recording, Role, Series
from tensorsoak_judge.sources.classify.metrics import target_of

LOOKBACK_SECONDS = 300
"""How long Prometheus repeats the last sample of a series that has ended."""

_NO_RESTART = "it counted no restart"
_POD_LABELS = {"pod", "pod_name", "kubernetes_pod_name"}
_CONTAINER_LABELS = {"container", "container_name"}
_NEW_IN_A_CONTAINER = {"id", "uid", "image", "image_id", "image_spec", "container_id"}
_NEW_IN_A_POD = {"instance", "node", "pod_ip", "pod_uid", "controller_revision_hash"}


def join_containers(recording: Recording, is_excluded: Callable[[str], bool]) -> Recording:
    """Joins the series of a container's successive runs into one.

    A target that exports no start time gets one, so that the verdict sees the restart.
    """
    groups: dict[str, list[Series]] = defaultdict(list)
    for series in recording.series:
        head, labels = unjoin_name(series.name)
        groups[join_name(head, _stable_labels(head, labels))].append(series)

    kept: list[Series] = []
    starts: dict[str, list[float]] = {}
    for group in groups.values():
        parts = _consecutive_runs(group)
        if not parts:
            kept += group
            continue
        kept.append(joined := _joined(parts))
        if not is_excluded(joined.name):
            part_starts = sorted({float(part.times[0]) for part in parts})
            starts[joined.target] = max(starts.get(joined.target, []), part_starts, key=len)

    epoch = recording.started_at.timestamp() if recording.started_at else 0.0
    told = {s.target for s in kept if s.role is Role.START_TIME and len(set(s.values)) > 1}
    for target, times in starts.items():
        if target not in told:
            name = join_name("life_start_time_seconds", {"target": target})
            values = np.array(times) + epoch
            kept.append(Series(name, np.array(times), values, Role.START_TIME, target=target))
    return link_restart_counts(replace(recording, series=kept))


def link_restart_counts(recording: Recording) -> Recording:
    """Gives the restarts that kube-state-metrics counts to the same container's other series.

    Those come from other exporters, so their job and instance, and thus their targets, differ.
    """
    series = list(recording.series)
    for i, counter in enumerate(series):
        if counter.role is not Role.RESTART_COUNT:
            continue
        times = counter.times[1:][np.diff(counter.values) != 0]
        if not len(times):
            # It would rule out restarts, though a worker can be killed in a container that lives.
            series[i] = replace(counter, left_out=_NO_RESTART)
            continue
        same = [j for j, one in enumerate(series) if _is_of_container(one, counter)]
        for j in same:
            series[j] = replace(series[j], restarts=_at_nearest_falls(series[j], times))
        if same:
            memory = next((j for j in same if series[j].role is Role.MEMORY), same[0])
            series[i] = replace(counter, target=series[memory].target)
    return replace(recording, series=series)


def _is_of_container(series: Series, counter: Series) -> bool:
    """A label that either lacks, as after `sum by (pod)`, does not tell them apart."""
    own, counted = _container_of(series), _container_of(counter)
    shared = own.keys() & counted.keys()
    is_same = "pod" in shared and all(own[label] == counted[label] for label in shared)
    return is_same and series.role not in SIGNAL_ROLES and not series.left_out


def _container_of(series: Series) -> dict[str, str]:
    labels = {label.replace(".", "_"): value for label, value in series.labels.items() if value}
    found = {}
    for part in ("cluster", "namespace", "pod", "container"):
        # Without honor_labels, `pod` is the exporter's own pod, and `exported_pod` the subject.
        forms = (f"exported_{part}", part, f"{part}_name", f"kubernetes_{part}_name")
        if values := [labels[form] for form in (*forms, f"k8s_{part}_name") if form in labels]:
            found[part] = values[0]
    return found


def _at_nearest_falls(series: Series, counted: Floats) -> tuple[float, ...]:
    """The counter lags behind the restart, so each time moves to the deepest fall near it."""
    times, falls = series.times[1:], -np.diff(series.used)
    restarts = set()
    reach = np.diff(counted).min(initial=2 * LOOKBACK_SECONDS) / 2
    for time in counted:
        is_near = (np.abs(times - time) <= reach) & (falls > 0)
        restarts.add(float(times[is_near][falls[is_near].argmax()] if is_near.any() else time))
    return tuple(sorted(restarts))


def _stable_labels(metric: str, labels: Mapping[str, str]) -> dict[str, str]:
    present = {key for key, value in labels.items() if value}
    if present & _POD_LABELS:
        renewed = _NEW_IN_A_CONTAINER | _NEW_IN_A_POD | {"name"}
    elif present & _CONTAINER_LABELS:
        renewed = _NEW_IN_A_CONTAINER | {"name"}
    elif "name" in present and "container_" in metric:
        renewed = _NEW_IN_A_CONTAINER  # Docker's container keeps its name.
    else:
        return dict(labels)
    if "jvm_" in metric:
        renewed = renewed - {"id"}  # It names a memory pool.
    return {
        key: value
        for key, value in labels.items()
        if key not in renewed and not key.startswith("container_label_")
    }


def _consecutive_runs(group: Sequence[Series]) -> list[Series]:
    """The series, oldest first. Empty if any two of them ran at the same time."""
    parts = sorted((s for s in group if len(s.times)), key=lambda s: (s.times[0], s.times[-1]))
    return parts if len(parts) > 1 and all(_follows(*pair) for pair in pairwise(parts)) else []


def _follows(old: Series, new: Series) -> bool:
    overlap = old.times >= new.times[0]
    if not overlap.any():
        return True
    step = float(np.median(np.diff(old.times))) if len(old.times) > 1 else 0.0
    # A pod never runs two containers of one name, however long cAdvisor lists the dead one.
    may_linger = "container_" in old.metric and {"pod", "container"} <= _container_of(old).keys()
    if not may_linger and old.times[-1] - new.times[0] > LOOKBACK_SECONDS + 2 * step:
        return False
    has_ended = (new.times > old.times[-1]).sum() > 1
    # After a restart in the last minutes, the old series is still being repeated at the end.
    is_repeated = (~overlap).sum() > 1 and np.ptp(old.values[overlap]) == 0
    return bool(has_ended or is_repeated)


def _joined(parts: Sequence[Series]) -> Series:
    head, labels = unjoin_name(parts[0].name)
    shared = set(labels.items()).intersection(*(unjoin_name(s.name)[1].items() for s in parts))
    name = join_name(head, dict(shared))
    ends = [part.times[0] for part in parts[1:]] + [np.inf]
    owned = [(part, part.times < end) for part, end in zip(parts, ends, strict=True)]
    return replace(
        parts[-1],
        name=name,
        target=target_of(name),
        times=np.concatenate([part.times[own] for part, own in owned]),
        values=np.concatenate([part.values[own] for part, own in owned]),
    )
