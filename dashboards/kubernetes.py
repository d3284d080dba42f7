"""The Prometheus Operator's objects."""

import re
from collections.abc import Sequence
from typing import Any
from zlib import crc32

from .counters import Counter
from .monitoring import Monitoring, duration
from .rules import groups

# Those of the Service in deploy/kubernetes/trainer.yaml.
SERVICE_LABELS = {"app.kubernetes.io/name": "tensorsoak", "app.kubernetes.io/component": "trainer"}
SERVICE_PORT = "http"


def prometheus_rule(setup: Monitoring, counters: Sequence[Counter] = ()) -> dict[str, Any]:
    return _object("PrometheusRule", setup, {"groups": groups(setup, counters)})


def service_monitor(setup: Monitoring) -> dict[str, Any]:
    # The operator would name the job after the Service. In a replacement, $ starts a reference.
    name_the_job = {"targetLabel": "job", "replacement": setup.job.replace("$", "$$")}
    endpoint = {
        "port": SERVICE_PORT,
        "path": "/metrics",
        "interval": duration(setup.scrape_interval),
        "relabelings": [{"action": "replace", **name_the_job}],
    }
    spec = {"selector": {"matchLabels": SERVICE_LABELS}, "endpoints": [endpoint]}
    return _object("ServiceMonitor", setup, spec)


def _object(kind: str, setup: Monitoring, spec: dict[str, Any]) -> dict[str, Any]:
    metadata = {"name": _name(setup.job), "labels": {"app.kubernetes.io/name": "tensorsoak"}}
    return {
        "apiVersion": "monitoring.coreos.com/v1",
        "kind": kind,
        "metadata": metadata,
        "spec": spec,
    }


def _name(job: str) -> str:
    """A name that Kubernetes accepts, and that no other job gets."""
    name = re.sub(r"[^a-z0-9]+", "-", job.lower())[:54].strip("-")
    return name if name == job else f"{name or 'job'}-{crc32(job.encode()):08x}"
