"""The alert rules, for one job at one scrape interval. docs/monitoring.md explains them.

They read only what a real service could export. A recording rule reads nothing but scraped series,
so `promtool tsdb create-blocks-from rules` can backfill them all in one pass.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from . import leak_rules, runner_rules, signals
from .counters import Counter
from .leak_rules import recorded
from .monitoring import DEFAULT_JOB, DEFAULT_SCRAPE_INTERVAL, Monitoring, duration, literal
from .signals import HOST_BYTES, LOGICAL, NATIVE_BYTES, NATIVE_EXCESS, Signal
from .yaml_text import as_yaml

Rule = dict[str, Any]

# At its defaults, Alertmanager sends a group that has already notified only every 5 minutes.
HOLD = "6m"
INSTANCE = "{{ $labels.instance }}"
HEADER = "# Written by `tensorsoak dashboards`. Its --job and --scrape-interval must be yours.\n"


class Leak(NamedTuple):
    name: str
    severity: str
    signal: Signal
    causes: list[Signal]
    """Growth in these explains it: tensors take bytes, and native bytes bring overhead."""
    summary: str
    gain: str


LEAKS = (
    Leak(
        "NativeLeak",
        "critical",
        NATIVE_EXCESS,
        [],
        "Native tensors outgrow logical ones.",
        "{{ $rate | humanize }} native tensors a second that the host does not know of",
    ),
    Leak(
        "LogicalLeak",
        "warning",
        LOGICAL,
        [],
        "Tensors are made and never disposed.",
        "{{ $rate | humanize }} logical tensors a second",
    ),
    Leak(
        "NativeBytesLeak",
        "warning",
        NATIVE_BYTES,
        [NATIVE_EXCESS, LOGICAL],
        "Native memory grows while the tensor counts do not.",
        "{{ $rate | humanize1024 }}B of native memory a second",
    ),
    Leak(
        "HostLeak",
        "warning",
        HOST_BYTES,
        [NATIVE_EXCESS, LOGICAL, NATIVE_BYTES],
        "Resident memory grows while the tensor counts and native memory do not.",
        "{{ $rate | humanize1024 }}B of resident memory a second",
    ),
)


def rules_yaml(
    job: str = DEFAULT_JOB,
    scrape_interval: float = DEFAULT_SCRAPE_INTERVAL,
    runbook_url: str | None = None,
    counters: Sequence[Counter] = (),
) -> str:
    """The text of a Prometheus rule file. `scrape_interval` is in seconds.

    Raises BadInputError for a blank or unprintable name, or an interval that is too long.
    """
    return HEADER + as_yaml(
        {"groups": groups(Monitoring(job, scrape_interval, runbook_url), counters)}
    )


def groups(setup: Monitoring, counters: Sequence[Counter] = ()) -> list[dict[str, Any]]:
    """An alert follows what it reads in one group, so that it sees the same evaluation."""

    def group(suffix: str, step: float, rules: list[Rule]) -> dict[str, Any]:
        linked = [_linked(setup, rule) for rule in rules]
        return {"name": setup.job + suffix, "interval": duration(step), "rules": linked}

    return [
        group("", setup.step, [*_levels(setup), *_leaks(setup), *_wrap(setup)]),
        group("-health", setup.step, [*_lifetimes(setup), *_progress(setup), *_scrapes(setup)]),
        group("-runner", runner_rules.step(setup), _runner(setup)),
        # A counter's rules read hours of samples, and are in no hurry.
        *(
            group(f"-counter-{number}", max(15, setup.step), _counter(setup, counter))
            for number, counter in enumerate(counters, start=1)
        ),
    ]


def _linked(setup: Monitoring, rule: Rule) -> Rule:
    if "alert" not in rule:
        return rule
    return rule | {"annotations": rule["annotations"] | setup.runbook_annotations(rule["alert"])}


def _alert(
    name: str,
    severity: str,
    expression: str,
    summary: str,
    description: str,
    *,
    lasting: float = 0,
    held: bool = False,
) -> Rule:
    return {
        "alert": f"Tensorsoak{name}",
        "expr": expression,
        **({"for": duration(lasting)} if lasting else {}),
        **({"keep_firing_for": HOLD} if held else {}),
        "labels": {"severity": severity},
        "annotations": {"summary": summary, "description": description},
    }


def _levels(setup: Monitoring) -> list[Rule]:
    return [
        {
            "record": "tensorsoak:level",
            "labels": {"signal": signal.name},
            "expr": signal.expression(setup.latest),
        }
        for signal in signals.SIGNALS
    ]


def _leaks(setup: Monitoring) -> list[Rule]:
    leaks = [
        _alert(
            leak.name,
            leak.severity,
            leak_rules.leak(setup, leak.signal, leak.causes),
            leak.summary,
            f"{leak_rules.rate_template(setup, leak.signal)}{INSTANCE} gains {leak.gain}.",
            lasting=setup.leak_lasts,
            held=True,
        )
        for leak in LEAKS
    ]
    limit = _alert(
        "MemoryLimitNear",
        "critical",
        leak_rules.limit_near(setup),
        "The memory limit will be reached soon.",
        f"When last seen growing, {INSTANCE} was"
        " {{ $value | humanizeDuration }} from its memory limit.",
        lasting=setup.step,  # a single rise that a scrape splits in two holds for one evaluation
        held=True,
    )
    return [*leaks, limit]


def _wrap(setup: Monitoring) -> list[Rule]:
    recent = duration(setup.lookback)
    failed = setup.latest("tensorsoak_state", 'state="failed"')

    def forecast(name: str, severity: str, seconds: int, unit: str) -> Rule:
        return _alert(
            name,
            severity,
            f"last_over_time({recorded(setup, 'tensorsoak:ids_until_harm')}[{recent}])\n"
            f"/ avg_over_time({recorded(setup, 'tensorsoak:handles_per_second')}[{recent}])"
            f" < {seconds}\nunless ignoring (state) {failed} == 1",
            f"A counter is {unit} from a harmful wrap.",
            'The {{ or $labels.counter "ID" }} counter'
            f" of {INSTANCE} wraps in {{{{ $value | humanizeDuration }}}}.",
        )

    return [
        {"record": "tensorsoak:ids_until_harm", "expr": signals.ids_until_harm(setup.of)},
        # The pace while training. rate() would read low after a start or a pause.
        {
            "record": "tensorsoak:handles_per_second",
            "expr": f"irate({setup.of('tensorsoak_handles_allocated_total')}[{recent}]) > 0",
        },
        forecast("WrapApproaching", "warning", signals.WRAP_WARNING_SECONDS, "hours"),
        forecast("WrapImminent", "critical", signals.WRAP_CRITICAL_SECONDS, "minutes"),
    ]


def _counter(setup: Monitoring, counter: Counter) -> list[Rule]:
    """It records what the two forecasts of `_wrap` read."""
    labels = {"counter": counter.name}
    overflowed = _alert(
        "CounterOverflowed",
        "critical",
        f"{counter.out_of_range(setup)}\nor {counter.fell(setup)}",
        "A counter has wrapped, or frozen at its limit.",
        f"The counter {literal(counter.name)} of {INSTANCE} has overflowed.",
        held=True,
    )
    overflowed["labels"]["counter"] = literal(counter.name)
    # Were the series absent out of range, the last forecast would outlive the overflow.
    left = f"{counter.left(setup)}\nor Inf + 0 * {counter.series(setup)}"
    return [
        {"record": "tensorsoak:ids_until_harm", "labels": labels, "expr": left},
        {
            "record": "tensorsoak:handles_per_second",
            "labels": {**labels},
            "expr": counter.pace(setup),
        },
        overflowed,
    ]


def _lifetimes(setup: Monitoring) -> list[Rule]:
    errors = ("tensorsoak_errors_total", 'kind!~"out_of_memory|ids_exhausted|internal"')
    recent = duration(setup.lookback)
    age = f"time() - {setup.latest('process_start_time_seconds')}"
    return [
        _alert(
            "OrphanedTensors",
            "critical",
            f"{setup.latest('tensorsoak_live_tensors')}\n"
            f"- {setup.latest('tensorsoak_native_tensors')} > 0",
            "An ID was handed out while in use, so results may be wrong.",
            f"{INSTANCE} has {{{{ $value | humanize }}}} live tensors outside its handle table.",
        ),
        # increase() misses an error from before the first scrape, so in a young process any counts.
        _alert(
            "LifetimeErrors",
            "critical",
            f"increase({setup.of(*errors)}[{recent}]) > 0\n"
            f"or {setup.latest(*errors)} > 0\n  and ignoring (kind) {age} < {setup.lookback:g}",
            "A tensor was missing, mistaken for another, or damaged.",
            f"{INSTANCE} had a {{{{ $labels.kind }}}} error in the last {recent}.",
        ),
    ]


def _progress(setup: Monitoring) -> list[Rule]:
    recent, restarts = duration(setup.lookback), duration(max(300, setup.lookback))
    running = ("tensorsoak_state", 'state="running"')
    return [
        # Running at both of the last two scrapes, with no step between them.
        _alert(
            "TrainingStalled",
            "critical",
            f"irate({setup.of('tensorsoak_steps_total')}[{recent}]) == 0\n"
            f"and ignoring (state) {setup.latest(*running)} == 1\n"
            f"and ignoring (state) idelta({setup.of(*running)}[{recent}]) == 0",
            "The trainer says that it runs, and makes no steps.",
            f"{INSTANCE} is neither paused nor failed, and has stopped making steps.",
            lasting=20,
        ),
        _alert(
            "TrainingFailed",
            "critical",
            setup.latest("tensorsoak_state", 'state="failed"') + " == 1",
            "The run has ended in an error.",
            f"The run on {INSTANCE} has failed; GET /v1/status gives the cause.",
        ),
        # One restart is enough: a process that is killed once a day never looks like a crash loop.
        _alert(
            "Restarting",
            "warning",
            f"changes({setup.of('process_start_time_seconds')}[{restarts}]) > 0",
            "The process has restarted, and lost its run.",
            f"Restarts of {INSTANCE} in the last {restarts}: {{{{ $value }}}}.",
        ),
    ]


def _scrapes(setup: Monitoring) -> list[Rule]:
    up, three_windows = setup.of("up"), 3 * setup.leak_window
    answered = f"sum_over_time({up}[{duration(three_windows - setup.step / 2)}])"
    return [
        _alert(
            "TargetDown",
            "critical",
            f"{up} == 0",
            "The service cannot be scraped.",
            f"Every scrape of {INSTANCE} fails.",
            lasting=30,
        ),
        # Fewer than four samples in three leak windows are more than a window apart. It must last
        # longer than a start or an outage can make it true.
        _alert(
            "ScrapesTooSparse",
            "warning",
            f"({answered} > 0 or {up} == 1) < 4",
            "Samples are too far apart for these rules, which may miss a leak or a wrap.",
            f"The rules expect a sample of {INSTANCE} every {duration(setup.scrape_interval)}."
            " Write them again with `tensorsoak dashboards --scrape-interval`,"
            " or mend the scrapes that fail.",
            lasting=2 * three_windows,
        ),
    ]


def _runner(setup: Monitoring) -> list[Rule]:
    return [
        {"record": runner_rules.SEEN, "expr": f"timestamp({runner_rules.DUE})"},
        _alert(
            "RoundUnexpected",
            "warning",
            runner_rules.unexpected_round(setup),
            "A round of the soak did not end as expected.",
            f"The runner {INSTANCE} has had a round with the outcome {{{{ $labels.outcome }}}}.",
        ),
        _alert(
            "RunnerQuiet",
            "warning",
            runner_rules.quiet(setup),
            "The soak's runner hangs or has died, so nothing is being tested.",
            f"The runner {INSTANCE} is overdue with a round, or has gone before its time ran out.",
            lasting=runner_rules.QUIET_LASTS,
        ),
    ]
