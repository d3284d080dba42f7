"""What surrounds the panels: time range, variables and the link to the other dashboard."""

from grafana_foundation_sdk.builders import dashboard as build
from grafana_foundation_sdk.models import dashboard

from .panels import DATASOURCE

TAG = "tensorsoak"


def frame(name: str, description: str, *, all_instances: bool) -> build.Dashboard:
    link = (
        build.DashboardLink("Dashboards")
        .type(dashboard.DashboardLinkType.DASHBOARDS)
        .tags([TAG])
        .keep_time(True)
    )
    # `up` lists an instance that has never answered, too.
    instances = 'label_values(up{job=~"$job"}, instance)'
    return (
        build.Dashboard(f"tensorsoak / {name}")
        .uid(f"tensorsoak-{name}")
        .description(description)
        .tags([TAG])
        .readonly()
        .time("now-5m", "now")
        .refresh("5s")
        .tooltip(dashboard.DashboardCursorSync.CROSSHAIR)
        .link(link)
        .with_variable(
            build.DatasourceVariable("datasource").label("Data source").type("prometheus")
        )
        .with_variable(
            _choice("job", "label_values(tensorsoak_info, job)", offer_all=False).multi(True)
        )
        .with_variable(_choice("instance", instances, offer_all=all_instances))
    )


def _choice(name: str, values: str, *, offer_all: bool) -> build.QueryVariable:
    """Grafana escapes a value for a regular expression only if several can be chosen."""
    variable = (
        build.QueryVariable(name)
        .label(name.capitalize())
        .datasource(DATASOURCE)
        .query(values)
        .refresh(dashboard.VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(dashboard.VariableSort.ALPHABETICAL_ASC)
    )
    if offer_all:
        everything = dashboard.VariableOption(selected=True, text="All", value="$__all")
        variable.multi(True).include_all(True).all_value(".+").current(everything)
    return variable
