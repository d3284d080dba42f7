"""The dashboards' PromQL.

It reads no recorded series, so it also shows data that was imported, or scraped before the rules.
No tile's window depends on the zoom, or on the scrape interval that Grafana was told of.
"""

import re
from dataclasses import dataclass
from enum import IntEnum, auto

from . import signals
from .monitoring import Monitoring
from .signals import WRAP_WARNING_SECONDS

TWO_SCRAPES = "10m"  # at the longest interval that the rules allow
ALERT_HISTORY = "24h"

# A countdown is whole seconds, or one of these. The least is the gravest, so an unknown one comes
# after the red and orange countdowns, and before the green.
REACHED = -1
UNKNOWN = WRAP_WARNING_SECONDS - 0.75
NOT_TRAINING = WRAP_WARNING_SECONDS - 0.5
NO_LIMIT = WRAP_WARNING_SECONDS - 0.25
NEVER = 10**20


class State(IntEnum):
    """The gravest is last."""

    RUNNING = auto()
    UP = auto()
    PAUSED = auto()
    RESTARTED = auto()
    STALLED = auto()
    FAILED = auto()
    DOWN = auto()


class Leak(IntEnum):
    """The gravest is last."""

    NO_GROWTH = auto()
    UPLOADING = auto()
    NOT_TRAINING = auto()
    UNKNOWN = auto()
    HAS_LEAKED = auto()
    GROWING = auto()
    HOST_LEAK = auto()
    NATIVE_BYTES_LEAK = auto()
    LOGICAL_LEAK = auto()
    NATIVE_LEAK = auto()


def case(code: float, condition: str) -> str:
    """`code` for each instance where `condition` holds."""
    return f"{code} * group by (instance) ({condition})"


def countdown(seconds: str) -> str:
    return f"min by (instance) (clamp(round({seconds}), 0, {NEVER // 10}))"


def first_of(*cases: str) -> str:
    return "(\n  " + "\n  or ".join(re.sub(r"\n *", " ", each) for each in cases) + "\n)"


def worst(pick: str, reading: str, notable: str) -> str:
    """One instance's reading, by `topk` or `bottomk`. It names none unless a reading is notable."""
    everyone = f'label_replace(max({reading}), "instance", "Every instance", "", "")'
    return f"{pick}(1, {reading} {notable})\nor on () {everyone}"


@dataclass(frozen=True)
class Queries:
    scope: str
    """The matchers that choose the instances."""

    def of(self, metric: str, *matchers: str) -> str:
        return f"{metric}{{{', '.join([self.scope, *matchers])}}}"

    def state(self) -> str:
        start, steps = self.of("process_start_time_seconds"), self.of("tensorsoak_steps_total")
        stalled = f"idelta({steps}[{TWO_SCRAPES}]) == 0 unless changes({steps}[20s]) > 0"
        return first_of(
            case(State.DOWN, f"{self.of('up')} == 0"),
            case(State.FAILED, self._is("failed")),
            case(State.PAUSED, self._is("paused")),
            case(State.STALLED, f"({stalled}) and on (job, instance) {self._is('running')}"),
            case(State.RESTARTED, f"time() - {start} < 300 and changes({start}[1h]) > 0"),
            case(State.RUNNING, self._is("running")),
            case(State.UP, self.of("up")),
        )

    def leak(self) -> str:
        excess = self._growing(signals.NATIVE_EXCESS)
        beyond_uploads = signals.beyond_uploads(self.native_excess(), self.of)
        memory = (signals.NATIVE_BYTES, signals.HOST_BYTES, signals.LIMITED_BYTES)
        measured = first_of(
            case(Leak.GROWING, f"{excess} and ({beyond_uploads})"),
            case(Leak.GROWING, self._growing(signals.LOGICAL)),
            case(Leak.UPLOADING, excess),
            case(Leak.GROWING, " or ".join(map(self._growing, memory))),
            case(Leak.HAS_LEAKED, f"{self.native_excess()} > {signals.NATIVE_EXCESS.growth}"),
            case(Leak.NOT_TRAINING, self._is("paused|failed")),
            case(Leak.NO_GROWTH, self._slope("tensorsoak_native_tensors")),
        )
        return first_of(
            case(Leak.NATIVE_LEAK, self._alerting("NativeLeak")),
            case(Leak.LOGICAL_LEAK, self._alerting("LogicalLeak")),
            case(Leak.NATIVE_BYTES_LEAK, self._alerting("NativeBytesLeak")),
            case(Leak.HOST_LEAK, self._alerting("HostLeak")),
            self._while_up(measured),
            case(Leak.UNKNOWN, self.of("up")),
        )

    def until_wrap(self) -> str:
        ids = f"({signals.ids_until_harm(self.of)})"
        measured = first_of(
            case(REACHED, f"{signals.wrapped(self.of)} or {self.orphans()} > 0"),
            case(NEVER, f"{ids} == Inf"),
            case(NOT_TRAINING, self._is("paused|failed")),
            countdown(f"{ids} / ({self._slope('tensorsoak_handles_allocated_total')} > 0)"),
        )
        return first_of(self._while_up(measured), case(UNKNOWN, self.of("up")))

    def until_cliff(self) -> str:
        limit, used = self.of("tensorsoak_memory_limit_bytes"), signals.LIMITED_BYTES
        left, leaking = f"({limit} - ({used.expression(self.of)}))", self._alerting(".*Leak")
        now = f"({used.expression(self._slope)})"
        lately = used.expression(lambda metric: f"deriv({self.of(metric)}[{TWO_SCRAPES}])")
        # A gentle slope may be noise, so it counts at the lesser of two windows' slopes.
        gently = f"{left} / (({now} < ({lately}) or {lately}) > 0)"
        measured = first_of(
            case(
                REACHED,
                f"{left} < 0.01 * {limit} and on (job, instance) {self._is('failed')}",
            ),
            case(NOT_TRAINING, self._is("paused|failed")),
            countdown(f"{left} / {self._growing(used)}"),
            countdown(f"{gently} < {WRAP_WARNING_SECONDS}"),
            countdown(f"{gently} and on (job, instance) {leaking}"),
            case(NEVER, f"{left} and {now} unless on (job, instance) {leaking}"),
            case(NO_LIMIT, f"{self.of('up')} unless on (job, instance) {limit}"),
        )
        return first_of(self._while_up(measured), case(UNKNOWN, self.of("up")))

    def limit_used(self) -> str:
        used = signals.LIMITED_BYTES.expression(self.of)
        return self._while_up(f"({used}) / {self.of('tensorsoak_memory_limit_bytes')}")

    def policy(self) -> str:
        # A Prometheus that was stopped marks nothing stale, so an instance can show two policies.
        info = self.of("tensorsoak_info")
        return f"sgn(topk by (job, instance) (1, timestamp({info})))"

    def native_excess(self) -> str:
        return f"{self.of('tensorsoak_native_tensors')} - {self.of('tensorsoak_logical_tensors')}"

    def orphans(self) -> str:
        return f"{self.of('tensorsoak_live_tensors')} - {self.of('tensorsoak_native_tensors')}"

    def peak(self, metric: str, *matchers: str) -> str:
        """For a chart, where a day's zoom would step over a leak that lasted a minute."""
        series = self.of(metric, *matchers)
        # The sum drops the metric's name, as the function does. With it there would be two lines.
        return f"(max_over_time({series}[$__interval]) or 0 + {series})"

    def per_second(self, counter: str) -> str:
        """For a chart. The last two samples serve if they are further apart than Grafana thinks."""
        series = self.of(counter)
        return f"(rate({series}[$__rate_interval]) or irate({series}[{TWO_SCRAPES}]) and {series})"

    def step_seconds(self, quantile: float) -> str:
        buckets = self.per_second("tensorsoak_step_duration_seconds_bucket")
        return f"histogram_quantile({quantile}, sum by (job, instance, le) ({buckets}))"

    def rises(self, metric: str, *matchers: str) -> str:
        """For an annotation: holds at the one step in which the series rose."""
        series = self.of(metric, *matchers)
        return (
            f"max_over_time({series}[$__interval])"
            f" > last_over_time({series}[1h] offset $__interval)"
        )

    def wraps(self) -> str:
        """For an annotation. It reads the counter, since tfjs-node exports no events."""
        series = self.of("tensorsoak_next_id")
        return (
            f"-min_over_time({series}[$__interval]) > 0"
            f" and last_over_time({series}[1h] offset $__interval) >= 0"
        )

    def firing(self, *matchers: str) -> str:
        return self.of("ALERTS", 'alertstate="firing"', *matchers)

    def alert_rows(self) -> str:
        """The day's alerts. The value is when each last became active, in milliseconds.

        Its label `status` is 1 while a critical one fires, 2 while a warning does, and then 3.
        """
        ours = 'alertname=~"Tensorsoak.*"'
        active, firing = self.of("ALERTS_FOR_STATE", ours), self.firing(ours)
        since = f"{active} and ignoring (alertstate) {firing}"
        now = f"{since} or ignoring (alertstate) NaN * {firing}"
        fired = f"last_over_time({firing}[{ALERT_HISTORY}])"
        # The second line is for an alert that fired between two of the subquery's steps.
        ended = (
            f"max_over_time(({since})[{ALERT_HISTORY}:1m])"
            f" or max_over_time({active}[{ALERT_HISTORY}]) and ignoring (alertstate) {fired}"
            f" or ignoring (alertstate) NaN * {fired}"
        )
        row = "alertname, instance, counter"
        rows = (
            f'label_replace(label_replace({now}, "status", "2", "", ""),'
            ' "status", "1", "severity", "critical")\n'
            f'or on ({row}) label_replace({ended}, "status", "3", "", "")'
        )
        return f"1000 * max by ({row}, status) (\n{rows}\n)"

    def _is(self, states: str) -> str:
        return self.of("tensorsoak_state", f'state=~"{states}"') + " == 1"

    def _alerting(self, name: str) -> str:
        return self.firing(f'alertname=~"Tensorsoak{name}"')

    def _while_up(self, reading: str) -> str:
        return f"{reading} and on (instance) {self.of('up')} == 1"

    def _slope(self, metric: str) -> str:
        """Over 10 s, or else between the last two samples, where a fall counts as 0."""
        series = self.of(metric)
        last_two = f"{series}[{TWO_SCRAPES}]"
        return f"(deriv({series}[10s]) or irate({last_two}) * (idelta({last_two}) > bool 0))"

    def _growing(self, signal: signals.Signal) -> str:
        """Its slope, if that is steep enough for the default rules' short window."""
        least = signal.growth / Monitoring().leak_window
        return f"(({signal.expression(self._slope)}) > {least:.0f})"
