"""`python -m tensorsoak.dashboards.generate` rewrites grafana/*.json. It needs the dev group."""

import json
from pathlib import Path

from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder

from .fleet import fleet
from .instance import instance

FOLDER = Path(__file__).parent / "grafana"


def render() -> dict[Path, str]:
    return {FOLDER / f"{build.__name__}.json": _as_json(build()) for build in (instance, fleet)}


def _as_json(builder: Dashboard) -> str:
    board = builder.build()
    for number, panel in enumerate(board.panels or [], start=1):
        panel.id_val = number
    document = json.loads(JSONEncoder().encode(board))
    for control in (*document["links"], *document["annotations"].get("list", ())):
        del control["placement"]  # the SDK always sets it, which tucks the control into a menu
    return json.dumps(document, sort_keys=True, indent=2) + "\n"


if __name__ == "__main__":
    for path, text in render().items():
        path.write_text(text)
