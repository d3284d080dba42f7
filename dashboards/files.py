"""What `tensorsoak dashboards` writes. For the defaults, that is this package's own files."""

import json
from importlib import resources

from .kubernetes import prometheus_rule, service_monitor
from .monitoring import DEFAULT_JOB, DEFAULT_SCRAPE_INTERVAL, RUNBOOK, Monitoring, duration
from .rules import rules_yaml
from .yaml_text import as_yaml

RULES = "prometheus/rules.yml"
_BOARDS = ("grafana/fleet.json", "grafana/instance.json")
_PROVIDER = "provisioning/dashboards/tensorsoak.yml"
_DATASOURCE = "provisioning/datasources/prometheus.yml"


def files(setup: Monitoring, *, operator: bool) -> dict[str, str]:
    """Each file's text, by its path."""
    texts = {name: _board(name, setup.job) for name in _BOARDS} | {
        RULES: rules_yaml(setup.job, setup.scrape_interval, setup.runbook_url),
        _PROVIDER: _shipped(_PROVIDER),
        _DATASOURCE: _shipped(_DATASOURCE).replace(
            f"timeInterval: {duration(DEFAULT_SCRAPE_INTERVAL)}",
            f"timeInterval: {duration(setup.scrape_interval)}",
        ),
        RUNBOOK: _shipped(RUNBOOK),
    }
    if operator:
        texts["kubernetes/prometheusrule.yml"] = as_yaml(prometheus_rule(setup))
        texts["kubernetes/servicemonitor.yml"] = as_yaml(service_monitor(setup))
    return texts


def board_text(document: object) -> str:
    return json.dumps(document, sort_keys=True, indent=2) + "\n"


def _board(name: str, job: str) -> str:
    """It opens on the job."""
    board = json.loads(_shipped(name))
    for variable in board["templating"]["list"]:
        if variable["name"] == "job" and job != DEFAULT_JOB:
            variable["current"] = {"selected": True, "text": [job], "value": [job]}
    return board_text(board)


def _shipped(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
