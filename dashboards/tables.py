"""What the tables share, and the table of alerts."""

from collections.abc import Mapping, Sequence

from grafana_foundation_sdk.builders import table
from grafana_foundation_sdk.models.dashboard import DataTransformerConfig, DynamicConfigValue
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from .alert_text import (
    ALERT_TABLE,
    MEANING,
    RUNBOOK_ENTRY,
    meanings,
    runbook_entries,
    with_text_labels,
)
from .monitoring import Monitoring
from .panels import DATASOURCE, GREY, Look, query

INSTANCE_LINK = {
    "title": "Open this instance",
    "url": "/d/tensorsoak-instance?var-instance=${__value.raw}"
    "&${datasource:queryparam}&${job:queryparam}&${__url_time_range}",
}
_STATUS = Look("none", words={1: ("Critical", "red"), 2: ("Warning", "orange"), 3: ("Ended", GREY)})


def table_of(title: str, description: str, expressions: Sequence[str]) -> table.Panel:
    targets = [
        query(expression, "", index).instant().format(PromQueryFormat.TABLE)
        for index, expression in enumerate(expressions)
    ]
    return (
        table.Panel()
        .title(title)
        .description(description)
        .datasource(DATASOURCE)
        .span(24)
        .height(6)
        .unit("none")
        .targets(list(targets))
    )


def step(name: str, **options: object) -> DataTransformerConfig:
    return DataTransformerConfig(id_val=name, options=options)


def sort_by(field: str, *, descending: bool = False) -> DataTransformerConfig:
    """Grafana sorts by one field, and keeps the order of equal rows."""
    return step("sortBy", sort=[{"field": field, "desc": descending}])


def keep(titles: Mapping[str, str]) -> list[DataTransformerConfig]:
    """These fields alone, in this order, under these titles."""
    order = {name: index for index, name in enumerate(titles)}
    return [
        step("filterFieldsByName", include={"names": list(titles)}),
        step("organize", indexByName=order, renameByName=dict(titles)),
    ]


def column(look: Look, cell: str = "color-text") -> list[DynamicConfigValue]:
    result = {"text": look.no_value, "color": GREY}
    missing = {"type": "special", "options": {"match": "null+nan", "result": result}}
    return [
        DynamicConfigValue("unit", look.unit),
        *([] if look.decimals is None else [DynamicConfigValue("decimals", look.decimals)]),
        DynamicConfigValue("mappings", [*look.mappings(), missing]),
        DynamicConfigValue("thresholds", look.thresholds("text").build()),
        DynamicConfigValue("color", {"mode": "thresholds"}),
        DynamicConfigValue("custom.cellOptions", {"type": cell}),
        DynamicConfigValue("custom.align", "left"),
    ]


def alert_table(rows: str) -> table.Panel:
    titles = {
        "status": "Status",
        "alertname": "Alert",
        "instance": "Instance",
        "counter": "Counter",
        "Value": "Since",
        "meaning": MEANING,
        "runbook": RUNBOOK_ENTRY,
    }
    panel = (
        table_of(ALERT_TABLE, "Those that still fire come first.", [with_text_labels(rows)])
        .no_value("None, provided that Prometheus has the rules")
        .transformations(
            [
                # Grafana adds the query's ID to this name when a panel has several.
                step("renameByRegex", regex="Value.*", renamePattern="Value"),
                sort_by("Value", descending=True),
                sort_by("status"),
                *keep(titles),
            ]
        )
        .override_by_name("Status", column(_STATUS, "color-background"))
        .override_by_name("Since", column(Look("dateTimeAsIso", "Unknown")))
        .override_by_name("Instance", [DynamicConfigValue("links", [INSTANCE_LINK])])
        .override_by_name("Counter", [DynamicConfigValue("noValue", "-")])
        .override_by_name(MEANING, [DynamicConfigValue("mappings", meanings())])
        .override_by_name(
            RUNBOOK_ENTRY, [DynamicConfigValue("mappings", runbook_entries(Monitoring()))]
        )
    )
    widths = {"Status": 90, "Alert": 260, "Instance": 180, "Counter": 180, "Since": 170}
    for title, width in widths.items():
        panel.override_by_name(title, [DynamicConfigValue("custom.width", width)])
    return panel
