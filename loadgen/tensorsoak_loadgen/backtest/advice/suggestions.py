"""Searches a rule's threshold and `for`. Its levels propose a change, and promtool confirms it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tensorsoak_judge.model import Floats
from tensorsoak_loadgen.backtest.advice.comparison import ThresholdTest, levels_of
from tensorsoak_loadgen.backtest.result import Suggestion
from tensorsoak_loadgen.backtest.rules.expressions import written_duration
from tensorsoak_loadgen.backtest.rules.output import RuleOutput
from tensorsoak_loadgen.backtest.rules.rule import Rule
from tensorsoak_loadgen.backtest.scoring import Scorer
from tensorsoak_loadgen.scenario.lead_time import lead_seconds

_USUAL_WAITS = (0, 5, 10, 15, 30, 60, 120, 180, 300, 600, 900, 1800, 3600, 7200, 6 * 3600)
_MARGINS = 8
_SLOPE_ERROR = 0.01
"""A leak's measured slope differs from run to run, and a suggestion must hold in the next too."""
_WAIT_WEIGHT = 0.15
"""Halving or doubling `for` is as far as moving the threshold by about a tenth."""


@dataclass(frozen=True)
class MeasuredTest:
    """A rule's comparison, and its levels with the failure and without."""

    scorer: Scorer
    rule: Rule
    test: ThresholdTest
    with_failure: RuleOutput
    control: RuleOutput

    def healthy_levels(self) -> Floats:
        """Those at which a firing would be a false page."""
        incident = self.scorer.incident
        times, levels = levels_of(self.control, incident.end)
        if incident.control is None and (window := incident.window):
            levels[(times >= window[0]) & (times <= window[1])] = -np.inf
        return levels[times >= max(self.scorer.filled_at(self.rule), incident.start)]

    def failing_levels(self, delay: float = 0) -> Floats:
        """From the fault, to the last that is in time for an alert that comes `delay` later."""
        incident = self.scorer.incident
        times, levels = levels_of(self.with_failure, incident.end)
        deadline = incident.end if incident.crash is None else incident.crash - self.scorer.min_lead
        return levels[(times >= (incident.fault or 0)) & (times + delay <= deadline)]


def suggest(scorer: Scorer, tests: Mapping[Rule, MeasuredTest]) -> dict[Rule, Suggestion]:
    candidates = {rule: _candidates(scorer, rule, each) for rule, each in tests.items()}
    found: dict[Rule, Suggestion] = {}
    while any(candidates.values()):
        caught = _nearest_caught(scorer, candidates)
        # Only these are evaluated over the whole healthy timeline, which is the slow part.
        noisy = scorer.noisy([candidate for candidate, _ in caught.values()])
        for rule, (candidate, fired) in caught.items():
            if candidate not in noisy:
                del candidates[rule]
                found[rule] = Suggestion(
                    expr=candidate.expression.strip(),
                    wait=written_duration(candidate.for_seconds),
                    lead_seconds=lead_seconds(fired, scorer.incident.crash),
                )
    return found


def _nearest_caught(
    scorer: Scorer, candidates: Mapping[Rule, list[Rule]]
) -> dict[Rule, tuple[Rule, float]]:
    """Takes from each rule's candidates until one is always caught. Gives it, and when it fires."""
    caught: dict[Rule, tuple[Rule, float]] = {}
    while tried := {
        untried.pop(0): rule
        for rule, untried in candidates.items()
        if untried and rule not in caught
    }:
        for candidate, fired in scorer.always_caught(list(tried)).items():
            caught[tried[candidate]] = candidate, fired
    return caught


def _candidates(scorer: Scorer, rule: Rule, measured: MeasuredTest) -> list[Rule]:
    """The levels are from one timing. So after the nearest come those with more time to spare."""
    test, every = measured.test, measured.control.every
    own = test.direction * test.threshold
    healthy = measured.healthy_levels()
    waits = {rule.for_seconds, *(each for each in _USUAL_WAITS if not 0 < each < every)}
    counts = {wait: math.ceil(wait / every) + 1 for wait in waits}
    noise = {wait: _highest_sustained(healthy, count) for wait, count in counts.items()}

    def distance(change: tuple[float, float]) -> float:
        threshold, wait = change
        moved = abs(threshold - own) / (max(abs(threshold), abs(own)) or 1)
        return moved + _WAIT_WEIGHT * abs(math.log((wait + every) / (rule.for_seconds + every)))

    latest = scorer.latest_delay(rule)
    delay = latest - scorer.incident.interval / 2 + rule.group.query_offset
    nearest = set()
    for spare in np.arange(_MARGINS) * max(every, latest / 3):
        failing = _less_slope_error(scorer, measured.failing_levels(delay + spare), every)
        changes = {
            (threshold, wait)
            for wait, count in counts.items()
            for threshold in _thresholds(test, noise[wait], _highest_sustained(failing, count))
        }
        nearest.update(sorted(changes - {(own, rule.for_seconds)}, key=distance)[:1])
    return [
        replace(
            rule,
            expression=rule.expression if t == own else test.with_threshold(t),
            for_seconds=wait,
        )
        for t, wait in sorted(nearest, key=distance)
    ]


def _less_slope_error(scorer: Scorer, levels: Floats, every: float) -> Floats:
    """Each level of a projected failure, or the one a little earlier if that is lower."""
    incident = scorer.incident
    if not (incident.measured and incident.crash and len(levels)):
        return levels
    times, cliff = every * np.arange(len(levels)), incident.crash - (incident.fault or 0)
    earlier = np.interp(times - _SLOPE_ERROR * cliff, times, levels)
    return np.minimum(levels, np.where(np.isnan(earlier), -np.inf, earlier))


def _highest_sustained(levels: Floats, count: int) -> float:
    """The highest level that lasts for `count` evaluations in a row."""
    if len(levels) < count:
        return -math.inf
    return float(sliding_window_view(levels, count).min(axis=1).max())


def _thresholds(test: ThresholdTest, low: float, high: float) -> Iterator[float]:
    """The round number between `low` and `high` that is nearest to the rule's own, if any is."""
    own = test.direction * test.threshold
    if low <= own < high:
        yield own
    elif test.literal is not None and math.isfinite(edge := high if own >= high else low) and edge:
        for digits in (2, 3, 4):
            unit = 10 ** (math.floor(math.log10(abs(edge))) + 1 - digits)
            count = math.ceil(edge / unit) - 1 if own >= high else math.floor(edge / unit) + 1
            near = float(f"{count * unit:.{digits}g}")
            # Only the literal's digits are changed, so its sign must stay.
            if low < near < high and near * test.direction * test.literal.val > 0:
                yield near
                return
