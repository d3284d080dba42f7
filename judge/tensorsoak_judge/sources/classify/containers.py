"""A restarted container gets new labels. This joins its series into one again."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tensorsoak_judge.model.labels import join_name, unjoin_name
from tensorsoak_judge.model.recording import Recording, Role, Series
from tensorsoak_judge.sources.classify.metrics import target_of

LOOKBACK_SECONDS = 300
"""For so long Prometheus repeats the last sample of a series that has ended."""

_POD_LABELS = {"pod", "pod_name", "kubernetes_pod_name"}
_CONTAINER_LABELS = {"container", "container_name"}
_NEW_IN_A_CONTAINER = {"id", "uid", "image", "image_id", "image_spec", "container_id"}
_NEW_IN_A_POD = {"instance", "node", "pod_ip", "pod_uid", "controller_revision_hash"}


def join_containers(recording: Recording, is_excluded: Callable[[str], bool]) -> Recording:
    """Where the target has no start time of its own to show the restart, it gets one."""
    groups: dict[str, list[Series]] = defaultdict(list)
    for series in recording.series:
        head, labels = unjoin_name(series.name)
        groups[join_name(head, _lasting_labels(head, labels))].append(series)

    kept: list[Series] = []
    starts: dict[str, list[float]] = {}
    for group in groups.values():
        parts = _in_succession(group)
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
    return replace(recording, series=kept)


def _lasting_labels(metric: str, labels: Mapping[str, str]) -> dict[str, str]:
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


def _in_succession(group: Sequence[Series]) -> list[Series]:
    """Oldest first, or none if any two of them ran side by side."""
    parts = sorted((s for s in group if len(s.times)), key=lambda s: (s.times[0], s.times[-1]))
    return parts if len(parts) > 1 and all(_follows(*pair) for pair in pairwise(parts)) else []


def _follows(old: Series, new: Series) -> bool:
    overlap = old.times >= new.times[0]
    if not overlap.any():
        return True
    step = float(np.median(np.diff(old.times))) if len(old.times) > 1 else 0.0
    metric, labels = unjoin_name(old.name)
    # A pod never runs two containers of one name, however long cAdvisor lists the dead one.
    may_linger = "container_" in metric and labels.get("pod") and labels.get("container")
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
