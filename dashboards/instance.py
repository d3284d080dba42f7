"""The dashboard of one instance."""

from grafana_foundation_sdk.builders import stat, timeseries
from grafana_foundation_sdk.builders.dashboard import AnnotationQuery, Dashboard
from grafana_foundation_sdk.models.common import BigValueTextMode

from . import readings
from .frame import frame
from .panels import DATASOURCE, Look, alert_timeline, chart, line, tile
from .readings import of

ANNOTATIONS = (
    ("Jumps", "jump", "blue"),
    ("Wraps", "wrap", "red"),
    ("Faults", "fault", "orange"),
    ("Resets", "reset", "green"),
)


def instance() -> Dashboard:
    board = frame("instance", "Whether one service leaks, and how.", all_instances=False)
    for panel in (*_glance(), *_lifetimes(), *_training()):
        board.with_panel(panel)
    firing = f"max by (alertname) ({readings.FIRING})"
    board.with_panel(alert_timeline(firing, "{{alertname}}", readings.ANY_FIRING))
    for name, kind, color in ANNOTATIONS:
        board.annotation(_annotation(name, kind, color))
    return board


def _glance() -> list[stat.Panel]:
    return [
        tile(
            "Leak",
            "Growing: a count or memory is rising. Leaking: a leak alert fires, as it does for 6"
            " minutes after the leak. Has leaked: native is still far above logical.",
            readings.VERDICT,
            readings.VERDICT_LOOK,
        ),
        tile(
            "Time to a harmful wrap",
            "At the present pace, until the counter turns negative (legacy) or comes back"
            " to 0 (legacy and workaround). The other policies survive both.",
            readings.UNTIL_WRAP,
            readings.UNTIL_WRAP_LOOK,
        ),
        tile(
            "Time to the cliff",
            "Until the memory limit, if memory goes on growing as it does now.",
            readings.UNTIL_CLIFF,
            readings.UNTIL_CLIFF_LOOK,
        ),
        tile(
            "Memory limit used",
            "Native bytes and the host bytes that count toward the limit.",
            readings.LIMIT_USED,
            readings.LIMIT_USED_LOOK,
        ),
        tile(
            "State", "Of the trainer; Down if a scrape fails.", readings.STATE, readings.STATE_LOOK
        ),
        tile(
            "Policy",
            "The ID allocator and the dispose guard.",
            readings.INFO,
            Look("none", colors={1: "blue"}),
            legend="{{policy}}",
        ).text_mode(BigValueTextMode.NAME),
    ]


def _lifetimes() -> list[timeseries.Panel]:
    half_the_ids = f"{of('tensorsoak_ids_until_wrap')} + {of('tensorsoak_next_id')}"
    return [
        # Healthy counts coincide, so each line is thinner than the one that it covers.
        chart(
            "Three counts",
            "Tensors that the host believes exist (logical), entries in the C table (native), and"
            " C objects not yet freed (live).",
            "short",
            {name: of(f"tensorsoak_{name}_tensors") for name in ("live", "native", "logical")},
        )
        .override_by_name("live", line("purple", width=6))
        .override_by_name("native", line("orange", width=3))
        .override_by_name("logical", line("green", width=1)),
        chart(
            "Gaps",
            "Native above logical: disposed tensors stay in the table. Live above native: a"
            " collision has orphaned some. A leak is a gap that grows.",
            "short",
            {"native - logical": readings.NATIVE_EXCESS, "live - native": readings.ORPHANS},
        )
        .override_by_name("native - logical", line("orange", width=3))
        .override_by_name("live - native", line("purple", width=1)),
        chart(
            "ID counter",
            "The next ID, between the limits of its signed type.",
            "short",
            {
                "next ID": of("tensorsoak_next_id"),
                "maximum": f"{half_the_ids} - 1",
                "minimum": f"-({half_the_ids})",
            },
        )
        .no_value("No counter: the pool policy reuses IDs")
        .override_by_name("next ID", line("blue", width=3))
        .override_by_name("maximum", line("red", width=1, dashed=True))
        .override_by_name("minimum", line("red", width=1, dashed=True)),
        chart(
            "Memory",
            "The run fails when native plus host bytes reach the limit. Resident memory is the"
            " whole process, and does not count.",
            "bytes",
            {
                "native": of("tensorsoak_native_bytes"),
                "native + host": readings.LIMITED_BYTES,
                "resident": of("process_resident_memory_bytes"),
                "limit": readings.LIMIT,
            },
        )
        .override_by_name("native", line("orange", width=4))
        .override_by_name("native + host", line("purple", width=1))
        .override_by_name("resident", line("blue"))
        .override_by_name("limit", line("red", width=1, dashed=True)),
    ]


def _training() -> list[timeseries.Panel]:
    errors = f"increase({of('tensorsoak_errors_total')}[$__rate_interval])"
    return [
        chart(
            "Allocation rate",
            "Handles and steps a second. Jumps and fast-forwards do not show.",
            "cps",
            {
                "handles": readings.HANDLES_PER_SECOND,
                "steps": readings.per_second("tensorsoak_steps_total"),
            },
        ),
        chart(
            "Episode return",
            "Mean of the last 100 episodes; 500 is perfect. A leak does not disturb it.",
            "none",
            {"return": readings.RETURN},
        ).axis_soft_max(500),
        chart(
            "Step latency",
            "Estimated from the histogram's buckets.",
            "s",
            {
                "median": readings.step_seconds(0.5, "instance"),
                "99th percentile": readings.step_seconds(0.99, "instance"),
            },
        ),
        chart(
            "Errors",
            "Errors that ended a run, by kind.",
            "none",
            {"{{kind}}": f"round(sum by (kind) ({errors}))"},
        )
        .decimals(0)
        .axis_soft_max(1),
    ]


def _annotation(name: str, kind: str, color: str) -> AnnotationQuery:
    events = of("tensorsoak_events_total", f'kind="{kind}"')
    return (
        AnnotationQuery()
        .name(name)
        .datasource(DATASOURCE)
        .enable(True)
        .icon_color(color)
        # Not increase() over $__rate_interval, which the fine step shrinks to under two scrapes.
        .expr(f"{events} > last_over_time({events}[5m] offset $__interval)")
        .step("1s")
        .title_format(kind.capitalize())
        .text_format("{{instance}}")
    )
