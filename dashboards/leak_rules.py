"""The expressions that find a leak in `tensorsoak:level`.

A single rise counts as growth for one window, so a leak is growth that outlasts its window.
"""

import json
from collections.abc import Sequence
from itertools import groupby
from textwrap import indent

from .monitoring import DEFAULT_JOB, Monitoring, duration
from .signals import (
    LIMIT_RATIO,
    LIMIT_SECONDS,
    LIMITED_BYTES,
    NATIVE_EXCESS,
    Signal,
    beyond_uploads,
)

FAINT_WINDOW = 30 * 60
FAINT_MOMENTS, FAINT_STEP = 16, 4 * 60
_AT_EACH_MOMENT = f"[{duration(FAINT_MOMENTS * FAINT_STEP)}:{duration(FAINT_STEP)}]"
_UNLESS = "\n  unless ignoring (signal) "


def recorded(setup: Monitoring, name: str, *matchers: str) -> str:
    """The default rules read a recorded series of any job, so that a user's rules can feed it."""
    if setup.job != DEFAULT_JOB:
        return setup.of(name, *matchers)
    return f"{name}{{{', '.join(matchers)}}}" if matchers else name


def leak(setup: Monitoring, signal: Signal, causes: Sequence[Signal]) -> str:
    """Holds while `signal` grows and none of the `causes` that would explain it does."""
    growth = f"{_fast_leak(setup, signal, causes)}\nor {_faint_leak(setup, signal, causes)}"
    if signal != NATIVE_EXCESS:
        return growth
    beyond = beyond_uploads(_level(setup, signal), setup.latest)
    return f"(\n{indent(growth, '  ')}\n) and ignoring (signal) (\n{indent(beyond, '  ')}\n)"


def _fast_leak(setup: Monitoring, signal: Signal, causes: Sequence[Signal]) -> str:
    """The height above the recent minimum. The alert's `for` makes it outlast the window.

    Unlike a slope, that is 0 as soon as memory is freed, and right again at once after a restart.
    """
    level, window = _level(setup, signal), setup.covering(setup.leak_window)
    explained = (
        f"delta({levels}[{window}]) > {growth}" for levels, growth in _by_threshold(setup, causes)
    )
    growing = f"{level}\n  - min_over_time({level}[{window}]) > {signal.growth}"
    return _UNLESS.join([growing, *explained])


def _faint_leak(setup: Monitoring, signal: Signal, causes: Sequence[Signal]) -> str:
    """By a slope, which sees through noise. It must hold at each of the moments of an hour.

    The causes are judged as they were 10 minutes ago. A reset ends them at once, but the last
    moment and the slope take some minutes to notice it.
    """
    rising = f"{_slope(_level(setup, signal))} > {signal.growth / FAINT_WINDOW:.4g}"
    lasted = f"count_over_time(\n  ({rising}){_AT_EACH_MOMENT}\n) >= {FAINT_MOMENTS}"
    explained = (
        f"deriv({levels}[{duration(FAINT_WINDOW)}] offset 10m) > {growth / FAINT_WINDOW:.4g}"
        for levels, growth in _by_threshold(setup, causes)
    )
    return _UNLESS.join([lasted, *explained])


def rate_template(setup: Monitoring, signal: Signal) -> str:
    """Sets `$rate` in an annotation. Prometheus runs its query only while the alert is active.

    A held alert shows the last annotation, from just after the growth had ended. So a fast leak's
    rate is the steepest recent slope of the scraped samples, which is also right when scrapes were
    lost, and a faint leak's is the median slope of the hour.
    """
    target, window = "job=%[1]q, instance=%[2]q", setup.covering(setup.leak_window)
    slope = signal.expression(lambda name: f"deriv({name}{{{target}}}[{window}])")
    recently = f"{setup.covering(2 * setup.leak_window)}:{duration(setup.step)}"
    # A service that feeds `tensorsoak:level` from other names has only the alert's value.
    fast = (
        f"max_over_time(({' '.join(slope.split())})[{recently}])"
        f" or on () vector(%[3]f / {setup.leak_window:g})"
    )
    level = f'tensorsoak:level{{{target}, signal="{signal.name}"}}'
    faint = f"quantile_over_time(0.5, {_slope(level)}{_AT_EACH_MOMENT})"
    return (
        f"{{{{ $query := {json.dumps(faint)} }}}}"
        f"{{{{ if gt $value {signal.growth}.0 }}}}"
        f"{{{{ $query = {json.dumps(fast)} }}}}{{{{ end }}}}"
        "{{ $rate := printf $query $labels.job $labels.instance $value | query | first | value }}"
    )


def limit_near(setup: Monitoring) -> str:
    """Seconds until the limit, if memory has risen in two windows running and little is left."""
    level, least = _level(setup, LIMITED_BYTES), LIMITED_BYTES.growth
    limit = setup.latest("tensorsoak_memory_limit_bytes")
    running = setup.latest("tensorsoak_state", 'state="running"')

    def pace(recent: str, earlier: str, seconds: float) -> str:
        # `a > b` gives a, if it holds.
        rise = f"{level} - (\n    {recent}\n    > {least} + {earlier}\n  )"
        return f"({rise} > {least}) / {seconds:g}"

    window = setup.leak_window
    recent, earlier = (f"min_over_time({level}[{setup.covering(n * window)}])" for n in (1, 2))
    return (
        f"clamp_min({limit} - ignoring (signal) (\n"
        f"  {level} > ignoring (signal) {LIMIT_RATIO} * {limit}\n"
        f"), 0) / ignoring (signal) (\n"
        f"  {pace(recent, earlier, window)}\n"
        f"  or {pace(f'{level} offset 15m', f'{level} offset 30m', 15 * 60)}\n"
        f") < {LIMIT_SECONDS}\n"
        f"unless ignoring (state) {running} == 0"
    )


def _slope(levels: str) -> str:
    return f"deriv({levels}[{duration(FAINT_WINDOW)}])"


def _by_threshold(setup: Monitoring, signals: Sequence[Signal]) -> list[tuple[str, int]]:
    """One selector for all the signals that share a threshold."""
    alike = groupby(signals, key=lambda signal: signal.growth)
    return [(_level(setup, *each), growth) for growth, each in alike]


def _level(setup: Monitoring, *signals: Signal) -> str:
    names, operator = "|".join(each.name for each in signals), "=~" if signals[1:] else "="
    return recorded(setup, "tensorsoak:level", f'signal{operator}"{names}"')
