"""`python -m tensorsoak.dashboards.generate` rewrites the default files. It needs the dev group."""

import json
import re
from pathlib import Path

from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder

from .files import RULES, board_text
from .fleet import fleet
from .instance import instance
from .monitoring import RUNBOOK
from .rules import rules_yaml

FOLDER = Path(__file__).parent


def render() -> dict[Path, str]:
    boards = {f"grafana/{build.__name__}.json": _as_json(build()) for build in (instance, fleet)}
    texts = boards | {RULES: rules_yaml(), RUNBOOK: _runbook()}
    return {FOLDER / name: text for name, text in texts.items()}


def _runbook() -> str:
    """Without its links, since the other docs are not written out beside it."""
    text = (FOLDER.parent / "docs" / RUNBOOK).read_text(encoding="utf-8")
    return re.sub(r"\[([^]]+)\]\([^)]+\)", r"\1", text)


def _as_json(builder: Dashboard) -> str:
    board = builder.build()
    for number, panel in enumerate(board.panels or [], start=1):
        panel.id_val = number
    document = json.loads(JSONEncoder().encode(board))
    for control in (*document["links"], *document["annotations"].get("list", ())):
        del control["placement"]  # the SDK always sets it, which tucks the control into a menu
    return board_text(document)


if __name__ == "__main__":
    for path, text in render().items():
        path.write_text(text, encoding="utf-8")
