"""The dashboard that compares instances and policies."""

from functools import partial

from grafana_foundation_sdk.builders import stat, table, timeseries
from grafana_foundation_sdk.builders.common import TableSortByFieldState
from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.models.dashboard import DataTransformerConfig, DynamicConfigValue
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

from . import readings
from .frame import frame
from .panels import DATASOURCE, GREY, Look, alert_timeline, chart, line, query, tile
from .readings import of
from .runner_rules import DUE, LAST_END, ROUNDS

COLUMNS = {
    "State": (readings.STATE, readings.STATE_LOOK),
    "Leak": (readings.VERDICT, readings.VERDICT_LOOK),
    "Time to a harmful wrap": (readings.UNTIL_WRAP, readings.UNTIL_WRAP_LOOK),
    "Time to the cliff": (readings.UNTIL_CLIFF, readings.UNTIL_CLIFF_LOOK),
    "Memory limit used": (f"max by (instance) ({readings.LIMIT_USED})", readings.LIMIT_USED_LOOK),
    "Native - logical": (f"max by (instance) ({readings.NATIVE_EXCESS})", Look("short")),
}
INSTANCE_LINK = {
    "title": "Open this instance",
    "url": "/d/tensorsoak-instance?var-instance=${__value.raw}"
    "&${datasource:queryparam}&${job:queryparam}&${__url_time_range}",
}
# A runner has a job of its own, so its panels follow neither variable.
RUNNER_FIRING = 'ALERTS{alertname=~"Tensorsoak(Round|Runner).*", alertstate="firing"}'
OUTCOME_COLORS = {
    "passed": "green",
    "failed": "red",
    "inconclusive": "orange",
    "not_applicable": GREY,
}


def fleet() -> Dashboard:
    board = frame("fleet", "Instances and policies side by side.", all_instances=True)
    for panel in (*_glance(), _instances(), *_comparisons(), *_last_round(), *_rounds()):
        board.with_panel(panel)
    firing = f"max by (instance, alertname) ({readings.FIRING} or {RUNNER_FIRING})"
    any_firing = f"max({RUNNER_FIRING}) or {readings.ANY_FIRING}"
    return board.with_panel(alert_timeline(firing, "{{instance}} {{alertname}}", any_firing))


def _glance() -> list[stat.Panel]:
    none_is_good = Look("none", colors={0: "green", 1: "red"})
    fleet_tile = partial(tile, legend="fleet", width=6)
    return [
        fleet_tile(
            "Leaking",
            "Instances with a confirmed leak.",
            f"sum({readings.VERDICT} == bool 3)",
            none_is_good,
        ),
        fleet_tile(
            "Failed or down",
            "Instances whose run has failed, or that cannot be scraped.",
            f"sum(({readings.STATE} == bool 0) + ({readings.STATE} == bool 3))",
            none_is_good,
        ),
        fleet_tile(
            "First harmful wrap",
            "The least time that any instance has until a wrap that its policy does not survive.",
            _soonest(readings.UNTIL_WRAP),
            readings.UNTIL_WRAP_LOOK,
        ),
        fleet_tile(
            "First cliff",
            "The least time that any instance has until its memory limit.",
            _soonest(readings.UNTIL_CLIFF),
            readings.UNTIL_CLIFF_LOOK,
        ),
    ]


def _soonest(countdown: str) -> str:
    return f"min({countdown} != {readings.NEVER}) or max({countdown})"


def _instances() -> table.Panel:
    # Grafana drops the column of a query that is empty, so a missing value is NaN.
    missing = f"NaN * max by (instance) ({of('up')})"
    expressions = [f"{expression} or {missing}" for expression, _ in COLUMNS.values()]
    expressions.append(f"max by (instance, policy) ({readings.INFO})")
    targets = [
        query(expression, "", index).instant().format(PromQueryFormat.TABLE)
        for index, expression in enumerate(expressions)
    ]
    # Grafana names each query's column after its reference ID.
    titles = {"instance": "Instance", "policy": "Policy"} | {
        f"Value #{target.build().ref_id}": title
        for target, title in zip(targets, COLUMNS, strict=False)
    }
    order = {name: index for index, name in enumerate(titles)}
    panel = (
        table.Panel()
        .title("Instances")
        .description("One row an instance, the gravest leak first. A name opens its dashboard.")
        .datasource(DATASOURCE)
        .span(24)
        .height(7)
        .unit("none")
        .targets(list(targets))
        .with_transformation(_step("joinByField", byField="instance", mode="outer"))
        .with_transformation(_step("filterFieldsByName", include={"names": list(titles)}))
        .with_transformation(_step("organize", indexByName=order, renameByName=titles))
        .sort_by([TableSortByFieldState().display_name("Leak").desc(True)])
        .override_by_name("Instance", [DynamicConfigValue("links", [INSTANCE_LINK])])
    )
    for title, (_, look) in COLUMNS.items():
        panel.override_by_name(title, _column(look))
    return panel


def _step(name: str, **options: object) -> DataTransformerConfig:
    return DataTransformerConfig(id_val=name, options=options)


def _column(look: Look) -> list[DynamicConfigValue]:
    result = {"text": look.no_value, "color": GREY}
    missing = {"type": "special", "options": {"match": "null+nan", "result": result}}
    return [
        DynamicConfigValue("unit", look.unit),
        DynamicConfigValue("noValue", look.no_value),
        DynamicConfigValue("mappings", [*look.mappings(), missing]),
        DynamicConfigValue("thresholds", look.thresholds("text").build()),
        DynamicConfigValue("color", {"mode": "thresholds"}),
        DynamicConfigValue("custom.cellOptions", {"type": "color-text"}),
    ]


def _comparisons() -> list[timeseries.Panel]:
    each = "{{instance}} ({{policy}})"
    tail_latency = readings.step_seconds(0.99, "job, instance")
    return [
        chart(
            "Native - logical",
            "Tensors in the C table that the host does not know of.",
            "short",
            {each: _with_policy(readings.NATIVE_EXCESS)},
        ),
        chart(
            "Memory limit used",
            "Native bytes and the host bytes that count toward the limit.",
            "percentunit",
            {each: _with_policy(readings.LIMIT_USED)},
        ).axis_soft_max(1),
        chart(
            "Resident memory",
            "Of the whole process.",
            "bytes",
            {each: _with_policy(of("process_resident_memory_bytes"))},
        ),
        chart(
            "Allocation rate",
            "Handles a second.",
            "cps",
            {each: _with_policy(readings.HANDLES_PER_SECOND)},
        ),
        chart(
            "Episode return by policy",
            "The mean over each policy's instances; 500 is perfect.",
            "none",
            {"{{policy}}": f"avg by (policy) ({_with_policy(readings.RETURN)})"},
        ).axis_soft_max(500),
        chart(
            "Step latency by policy",
            "The 99th percentile of each policy's slowest instance.",
            "s",
            {"{{policy}}": f"max by (policy) ({_with_policy(tail_latency)})"},
        ),
    ]


def _last_round() -> list[stat.Panel]:
    latest = f"topk by (job, instance) (1, {LAST_END})"
    numbered = " or ".join(
        f'{number} * sgn({LAST_END}{{outcome="{outcome}"}})'
        for number, outcome in enumerate(OUTCOME_COLORS, start=1)
    )
    words = {
        number: (outcome.replace("_", " ").capitalize(), color)
        for number, (outcome, color) in enumerate(OUTCOME_COLORS.items(), start=1)
    }
    return [
        tile(
            "Last round",
            "The outcome of each runner's last round.",
            f"max by (instance) (({numbered}) and {latest})",
            Look("none", "No runner", words={0: ("None yet", GREY), **words}),
            width=8,
        ),
        tile(
            "Since the last round",
            "The time since each runner last ended a round.",
            f"time() - max by (instance) ({LAST_END} > 0)",
            Look("s", "No round", {0: "blue"}),
            width=8,
        ),
        tile(
            "Next round due in",
            "The time by which the round under way should have ended. Below 0, the runner hangs.",
            f"min by (instance) ({DUE}) - time()",
            Look("s", "No runner", {-(2**32): "red", 0: "green"}),
            width=8,
        ),
    ]


def _rounds() -> list[timeseries.Panel]:
    by_outcome = chart(
        "Rounds by outcome",
        "The rounds that all runners have ended. It needs `tensorsoak soak --metrics-port`.",
        "short",
        {outcome: f'sum({ROUNDS}{{outcome="{outcome}"}})' for outcome in OUTCOME_COLORS},
    )
    for outcome, color in OUTCOME_COLORS.items():
        by_outcome.override_by_name(outcome, line(color))
    each = f"sum by (scenario, policy, outcome) ({ROUNDS}) > 0"
    by_scenario = chart(
        "Rounds by scenario",
        "The same rounds, by scenario, policy and outcome.",
        "short",
        {"{{scenario}} ({{policy}}) {{outcome}}": each},
    )
    return [by_outcome, by_scenario]


def _with_policy(expression: str) -> str:
    # A Prometheus that was stopped marks nothing stale, so an instance can show two policies.
    latest = f"sgn(topk by (job, instance) (1, timestamp({readings.INFO})))"
    return f"({expression}) * on (job, instance) group_left (policy) {latest}"
