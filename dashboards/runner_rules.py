"""The expressions that watch the runner of `tensorsoak soak --metrics-port`.

They name no job, since only a runner exports these series. A runner that is resumed elsewhere, as
after an eviction, keeps its job and gets another `instance`.
"""

from .monitoring import Monitoring, duration

ROUNDS = "tensorsoak_rounds_total"
LAST_END = "tensorsoak_last_round_end_timestamp_seconds"
DUE = "tensorsoak_next_round_due_timestamp_seconds"
STOP = "tensorsoak_rounds_stop_timestamp_seconds"
SEEN = "tensorsoak:runner_seen_timestamp_seconds"

MEMORY = "12h"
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
    known = f"last_over_time({ends}[{MEMORY}] offset {NEWS})"
    return (
        "group without (ended) (\n"
        f'  count_values without () ("ended", last_over_time({ends}[{NEWS}]) > 0)\n'
        f'  unless on (job, ended) count_values by (job) ("ended", {known})\n'
        ")\n"
        f'or last_over_time({LAST_END}{{outcome="inconclusive"}}[{recent}]) > 0\n'
        f'  and ignoring (outcome) last_over_time({LAST_END}{{outcome="passed"}}[{recent}]) == 0'
    )


def quiet(setup: Monitoring) -> str:
    """Its round was overdue when it was last seen, or it has gone.

    `a < b` gives a, if it holds. So the last three lines each test when it was last seen: a while
    ago, well before its planned end, and no earlier than the newest runner of its job appeared.
    """
    recent, grace = _recent(setup), _recent_seconds(setup) + QUIET_LASTS
    return (
        f"last_over_time({SEEN}[{recent}]) > last_over_time({DUE}[{recent}])\n"
        f"or last_over_time({SEEN}[{MEMORY}]) < time() - {_recent_seconds(setup):g}\n"
        f"  < last_over_time({STOP}[{MEMORY}]) - {grace:g}\n"
        f"  >= on (job) group_left () max by (job) (min_over_time({SEEN}[{MEMORY}]))"
    )


def _recent_seconds(setup: Monitoring) -> float:
    return max(180, setup.lookback)


def _recent(setup: Monitoring) -> str:
    return duration(_recent_seconds(setup))
