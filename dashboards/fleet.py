"""The dashboard that compares instances and policies."""

from string import ascii_uppercase

from grafana_foundation_sdk.builders import stat, table, timeseries
from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.models.common import BigValueTextMode
from grafana_foundation_sdk.models.dashboard import DynamicConfigValue

from . import looks, signals
from .frame import frame
from .panels import GREY, Look, alert_timeline, chart, crashes, line, tile
from .queries import NEVER, Leak, Queries, State, worst
from .runner_rules import DUE, LAST_END, ROUNDS
from .tables import INSTANCE_LINK, alert_table, column, keep, sort_by, step, table_of

CHOSEN = Queries('job=~"$job", instance=~"$instance"')
# A rehearsal's trainer fails on purpose, so it shows only in the table of instances.
FLEET = Queries(f'{CHOSEN.scope}, rehearsal!="true"')
# A runner has a job of its own, so its panels follow neither variable.
RUNNERS = Queries('alertname=~"Tensorsoak(Round|Runner).*"')

COLUMNS = {
    "State": (CHOSEN.state(), looks.STATE),
    "Leak": (CHOSEN.leak(), looks.LEAK),
    "Time to a harmful wrap": (CHOSEN.until_wrap(), looks.UNTIL_WRAP),
    "Time to the cliff": (CHOSEN.until_cliff(), looks.UNTIL_CLIFF),
    "Memory limit used": (f"max by (instance) ({CHOSEN.limit_used()})", looks.LIMIT_USED),
    "Native - logical": (f"max by (instance) ({CHOSEN.native_excess()})", Look("short")),
}
OUTCOME_COLORS = {
    "passed": "green",
    "failed": "red",
    "inconclusive": "orange",
    "not_applicable": GREY,
}


def fleet() -> Dashboard:
    board = frame("fleet", "Instances and policies side by side.", all_instances=True)
    alerts = alert_table(f"{FLEET.alert_rows()}\nor {RUNNERS.alert_rows()}")
    firing = " or ".join(each.peak("ALERTS", 'alertstate="firing"') for each in (FLEET, RUNNERS))
    timeline = alert_timeline(
        f"max by (instance, alertname) ({firing})",
        "{{instance}} {{alertname}}",
        f"max({firing}) or 0 * max({CHOSEN.of('up')})",
    )
    first_screen = (*_glance(), alerts, _instances())
    for panel in (*first_screen, *_comparisons(), timeline, *_last_round(), *_rounds()):
        board.with_panel(panel)
    for each in crashes(FLEET):
        board.annotation(each)
    return board


def _glance() -> list[stat.Panel]:
    tiles = {
        "Worst state": (
            "The instance in the gravest state.",
            worst("topk", FLEET.state(), f"> {State.UP}"),
            looks.STATE,
        ),
        "Worst leak": (
            "The instance with the gravest sign of a leak.",
            worst("topk", FLEET.leak(), f"> {Leak.NO_GROWTH}"),
            looks.LEAK,
        ),
        "First harmful wrap": (
            "The instance with the least time until a wrap that its policy does not survive.",
            worst("bottomk", FLEET.until_wrap(), f"< {NEVER}"),
            looks.UNTIL_WRAP,
        ),
        "First cliff": (
            "The instance with the least time until its memory limit.",
            worst("bottomk", FLEET.until_cliff(), f"< {NEVER}"),
            looks.UNTIL_CLIFF,
        ),
    }
    return [
        tile(title, *parts, width=6).text_mode(BigValueTextMode.VALUE_AND_NAME)
        for title, parts in tiles.items()
    ]


def _instances() -> table.Panel:
    up = CHOSEN.of("up")
    # Grafana drops the column of a query that is empty, so a missing value is NaN.
    values = [f"{query} or NaN * max by (instance) ({up})" for query, _ in COLUMNS.values()]
    policy = f"max by (instance, policy) ({CHOSEN.policy()})"
    # Instances that do no work come first, and rehearsals last.
    rank = (
        f"({FLEET.state()} < bool {State.STALLED})"
        f" or on (instance) 2 * group by (instance, rehearsal) ({up})"
    )
    panel = table_of(
        "Instances",
        "The gravest first. A name opens its dashboard. Rehearsals show in no other panel.",
        [*values, policy, rank],
    )
    # Grafana names each query's column after its reference ID.
    names = [*COLUMNS, "policy", "rank"]
    fields = {name: f"Value #{ascii_uppercase[index]}" for index, name in enumerate(names)}
    titles = {"instance": "Instance", "policy": "Policy"}
    titles |= {fields[title]: title for title in COLUMNS} | {"rehearsal": "Role"}
    panel.transformations(
        [
            step("joinByField", byField="instance", mode="outer"),
            sort_by(fields["Time to a harmful wrap"]),
            sort_by(fields["Leak"], descending=True),
            sort_by(fields["rank"]),
            *keep(titles),
        ]
    )
    role = [{"type": "value", "options": {"true": {"text": "Rehearsal"}}}]
    panel.override_by_name("Instance", [DynamicConfigValue("links", [INSTANCE_LINK])])
    panel.override_by_name("Role", [DynamicConfigValue("mappings", role)])
    for title, (_, look) in COLUMNS.items():
        panel.override_by_name(title, column(look))
    return panel


def _comparisons() -> list[timeseries.Panel]:
    each = "{{instance}} ({{policy}})"
    tail_latency, returns = FLEET.step_seconds(0.99), FLEET.of("tensorsoak_episode_return")
    used = signals.LIMITED_BYTES.expression(FLEET.peak)
    return [
        chart(
            "Native - logical",
            "Tensors in the C table that the host does not know of.",
            "short",
            {each: _with_policy(signals.NATIVE_EXCESS.expression(FLEET.peak))},
        ),
        chart(
            "Memory limit used",
            "Native bytes and the host bytes that count toward the limit.",
            "percentunit",
            {each: _with_policy(f"({used}) / {FLEET.of('tensorsoak_memory_limit_bytes')}")},
        ).axis_soft_max(1),
        chart(
            "Resident memory",
            "Of the whole process.",
            "bytes",
            {each: _with_policy(FLEET.peak("process_resident_memory_bytes"))},
        ),
        chart(
            "Allocation rate",
            "Handles a second.",
            "cps",
            {each: _with_policy(FLEET.per_second("tensorsoak_handles_allocated_total"))},
        ),
        chart(
            "Episode return by policy",
            "The mean over each policy's instances; 500 is perfect.",
            "none",
            {"{{policy}}": f"avg by (policy) ({_with_policy(returns)})"},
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
    words: dict[float, tuple[str, str]] = {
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
    return f"({expression}) * on (job, instance) group_left (policy) {FLEET.policy()}"
