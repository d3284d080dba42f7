"""The expressions that watch the runner of `tensorsoak soak --metrics-port`.

They name no job, since only a runner exports these series. A runner that is resumed elsewhere, as
after an eviction, keeps its job and gets another `instance`.
"""

from .monitoring import Monitoring, duration

ROUNDS = "tensorsoak_rounds_total"
LAST_END = "tensorsoak_last_round_end_timestamp_seconds"
DUE = "tensorsoak_next_round_due_timestamp_seconds"
STOP = "tensorsoak_rounds_stop_timestamp_seconds"

MEMORY = 12 * 3600
NEWS = "1h"
QUIET_LASTS = 120


def step(setup: Monitoring) -> float:
    """From one evaluation to the next. These rules read hours of samples, and are in no hurry."""
    return max(5, setup.step)


def unexpected_round(setup: Monitoring) -> str:
    """A round's end that Prometheus did not know of an hour ago.

    increase() of the counter would miss a round that ended before the first scrape. count_values()
    makes the time a label, by which the round is known again under any instance.
    """
    ends, recent = f'{LAST_END}{{outcome=~"failed|inconclusive"}}', _recent(setup)
    known = f"last_over_time({ends}[{duration(MEMORY)}] offset {NEWS})"
    return (
        "group without (ended) (\n"
        f'  count_values without () ("ended", last_over_time({ends}[{NEWS}]) > 0)\n'
        f'  unless on (job, ended) count_values by (job) ("ended", {known})\n'
        ")\n"
        f'or last_over_time({LAST_END}{{outcome="inconclusive"}}[{recent}]) > 0\n'
        f'  and ignoring (outcome) last_over_time({LAST_END}{{outcome="passed"}}[{recent}]) == 0'
    )


def quiet(setup: Monitoring) -> str:
    """Its round was overdue when last scraped, or it went early and no runner has started since."""
    recent = _recent(setup)
    overdue = f"(timestamp({DUE}) - {DUE})[{recent}:{duration(step(setup))}]"
    # The moments at which it was there. They reach past MEMORY, so that the last is among them.
    seen = f"(0 * {STOP} + time())[{duration(MEMORY + 600)}:2m]"
    return (
        f"last_over_time({overdue}) > 0\n"
        f"or last_over_time({STOP}[{duration(MEMORY)}]) - time() > 0\n"
        f"  unless last_over_time({STOP}[{recent}])\n"
        f"  unless max_over_time({seen})\n"
        f"    < on (job) group_left () max by (job) (min_over_time({seen}))"
    )


def _recent(setup: Monitoring) -> str:
    return duration(max(180, setup.lookback))
