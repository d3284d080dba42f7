"""What became of each alert, and how much that hangs on where the scrapes fall."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tensorsoak_judge.model import Floats
from tensorsoak_loadgen.backtest.rules.dependencies import Dependencies
from tensorsoak_loadgen.backtest.rules.engine import Schedule, Written
from tensorsoak_loadgen.backtest.rules.files import Rule
from tensorsoak_loadgen.scenario.lead_time import AlertOutcome, lead_seconds, timeliness

SHIFTS = (0.25, 0.5, 0.75)
"""The scrapes are also tried these shares of an interval later."""
# Only the approach to the deadline is evaluated again, since only there can an outcome change.
_APPROACH_SCRAPES = 500

States = Mapping[Rule, Sequence[Written]]
"""Each alert's ALERTS series."""


@dataclass(frozen=True, eq=False)
class AlertResult:
    rule: Rule
    outcome: AlertOutcome
    fired: float | None = None
    lead: float | None = None
    spans: Sequence[tuple[float, float]] = ()
    control_spans: Sequence[tuple[float, float]] = ()
    pending_spans: Sequence[tuple[float, float]] = ()
    absent: Sequence[str] = ()
    """Selectors under it that select nothing here."""
    timings: Sequence[tuple[float | None, AlertOutcome]] = ()
    """When it first fires, and its outcome, at other timings of scrape and evaluation."""

    @property
    def timings_caught(self) -> int:
        return sum(outcome is AlertOutcome.CAUGHT for _, outcome in self.timings)

    @property
    def hangs_on_timing(self) -> bool:
        """Whether it is caught at one timing and not at another."""
        outcomes = [self.outcome, *(outcome for _, outcome in self.timings)]
        return len({outcome is AlertOutcome.CAUGHT for outcome in outcomes}) > 1


@dataclass(frozen=True)
class Scorer:
    dependencies: Dependencies
    schedule: Schedule
    fault: float | None
    crash: float | None
    min_lead: float

    @property
    def approach(self) -> float:
        """From when other timings are tried. What fires earlier has time to spare."""
        step = self.schedule.interval
        if self.crash is None or self.fault is None:
            return (self.fault or 0) - 2 * step
        deadline = self.crash - self.min_lead
        return min(max(self.fault, deadline - _APPROACH_SCRAPES * step), deadline) - 2 * step

    def other_timings(self, incident: States) -> list[tuple[list[Rule], Schedule]]:
        """The alerts whose outcome a timing could change, and the schedules to try them on."""
        firsts = {rule: _first(series, self.schedule) for rule, series in incident.items()}
        unsettled = [
            rule
            for rule, first in firsts.items()
            if first is None or first >= self.approach - self._slack(rule)
        ]
        # One rule that looks a day back must not make the others run for a day too.
        far = _APPROACH_SCRAPES * self.schedule.interval
        near = [rule for rule in unsettled if self.dependencies.reach(rule) < far]
        batches = filter(None, (near, [rule for rule in unsettled if rule not in near]))
        return [(rules, self._shifted(rules, share)) for rules in batches for share in SHIFTS]

    def result(
        self,
        rule: Rule,
        absent: Sequence[str],
        incident: States,
        control: States,
        shifted: Sequence[tuple[Schedule, States]],
    ) -> AlertResult:
        if rule not in incident:
            return AlertResult(rule, AlertOutcome.NO_DATA, absent=absent)
        fired = _first(incident[rule], self.schedule)
        in_control = _spans(control.get(rule, []), self.schedule)
        is_noisy = bool(in_control) and fired is not None
        since = self.approach - self._slack(rule) - self.schedule.interval
        firsts = [_first(states[rule], each, since) for each, states in shifted if rule in states]
        firsts = firsts or [fired] * len(SHIFTS)
        times = [
            None if first is None else first + delay
            for first in [fired, *firsts]
            for delay in self._delays(rule)
        ]
        return AlertResult(
            rule,
            AlertOutcome.NOISY if is_noisy else timeliness(fired, self.crash, self.min_lead),
            fired,
            lead_seconds(fired, self.crash),
            _spans(incident[rule], self.schedule),
            in_control,
            _spans(incident[rule], self.schedule, "pending"),
            absent,
            [] if in_control else [(t, timeliness(t, self.crash, self.min_lead)) for t in times],
        )

    def _shifted(self, rules: Sequence[Rule], share: float) -> Schedule:
        step, scrapes = self.schedule.interval, self.schedule.scrapes
        warm_up = max(self.dependencies.reach(rule) + self._slack(rule) for rule in rules)
        # A slow group is evaluated at multiples of its interval from the start, so that moves too.
        slowest = max(step, *(rule.group.interval for rule in self.dependencies.needed_by(rules)))
        laps = max(0, (self.approach - warm_up - 2 * step) // slowest - 1)
        start = laps * slowest + math.floor(share * slowest / step) * step
        return Schedule.through(scrapes[0] + share * step, step, start, scrapes[-1] + step)

    def _delays(self, rule: Rule) -> tuple[float, float]:
        """An evaluation may come just after its scrape or just before the next, in every group."""
        step = self.schedule.interval
        others = {each.group for each in self.dependencies.needed_by([rule])} - {rule.group}
        return -step / 2, step / 2 + sum(max(step, group.interval) for group in others)

    def _slack(self, rule: Rule) -> float:
        return self._delays(rule)[1] + rule.group.interval


def has_fired(series: Sequence[Written]) -> bool:
    return any(one.labels["alertstate"] == "firing" for one in series)


def _is_in(state: str, series: Sequence[Written], schedule: Schedule) -> Floats:
    rows = [np.nan_to_num(one.values) for one in series if one.labels["alertstate"] == state]
    return np.asarray(np.max([np.zeros(schedule.count), *rows], axis=0))


def _first(series: Sequence[Written], schedule: Schedule, since: float = 0) -> float | None:
    times = schedule.evaluations
    return next(
        iter(times[(_is_in("firing", series, schedule) > 0) & (times >= since)].tolist()), None
    )


def _spans(
    series: Sequence[Written], schedule: Schedule, state: str = "firing"
) -> list[tuple[float, float]]:
    edges = np.flatnonzero(np.diff(_is_in(state, series, schedule), prepend=0, append=0))
    times = (schedule.evaluations[0] + edges * schedule.interval).tolist()
    return list(zip(times[::2], times[1::2], strict=True))
