"""The alert rules, for one job at one scrape interval."""

import json
import re
from importlib import resources


def rules_yaml(
    job: str = "tensorsoak", scrape_interval: float = 1.0, runbook_url: str | None = None
) -> str:
    """The text of a Prometheus rule file. `scrape_interval` is in seconds."""
    text = (resources.files(__package__) / "prometheus/rules.yml").read_text(encoding="utf-8")
    text = text.replace('job="tensorsoak"', f"job={json.dumps(job)}")
    text = text.replace("interval: 1s", f"interval: {round(scrape_interval * 1000)}ms")
    text = text.replace("[1m]", f"[{round(max(60, 4 * scrape_interval))}s]")
    if runbook_url:
        text = re.sub(r"docs/runbook.md(#\w+)", lambda m: json.dumps(runbook_url + m[1]), text)
    return text
