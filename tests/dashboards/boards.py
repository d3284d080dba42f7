"""The committed dashboards, and their queries as Grafana would send them."""

import json
import re

from support.processes import ROOT

FOLDER = ROOT / "dashboards" / "grafana"
BOARDS = {name: json.loads((FOLDER / f"{name}.json").read_text()) for name in ("instance", "fleet")}
# The series of a runner, which has a job of its own.
RUNNERS = re.compile(r'tensorsoak_(last_|next_)?rounds?_|ALERTS\w*{alertname=~"Tensorsoak\(Round')


def is_about_runners(panel):
    return all(RUNNERS.search(t["expr"]) and "$job" not in t["expr"] for t in panel["targets"])


def panel(board, title):
    (found,) = (each for each in BOARDS[board]["panels"] if each["title"] == title)
    return found


def annotations(board):
    return BOARDS[board]["annotations"].get("list", [])


def filled(expression, instance):
    """At a scrape every second, the rate interval is 4 s."""
    values = {
        "job": "tensorsoak",
        "instance": instance,
        "__rate_interval": "4s",
        "__interval": "1s",
    }
    return re.sub(r"\$(\w+)", lambda match: values[match[1]], expression)


def words(field_config):
    """The text that a tile shows in place of each value."""
    (mapping,) = field_config["mappings"]
    return {result["text"]: float(value) for value, result in mapping["options"].items()}
