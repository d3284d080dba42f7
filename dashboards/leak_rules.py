"""The expressions that find a leak in `tensorsoak:level`.

A single rise counts as growth for one window, so a leak is growth that outlasts its window.
"""

import json
from collections.abc import Sequence
from itertools import groupby

from .monitoring import DEFAULT_JOB, Monitoring, duration
from .signals import LIMIT_RATIO, LIMIT_SECONDS, LIMITED_BYTES, Signal

FAINT_WINDOW = 30 * 60


def recorded(setup: Monitoring, name: str, *matchers: str) -> str:
    """The default rules read a recorded series of any job, so that a user's rules can feed it."""
    if setup.job != DEFAULT_JOB:
        return setup.of(name, *matchers)
    return f"{name}{{{', '.join(matchers)}}}" if matchers else name


def leak(setup: Monitoring, signal: Signal, causes: Sequence[Signal]) -> str:
    """Units a second, while `signal` grows and none of the `causes` that would explain it does."""
    return f"{_fast_leak(setup, signal, causes)}\nor {_faint_leak(setup, signal, causes)}"


def _fast_leak(setup: Monitoring, signal: Signal, causes: Sequence[Signal]) -> str:
    """By the height above the recent minimum. The alert's `for` makes it outlast the window.

    Unlike a slope, that is 0 as soon as memory is freed, and right again at once after a restart.
    """
    level, window = _level(setup, signal), setup.covering(setup.leak_window)
    growth = f"{level}\n  - min_over_time({level}[{window}]) > {signal.growth}"
    return f"({growth}) / {setup.leak_window:g}{_unless_growing(setup, causes, window)}"


def _faint_leak(setup: Monitoring, signal: Signal, causes: Sequence[Signal]) -> str:
    """By a slope, which sees through noise. It must hold at seven moments that span an hour."""
    window = duration(FAINT_WINDOW)
    rising = f"deriv({_level(setup, signal)}[{window}]) > {signal.growth} / {FAINT_WINDOW}"
    lasted = f"count_over_time(({rising})[70m:10m]) >= 7"
    return f"{rising}\n  and {lasted}{_unless_growing(setup, causes, window)}"


def rate_template(setup: Monitoring, signal: Signal) -> str:
    """Sets `$rate` in an annotation.

    The alert's own value dwindles once a fast leak ends, and the last one is what a held alert
    shows. So this asks for the steepest slope of the scraped samples, which is also right when
    scrapes were lost. Prometheus runs that query only while the alert is active.
    """
    window = setup.covering(setup.leak_window)
    slope = signal.expression(lambda name: f"deriv({name}{{job=%[1]q, instance=%[2]q}}[{window}])")
    recently = f"{setup.covering(2 * setup.leak_window)}:{duration(setup.step)}"
    query = json.dumps(f"max_over_time(({' '.join(slope.split())})[{recently}])")
    return (
        "{{ $rate := $value }}"
        f"{{{{ if gt $value {signal.growth / setup.leak_window:.3f} }}}}"
        f"{{{{ range printf {query} $labels.job $labels.instance | query }}}}"
        "{{ $rate = .Value }}{{ end }}{{ end }}"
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


def _unless_growing(setup: Monitoring, causes: Sequence[Signal], window: str) -> str:
    # One selector for each threshold, since a rule's cost goes by its selectors.
    return "".join(
        f"\n  unless ignoring (signal) delta({_level(setup, *alike)}[{window}]) > {growth}"
        for growth, alike in groupby(causes, key=lambda cause: cause.growth)
    )


def _level(setup: Monitoring, *signals: Signal) -> str:
    names, operator = "|".join(each.name for each in signals), "=~" if signals[1:] else "="
    return recorded(setup, "tensorsoak:level", f'signal{operator}"{names}"')
