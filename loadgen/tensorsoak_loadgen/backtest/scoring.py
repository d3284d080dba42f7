"""What became of each alert, and how much that hangs on where the scrapes fall."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from tensorsoak_judge.support import format_duration
from tensorsoak_loadgen.backtest.incident import Span, TimeSeries
from tensorsoak_loadgen.backtest.result import AlertResult, Timings
from tensorsoak_loadgen.backtest.rules.dependencies import Dependencies
from tensorsoak_loadgen.backtest.rules.engine import Schedule
from tensorsoak_loadgen.backtest.rules.files import Rule
from tensorsoak_loadgen.scenario.lead_time import AlertOutcome, lead_seconds, timeliness

SHIFTS = (0.25, 0.5, 0.75)
"""The scrapes are also tried these shares of an interval later."""
# Only the approach to the deadline is evaluated again, since only there can an outcome change.
_APPROACH_SCRAPES = 500

States = Mapping[Rule, Sequence[TimeSeries]]
"""Each alert's ALERTS series."""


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

    def other_timings(self, incident: States) -> list[tuple[list[Rule], float, Schedule]]:
        """The alerts whose outcome a timing could change, each with a delay and a schedule."""
        firsts = {rule: _first(series, self.schedule) for rule, series in incident.items()}
        unsettled = [
            rule
            for rule, first in firsts.items()
            if first is None or first >= self.approach - self._margin(rule)
        ]
        # One rule that looks a day back must not make the others run for a day too.
        far = _APPROACH_SCRAPES * self.schedule.interval
        near = [rule for rule in unsettled if self.dependencies.reach(rule) < far]
        batches = filter(None, (near, [rule for rule in unsettled if rule not in near]))
        return [
            (rules, share * self.schedule.interval, self._shifted(rules, share))
            for rules in batches
            for share in SHIFTS
        ]

    def result(
        self,
        rule: Rule,
        missing: Sequence[str],
        incident: States,
        control: States,
        shifted: Sequence[tuple[Schedule, States]],
    ) -> AlertResult:
        about = partial(
            AlertResult,
            name=rule.name,
            labels=rule.labels,
            file=rule.file,
            line=rule.line,
            missing=missing,
        )
        if rule not in incident:
            return about(outcome=AlertOutcome.NO_DATA)
        fired = _first(incident[rule], self.schedule)
        in_control = _spans(control.get(rule, []), self.schedule)
        is_noisy = bool(in_control) and fired is not None
        since = self.approach - self._margin(rule) - self.schedule.interval
        firsts = [_first(states[rule], each, since) for each, states in shifted if rule in states]
        firsts = firsts or [fired] * len(SHIFTS)
        times = [
            t + delay for t in [fired, *firsts] if t is not None for delay in self._delays(rule)
        ]
        timings = Timings(
            tried=2 * (len(firsts) + 1),
            fired=len(times),
            caught=sum(timeliness(t, self.crash, self.min_lead) == "caught" for t in times),
            earliest_seconds=min(times, default=None),
            latest_seconds=max(times, default=None),
        )
        why = None
        if in_control:
            since_when = f" too, from {format_duration(in_control[0][0])}" * is_noisy
            why = f"fires in the control{since_when}"
        elif fired is None and (pending := _spans(incident[rule], self.schedule, "pending")):
            # `for` counts from the first evaluation that was true to the last.
            longest = round(max(end - start for start, end in pending) - self.schedule.interval, 3)
            length = f"for {format_duration(longest)}" if longest else "at one evaluation"
            why = f"pending {length}, with `for` at {format_duration(rule.for_seconds)}"
        return about(
            outcome=AlertOutcome.NOISY
            if is_noisy
            else timeliness(fired, self.crash, self.min_lead),
            fired_seconds=fired,
            lead_seconds=lead_seconds(fired, self.crash),
            timings=Timings() if in_control else timings,
            why=why,
            firings=_spans(incident[rule], self.schedule),
        )

    def _shifted(self, rules: Sequence[Rule], share: float) -> Schedule:
        step, scrapes = self.schedule.interval, self.schedule.scrapes
        warm_up = max(self.dependencies.reach(rule) + self._margin(rule) for rule in rules)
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

    def _margin(self, rule: Rule) -> float:
        return self._delays(rule)[1] + rule.group.interval


def summarize(alerts: Sequence[AlertResult], min_lead: float) -> str:
    caught = [alert for alert in alerts if alert.outcome is AlertOutcome.CAUGHT]
    margin = f" with {format_duration(min_lead)} to spare" if min_lead else ""
    if not caught:
        luck = any(alert.depends_on_timing for alert in alerts)
        return f"No alert caught it{margin}" + (", except at a lucky timing." if luck else ".")
    line = f"{len(caught)} of {len(alerts)} alert{'s' * (len(alerts) > 1)} caught it{margin}"
    if not (sure := sum(not alert.depends_on_timing for alert in caught)):
        return f"{line}, but not wherever the scrapes fall."
    return f"{line}, {f'{sure} of them ' * (sure < len(caught))}wherever the scrapes fall."


def _first(series: Sequence[TimeSeries], schedule: Schedule, since: float = 0) -> float | None:
    return next((max(start, since) for start, end in _spans(series, schedule) if end > since), None)


def _spans(series: Sequence[TimeSeries], schedule: Schedule, state: str = "firing") -> list[Span]:
    rows = [one.samples[1] == 1 for one in series if one.labels["alertstate"] == state]
    edges = np.flatnonzero(
        np.diff(np.any([np.zeros(schedule.count), *rows], 0), prepend=0, append=0)
    )
    times = (schedule.evaluations[0] + edges * schedule.interval).tolist()
    return list(zip(times[::2], times[1::2], strict=True))
