"""What a series of Prometheus's kind is, and whose, from its metric and its labels."""

from dataclasses import replace

from tensorsoak_judge.model.labels import split_name
from tensorsoak_judge.model.recording import Series
from tensorsoak_judge.sources.classify.columns import classify_columns
from tensorsoak_judge.sources.classify.known_metrics import known

_TARGET_LABELS = (
    *("cluster", "namespace", "job", "instance", "service_instance_id", "host", "Hostname"),
    *("pod", "pod_name", "kubernetes_pod_name", "container", "container_name"),
    *("k8s_namespace_name", "k8s_pod_name", "k8s_container_name", "service_name", "exported_pod"),
    *("gpu", "GPU_I_ID", "pid", "worker"),
)


def describe_metric(name: str) -> Series:
    """An empty series with the role, unit and target of that name."""
    return with_meaning(Series(name))


def with_meaning(raw: Series) -> Series:
    """Gives a role, a unit and a target to values that are as the source wrote them."""
    if metric := known(raw.name):
        role, unit, scale = metric.role, metric.unit, metric.scale
        series = replace(raw, values=raw.values * scale, role=role, unit=unit, scale=scale)
    else:
        (series,) = classify_columns([raw], lambda _: None)
    return replace(series, target=target_of(raw.name))


def target_of(name: str) -> str:
    metric, labels = split_name(name)
    labels = {label.replace(".", "_"): value for label, value in labels.items()}
    keys = [key for key in _TARGET_LABELS if labels.get(key)]
    # Outside Kubernetes, cAdvisor gives a container's name, and any other cgroup's path.
    if "container_" in metric and not {"container", "container_name"}.intersection(keys):
        keys += [key for key in ("name", "id") if labels.get(key)][:1]
    return ",".join(f"{key}={labels[key]}" for key in keys)
