"""Grafana's value mappings from an alert's name to what the rules say of it."""

from typing import Any

from .counters import Counter
from .monitoring import Monitoring
from .rules import groups

ALERT_TABLE = "Alerts in the last 24 hours"
MEANING, RUNBOOK_ENTRY = "Meaning", "Runbook"


def with_text_labels(rows: str) -> str:
    """Adds two copies of the alert's name, for the mappings to replace."""
    for label in ("meaning", "runbook"):
        rows = f'label_join({rows}, "{label}", "", "alertname")'
    return rows


def meanings() -> list[dict[str, Any]]:
    return _mappings(_summaries())


def runbook_entries(setup: Monitoring) -> list[dict[str, Any]]:
    return _mappings({name: setup.runbook_link(name) for name in _summaries()})


def _summaries() -> dict[str, str]:
    rules = (
        rule
        for group in groups(Monitoring(), [Counter.parse("any=int32")])
        for rule in group["rules"]
    )
    return {rule["alert"]: rule["annotations"]["summary"] for rule in rules if "alert" in rule}


def _mappings(texts: dict[str, str]) -> list[dict[str, Any]]:
    return [{"type": "value", "options": {name: {"text": text} for name, text in texts.items()}}]
