"""The kinds of panel that both dashboards use, with what the SDK leaves unset filled in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common as build
from grafana_foundation_sdk.builders import prometheus, stat, statetimeline, timeseries
from grafana_foundation_sdk.builders.dashboard import AnnotationQuery, FieldColor, ThresholdsConfig
from grafana_foundation_sdk.models import common, dashboard

from .queries import Queries

DATASOURCE = common.DataSourceRef(type_val="prometheus", uid="${datasource}")
GREY = "#808080"
CHART_HEIGHT = 8


@dataclass(frozen=True)
class Look:
    """How one value is shown, in a tile or in a table's column."""

    unit: str
    no_value: str = "No data"
    colors: Mapping[float, str] = field(default_factory=dict)
    """From each value upward."""
    words: Mapping[float, tuple[str, str]] = field(default_factory=dict)
    """Text and colour in place of a value."""
    decimals: int | None = None

    def thresholds(self, base: str) -> ThresholdsConfig:
        # A missing value takes the base colour, so the base must mean neither good nor bad.
        steps = [dashboard.Threshold(value, color) for value, color in self.colors.items()]
        return (
            ThresholdsConfig()
            .mode(dashboard.ThresholdsMode.ABSOLUTE)
            .steps([dashboard.Threshold(None, base), *steps])
        )

    def mappings(self) -> list[dashboard.ValueMapping]:
        results = {
            str(value): dashboard.ValueMappingResult(text=text, color=color, index=index)
            for index, (value, (text, color)) in enumerate(self.words.items())
        }
        return [dashboard.ValueMap(results)] if results else []


def query(expression: str, legend: str, index: int = 0) -> prometheus.Dataquery:
    return (
        prometheus.Dataquery()
        .datasource(DATASOURCE)
        .ref_id(ascii_uppercase[index])
        .expr(expression)
        .legend_format(legend)
    )


def tile(
    title: str,
    description: str,
    expression: str,
    look: Look,
    *,
    legend: str = "{{instance}}",
    width: int = 4,
) -> stat.Panel:
    """The value now. A range query would go on showing one that has ended."""
    panel = (
        stat.Panel()
        .title(title)
        .description(description)
        .datasource(DATASOURCE)
        .span(width)
        .height(4)
        .with_target(query(expression, legend).instant())
        .reduce_options(build.ReduceDataOptions().calcs(["lastNotNull"]).values(False))
        .unit(look.unit)
        .no_value(look.no_value)
        .mappings(look.mappings())
        .thresholds(look.thresholds(GREY))
        .color_scheme(FieldColor().mode(dashboard.FieldColorModeId.THRESHOLDS))
        .color_mode(common.BigValueColorMode.BACKGROUND)
        .graph_mode(common.BigValueGraphMode.NONE)
        .orientation(common.VizOrientation.AUTO)
        .text_mode(common.BigValueTextMode.AUTO)
    )
    return panel if look.decimals is None else panel.decimals(look.decimals)


def chart(
    title: str, description: str, unit: str, lines: Mapping[str, str], *, width: int = 12
) -> timeseries.Panel:
    """`lines` has an expression for each legend."""
    legend = (
        build.VizLegendOptions()
        .show_legend(True)
        .display_mode(common.LegendDisplayMode.LIST)
        .placement(common.LegendPlacement.BOTTOM)
    )
    tooltip = (
        build.VizTooltipOptions()
        .mode(common.TooltipDisplayMode.MULTI)
        .sort(common.SortOrder.DESCENDING)
    )
    return (
        timeseries.Panel()
        .title(title)
        .description(description)
        .datasource(DATASOURCE)
        .span(width)
        .height(CHART_HEIGHT)
        .targets([query(lines[name], name, index).range() for index, name in enumerate(lines)])
        .unit(unit)
        .color_scheme(FieldColor().mode(dashboard.FieldColorModeId.PALETTE_CLASSIC))
        .line_width(2)
        .show_points(common.VisibilityMode.NEVER)
        .axis_soft_min(0)
        .legend(legend)
        .tooltip(tooltip)
    )


def line(color: str, *, width: int = 2, dashed: bool = False) -> list[dashboard.DynamicConfigValue]:
    """The override that styles one line of a chart."""
    style = {"fill": "dash", "dash": [10, 10]} if dashed else {"fill": "solid"}
    return [
        dashboard.DynamicConfigValue("color", {"mode": "fixed", "fixedColor": color}),
        dashboard.DynamicConfigValue("custom.lineWidth", width),
        dashboard.DynamicConfigValue("custom.lineStyle", style),
    ]


def annotation(name: str, title: str, color: str, expression: str) -> AnnotationQuery:
    return (
        AnnotationQuery()
        .name(name)
        .datasource(DATASOURCE)
        .enable(True)
        .icon_color(color)
        .expr(expression)
        .step("1s")
        .title_format(title)
        .text_format("{{instance}}")
    )


def crashes(queries: Queries) -> list[AnnotationQuery]:
    return [
        annotation("Failures", "Failure", "red", queries.rises("tensorsoak_errors_total")),
        annotation("Restarts", "Restart", "purple", queries.rises("process_start_time_seconds")),
    ]


def alert_timeline(expression: str, legend: str, any_firing: str) -> statetimeline.Panel:
    """`any_firing` always has data. With none, Grafana would show an error in the panel."""
    return (
        statetimeline.Panel()
        .title("Alert timeline")
        .description("When each alert was firing.")
        .datasource(DATASOURCE)
        .span(24)
        .height(6)
        .with_target(query(any_firing, "Any alert").range())
        .with_target(query(expression, legend, 1).range())
        .unit("none")
        .mappings(Look("none", words={0: ("none", GREY), 1: ("firing", "red")}).mappings())
        .color_scheme(FieldColor().mode(dashboard.FieldColorModeId.FIXED).fixed_color("red"))
        .merge_values(True)
        .show_value(common.VisibilityMode.NEVER)
        .row_height(0.8)
        .fill_opacity(80)
        .legend(build.VizLegendOptions().show_legend(False))
    )
