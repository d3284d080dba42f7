"""The dashboard of a user's counters.

It is made of the shipped dashboards' panels, since users do not have Grafana's SDK.
"""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from . import queries
from .alert_text import ALERT_TABLE, with_text_labels
from .counters import Counter
from .monitoring import Monitoring
from .queries import Queries, case

Json = dict[str, Any]
_HEIGHT = 8


def counter_board(
    fleet: Json, instance: Json, setup: Monitoring, counters: Sequence[Counter]
) -> Json:
    panels = []
    for row, counter in enumerate(counters):
        tile = _copy(fleet, "First harmful wrap", y=row * _HEIGHT, x=0, w=6, h=_HEIGHT)
        tile["title"] = f"Time to overflow: {counter.name}"
        tile["description"] = "Of the instance that is nearest to it, at its recent pace."
        tile["targets"][0]["expr"] = f"bottomk(1, {_until_overflow(setup, counter)})"
        (words,) = tile["fieldConfig"]["defaults"]["mappings"]
        words["options"][str(queries.REACHED)]["text"] = "Overflowed"

        chart = _copy(instance, "ID counter", y=row * _HEIGHT, x=6, w=18, h=_HEIGHT)
        chart["title"] = counter.name
        chart["description"] = "The counter of each instance, and where it overflows."
        del chart["fieldConfig"]["defaults"]["noValue"]
        value, maximum, _ = chart["targets"]
        chart["targets"] = [
            # The sum drops the metric's name from the legend.
            value | {"expr": f"0 + {counter.series(setup)}", "legendFormat": "__auto"},
            maximum | {"expr": f"vector({counter.limit:.17g})"},
        ]
        panels += [tile, chart]

    alerts = _copy(fleet, ALERT_TABLE, y=len(counters) * _HEIGHT)
    alerts["targets"][0]["expr"] = with_text_labels(Queries('counter!=""').alert_rows())
    styles = alerts["fieldConfig"]["overrides"]
    styles[:] = [style for style in styles if "tensorsoak-instance" not in str(style)]
    return fleet | {
        "uid": "tensorsoak-counters",
        "title": "tensorsoak / counters",
        "description": "How long each counter has until it overflows.",
        "time": {"from": "now-24h", "to": "now"},
        "refresh": "1m",
        "annotations": {},
        "templating": {"list": fleet["templating"]["list"][:1]},
        "panels": [panel | {"id": n} for n, panel in enumerate([*panels, alerts], start=1)],
    }


def _until_overflow(setup: Monitoring, counter: Counter) -> str:
    return queries.first_of(
        case(queries.REACHED, counter.out_of_range(setup)),
        case(queries.REACHED, counter.fell(setup)),
        case(queries.REACHED, f"count_over_time(({counter.fell(setup)})[24h:2m])"),
        queries.countdown(f"({counter.left(setup)}) / ({counter.pace(setup)})"),
        case(queries.UNKNOWN, f"last_over_time({counter.series(setup)}[{queries.TWO_SCRAPES}])"),
    )


def _copy(board: Json, title: str, **place: int) -> Json:
    panel: Json = deepcopy(next(each for each in board["panels"] if each["title"] == title))
    panel["gridPos"] |= place
    return panel
