"""What `tensorsoak dashboards` writes. For the defaults, that is this package's own files."""

import json
from collections.abc import Sequence
from importlib import resources
from typing import Any

from .alert_text import ALERT_TABLE, RUNBOOK_ENTRY, runbook_entries
from .counter_board import counter_board
from .counters import Counter
from .kubernetes import prometheus_rule, service_monitor
from .monitoring import DEFAULT_JOB, DEFAULT_SCRAPE_INTERVAL, RUNBOOK, Monitoring, duration
from .rules import rules_yaml
from .yaml_text import as_yaml

RULES = "prometheus/rules.yml"
_PROVIDER = "provisioning/dashboards/tensorsoak.yml"
_DATASOURCE = "provisioning/datasources/prometheus.yml"


def files(setup: Monitoring, counters: Sequence[Counter], *, operator: bool) -> dict[str, str]:
    """Each file's text, by its path."""
    boards = {name: _board(name, setup) for name in ("fleet", "instance")}
    if counters:
        boards["counters"] = counter_board(boards["fleet"], boards["instance"], setup, counters)
    texts = {f"grafana/{name}.json": board_text(board) for name, board in boards.items()} | {
        RULES: rules_yaml(setup.job, setup.scrape_interval, setup.runbook_url, counters),
        _PROVIDER: _shipped(_PROVIDER),
        _DATASOURCE: _shipped(_DATASOURCE).replace(
            f"timeInterval: {duration(DEFAULT_SCRAPE_INTERVAL)}",
            f"timeInterval: {duration(setup.scrape_interval)}",
        ),
        RUNBOOK: _shipped(RUNBOOK),
    }
    if operator:
        texts["kubernetes/prometheusrule.yml"] = as_yaml(prometheus_rule(setup, counters))
        texts["kubernetes/servicemonitor.yml"] = as_yaml(service_monitor(setup))
    return texts


def board_text(document: object) -> str:
    return json.dumps(document, sort_keys=True, indent=2) + "\n"


def _board(name: str, setup: Monitoring) -> dict[str, Any]:
    """It opens on the job, and its alerts link to the runbook."""
    board: dict[str, Any] = json.loads(_shipped(f"grafana/{name}.json"))
    for variable in board["templating"]["list"]:
        if variable["name"] == "job" and setup.job != DEFAULT_JOB:
            variable["current"] = {"selected": True, "text": [setup.job], "value": [setup.job]}
    if setup.runbook_url:
        (alerts,) = (panel for panel in board["panels"] if panel["title"] == ALERT_TABLE)
        overrides = alerts["fieldConfig"]["overrides"]
        (column,) = (each for each in overrides if each["matcher"]["options"] == RUNBOOK_ENTRY)
        link = {"title": "Open the runbook", "url": "${__value.text:raw}", "targetBlank": True}
        column["properties"] = [
            {"id": "mappings", "value": runbook_entries(setup)},
            {"id": "links", "value": [link]},
        ]
    return board


def _shipped(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
