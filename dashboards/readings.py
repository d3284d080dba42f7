"""What both dashboards read from Prometheus, and how each reading is shown.

They read no recorded series, so they also show data that was imported, or scraped before the rules.
"""

from . import signals
from .monitoring import Monitoring
from .panels import Look

SELECTED = 'job=~"$job", instance=~"$instance"'
NEVER = -1  # in place of an endless countdown, to tell it from a missing one


def of(metric: str, *matchers: str) -> str:
    """The selector of `metric` for the chosen jobs and instances."""
    return f"{metric}{{{', '.join([SELECTED, *matchers])}}}"


def slope(signal: signals.Signal) -> str:
    return f"({signal.expression(lambda metric: f'deriv({of(metric)}[$__rate_interval])')})"


def growing(signal: signals.Signal) -> str:
    """Its slope, if that is steep enough for the default rules' short window."""
    return f"({slope(signal)} > {signal.growth / Monitoring().leak_window:.0f})"


def per_second(counter: str) -> str:
    return f"rate({of(counter)}[$__rate_interval])"


def step_seconds(quantile: float, by: str) -> str:
    buckets = per_second("tensorsoak_step_duration_seconds_bucket")
    return f"histogram_quantile({quantile}, sum by ({by}, le) ({buckets}))"


LIMIT = of("tensorsoak_memory_limit_bytes")
RETURN = of("tensorsoak_episode_return")
INFO = of("tensorsoak_info")
FIRING = of("ALERTS", 'alertstate="firing"')
ANY_FIRING = f"max({FIRING}) or 0 * max({of('up')})"
NATIVE_EXCESS = f"{of('tensorsoak_native_tensors')} - {of('tensorsoak_logical_tensors')}"
ORPHANS = f"{of('tensorsoak_live_tensors')} - {of('tensorsoak_native_tensors')}"
LIMITED_BYTES = f"{of('tensorsoak_native_bytes')} + {of('tensorsoak_host_bytes')}"
HANDLES_PER_SECOND = per_second("tensorsoak_handles_allocated_total")

_RUNNING = of("tensorsoak_state", 'state="running"')
_PAUSED = of("tensorsoak_state", 'state="paused"')
_FAILED = of("tensorsoak_state", 'state="failed"')
_LEAK_ALERTS = of("ALERTS", 'alertstate="firing"', 'alertname=~"Tensorsoak.*Leak"')
_GROWING = " or ".join(map(growing, signals.SIGNALS))

# The gravest finding wins.
VERDICT = f"""max by (instance) (
  3 * {_LEAK_ALERTS}
  or 2 * sgn({_GROWING})
  or {NATIVE_EXCESS} > bool {signals.NATIVE_EXCESS.growth}
)"""
VERDICT_LOOK = Look(
    "none",
    words={
        0: ("No growth", "green"),
        1: ("Has leaked", "orange"),
        2: ("Growing", "yellow"),
        3: ("Leaking", "red"),
    },
)

STATE = f"""max by (instance) (
  {_RUNNING} or 2 * {_PAUSED} or 3 * {_FAILED}
  or on (job, instance) 4 * {of("up")}
)"""
STATE_LOOK = Look(
    "none",
    words={
        0: ("Down", "red"),
        1: ("Running", "green"),
        2: ("Paused", "blue"),
        3: ("Failed", "red"),
        4: ("Up", "blue"),  # it exports no state
    },
)

_COUNTDOWN_COLORS = {
    0.0: "red",
    signals.WRAP_CRITICAL_SECONDS: "orange",
    signals.WRAP_WARNING_SECONDS: "green",
}

_IDS_UNTIL_HARM = f"({signals.ids_until_harm(of)})"
UNTIL_WRAP = f"""max by (instance) (
  {_IDS_UNTIL_HARM} / ({HANDLES_PER_SECOND} > 0) < Inf
    unless on (job, instance) {_FAILED} == 1
  or {NEVER} * sgn({_IDS_UNTIL_HARM} == Inf)
)"""
UNTIL_WRAP_LOOK = Look("s", "Not training", _COUNTDOWN_COLORS, {NEVER: ("Never", "green")})

# A gentle slope is noise, unless a leak alert says otherwise.
UNTIL_CLIFF = f"""max by (instance) (
  ({LIMIT} - ({LIMITED_BYTES})) / (
    {growing(signals.LIMITED_BYTES)}
    or {slope(signals.LIMITED_BYTES)} > 0 and on (job, instance) {_LEAK_ALERTS}
  ) and on (job, instance) {_RUNNING} == 1
  or on (job, instance) {NEVER} * ({_RUNNING} == 1) and on (job, instance) {LIMIT}
)"""
UNTIL_CLIFF_LOOK = Look("s", "Not training", _COUNTDOWN_COLORS, {NEVER: ("Not in sight", "green")})

LIMIT_USED = f"({LIMITED_BYTES}) / {LIMIT}"
LIMIT_USED_LOOK = Look(
    "percentunit", colors={0: "green", signals.LIMIT_RATIO: "orange", 0.9: "red"}
)
