"""The dashboard of one instance."""

from grafana_foundation_sdk.builders import stat, timeseries
from grafana_foundation_sdk.builders.dashboard import AnnotationQuery, Dashboard
from grafana_foundation_sdk.models.common import BigValueTextMode

from . import looks, signals
from .frame import frame
from .panels import Look, alert_timeline, annotation, chart, crashes, line, tile
from .queries import Queries
from .tables import alert_table

ONE = Queries('job=~"$job", instance="$instance"')
of = ONE.of


def instance() -> Dashboard:
    board = frame("instance", "Whether one service leaks, and how.", all_instances=False)
    firing = ONE.peak("ALERTS", 'alertstate="firing"')
    timeline = alert_timeline(
        f"max by (alertname) ({firing})", "{{alertname}}", f"max({firing}) or 0 * max({of('up')})"
    )
    counts, gaps, counter, memory = _lifetimes()
    first_screen = (*_glance(), alert_table(ONE.alert_rows()), memory, counter)
    for panel in (*first_screen, counts, gaps, timeline, *_training()):
        board.with_panel(panel)
    for each in _annotations():
        board.annotation(each)
    return board


def _glance() -> list[stat.Panel]:
    return [
        tile(
            "State",
            "Down if a scrape fails. Restarted for 5 minutes after a restart.",
            ONE.state(),
            looks.STATE,
        ),
        tile(
            "Leak",
            "Names the leak while its alert fires, which is until 6 minutes after it. Growing: a"
            " count or memory is rising. Has leaked: native is still far above logical.",
            ONE.leak(),
            looks.LEAK,
        ),
        tile(
            "Time to a harmful wrap",
            "At the present pace, until the counter turns negative (legacy) or comes back"
            " to 0 (legacy and workaround). The other policies survive both.",
            ONE.until_wrap(),
            looks.UNTIL_WRAP,
        ),
        tile(
            "Time to the cliff",
            "Until the memory limit, if memory goes on growing as it does now.",
            ONE.until_cliff(),
            looks.UNTIL_CLIFF,
        ),
        tile(
            "Memory limit used",
            "Native bytes and the host bytes that count toward the limit.",
            ONE.limit_used(),
            looks.LIMIT_USED,
        ),
        tile(
            "Policy",
            "The ID allocator and the dispose guard.",
            # A tile that shows a name is blank when it has no series.
            f'{ONE.policy()} or on () label_replace(vector(0), "policy", "No data", "", "")',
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
            {
                name: ONE.peak(f"tensorsoak_{name}_tensors")
                for name in ("live", "native", "logical")
            },
        )
        .override_by_name("live", line("purple", width=6))
        .override_by_name("native", line("orange", width=3))
        .override_by_name("logical", line("green", width=1)),
        chart(
            "Gaps",
            "Native above logical: disposed tensors stay in the table. Live above native: a"
            " collision has orphaned some. A leak is a gap that grows.",
            "short",
            {
                "native - logical": signals.NATIVE_EXCESS.expression(ONE.peak),
                "live - native": ONE.orphans(),
            },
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
        .no_value("No data. The pool policy has no counter.")
        .override_by_name("next ID", line("blue", width=3))
        .override_by_name("maximum", line("red", width=1, dashed=True))
        .override_by_name("minimum", line("red", width=1, dashed=True)),
        chart(
            "Memory",
            "The run fails when native plus host bytes reach the limit. Resident memory is the"
            " whole process, and does not count.",
            "bytes",
            {
                "native": ONE.peak("tensorsoak_native_bytes"),
                "native + host": signals.LIMITED_BYTES.expression(ONE.peak),
                "resident": ONE.peak("process_resident_memory_bytes"),
                "limit": of("tensorsoak_memory_limit_bytes"),
            },
        )
        .override_by_name("native", line("orange", width=4))
        .override_by_name("native + host", line("purple", width=1))
        .override_by_name("resident", line("blue"))
        .override_by_name("limit", line("red", width=1, dashed=True)),
    ]


def _training() -> list[timeseries.Panel]:
    errors = of("tensorsoak_errors_total")
    return [
        chart(
            "Allocation rate",
            "Handles and steps a second. Jumps and fast-forwards do not show.",
            "cps",
            {
                "handles": ONE.per_second("tensorsoak_handles_allocated_total"),
                "steps": ONE.per_second("tensorsoak_steps_total"),
            },
        ),
        chart(
            "Episode return",
            "Mean of the last 100 episodes; 500 is perfect. A leak does not disturb it.",
            "none",
            {"return": of("tensorsoak_episode_return")},
        ).axis_soft_max(500),
        chart(
            "Step latency",
            "Estimated from the histogram's buckets.",
            "s",
            {
                "median": ONE.step_seconds(0.5),
                "99th percentile": ONE.step_seconds(0.99),
            },
        ),
        chart(
            "Errors",
            "Errors that ended a run since the process started, by kind.",
            "none",
            {"all": f"sum({errors})", "{{kind}}": f"sum by (kind) ({errors}) > 0"},
        )
        .decimals(0)
        .axis_soft_max(1),
    ]


def _annotations() -> list[AnnotationQuery]:
    def events(kind: str) -> str:
        return ONE.rises("tensorsoak_events_total", f'kind="{kind}"')

    return [
        annotation("Jumps", "Jump", "blue", events("jump")),
        annotation("Wraps", "Wrap", "yellow", ONE.wraps()),
        annotation("Faults", "Fault", "orange", events("fault")),
        annotation("Resets", "Reset", "green", events("reset")),
        *crashes(ONE),
    ]
