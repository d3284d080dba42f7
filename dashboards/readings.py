"""What both dashboards read from Prometheus, and how each reading is shown."""

from .panels import Look

SELECTED = 'job=~"$job", instance=~"$instance"'
NEVER = -1  # in place of an endless countdown, to tell it from a missing one


def of(metric: str, *matchers: str) -> str:
    """The selector of `metric` for the chosen jobs and instances."""
    return f"{metric}{{{', '.join([SELECTED, *matchers])}}}"


def level(signal: str) -> str:
    return of("tensorsoak:level", f'signal="{signal}"')


def per_second(counter: str) -> str:
    return f"rate({of(counter)}[$__rate_interval])"


def step_seconds(quantile: float, by: str) -> str:
    buckets = per_second("tensorsoak_step_duration_seconds_bucket")
    return f"histogram_quantile({quantile}, sum by ({by}, le) ({buckets}))"


LIMIT = of("tensorsoak_memory_limit_bytes")
RETURN = of("tensorsoak_episode_return")
INFO = of("tensorsoak_info")
FIRING = of("ALERTS", 'alertstate="firing"')
NATIVE_EXCESS = f"{of('tensorsoak_native_tensors')} - {of('tensorsoak_logical_tensors')}"
ORPHANS = f"{of('tensorsoak_live_tensors')} - {of('tensorsoak_native_tensors')}"
LIMITED_BYTES = f"{of('tensorsoak_native_bytes')} + {of('tensorsoak_host_bytes')}"
HANDLES_PER_SECOND = per_second("tensorsoak_handles_allocated_total")

_RUNNING = of("tensorsoak_state", 'state="running"')
_PAUSED = of("tensorsoak_state", 'state="paused"')
_FAILED = of("tensorsoak_state", 'state="failed"')
_GROWING = of("tensorsoak:growing", 'window="20s"')
_FILLING = of("tensorsoak:growing", 'window="20s"', 'signal="limited_bytes"')
_GROWTH_THRESHOLD = 'scalar(tensorsoak:threshold:growth{signal="native_excess"})'

# The gravest finding wins.
VERDICT = f"""max by (instance) (
  3 * sgn({of("tensorsoak:leak_rate")})
  or 2 * {_GROWING}
  or {level("native_excess")} > bool {_GROWTH_THRESHOLD}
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
  or 0 * {of("up")}
)"""
STATE_LOOK = Look(
    "none",
    words={
        0: ("Down", "red"),
        1: ("Running", "green"),
        2: ("Paused", "blue"),
        3: ("Failed", "red"),
    },
)

_COUNTDOWN_COLORS = {0.0: "red", 30 * 60.0: "orange", 6 * 3600.0: "green"}

UNTIL_WRAP = f"""max by (instance) (
  {of("tensorsoak:seconds_until_harm")} < Inf
  or {NEVER} * sgn({of("tensorsoak:ids_until_harm")} == Inf)
)"""
UNTIL_WRAP_LOOK = Look("s", "Not training", _COUNTDOWN_COLORS, {NEVER: ("Never", "green")})

# The rules forecast only once a leak is confirmed. Until then, the present slope stands in.
UNTIL_CLIFF = f"""max by (instance) (
  {of("tensorsoak:seconds_until_limit")}
  or (
    ({LIMIT} - ({LIMITED_BYTES}))
    / ignoring (signal) (deriv({level("limited_bytes")}[$__rate_interval]) > 0)
    and on (job, instance) {_FILLING} == 1
  )
  or on (job, instance) {NEVER} * ({_RUNNING} == 1)
)"""
UNTIL_CLIFF_LOOK = Look("s", "Not training", _COUNTDOWN_COLORS, {NEVER: ("Not in sight", "green")})

LIMIT_USED = f"({LIMITED_BYTES}) / {LIMIT}"
LIMIT_USED_LOOK = Look("percentunit", colors={0: "green", 0.5: "orange", 0.9: "red"})
