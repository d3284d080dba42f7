"""Searches a rule's threshold and `for`. Its levels propose a change, and promtool confirms it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tensorsoak_judge.model import Floats
from tensorsoak_loadgen.backtest.advice.comparison import ThresholdTest, levels_of
from tensorsoak_loadgen.backtest.result import Suggestion
from tensorsoak_loadgen.backtest.rules.expressions import ExpressionText, written_duration
from tensorsoak_loadgen.backtest.rules.files import Rule
from tensorsoak_loadgen.backtest.rules.output import RuleOutput
from tensorsoak_loadgen.backtest.scoring import Scorer
from tensorsoak_loadgen.scenario.lead_time import lead_seconds

_USUAL_WAITS = (0, 5, 10, 15, 30, 60, 120, 180, 300, 600, 900, 1800, 3600, 7200, 6 * 3600)
# The nearest candidate is evaluated alone, since it usually passes.
_ROUNDS = (slice(0, 1), slice(1, 5))
_WAIT_WEIGHT = 0.15
"""Halving or doubling `for` is as far as moving the threshold by about a tenth."""


@dataclass(frozen=True)
class MeasuredTest:
    """A rule's comparison, and its levels with the failure and without."""

    text: ExpressionText
    test: ThresholdTest
    with_failure: RuleOutput
    control: RuleOutput


def suggest(scorer: Scorer, tests: Mapping[Rule, MeasuredTest]) -> dict[Rule, Suggestion]:
    candidates = {rule: _candidates(scorer, rule, each) for rule, each in tests.items()}
    found: dict[Rule, Suggestion] = {}
    for part in _ROUNDS:
        tried = {
            each: rule for rule in tests if rule not in found for each in candidates[rule][part]
        }
        for candidate, score in scorer.score(list(tried)).items():
            if score.is_always_caught and (score.fired or 0) >= (scorer.incident.fault or 0):
                suggestion = Suggestion(
                    expr=candidate.expression.strip(),
                    wait=written_duration(candidate.for_seconds),
                    lead_seconds=lead_seconds(score.fired, scorer.incident.crash),
                )
                found.setdefault(tried[candidate], suggestion)
    return found


def healthy_levels(scorer: Scorer, rule: Rule, measured: MeasuredTest) -> Floats:
    """Those at which a firing would be a false page."""
    times, levels = levels_of(measured.control, scorer.incident.end)
    if scorer.control is None and (window := scorer.incident.window):
        levels[(times >= window[0]) & (times <= window[1])] = -np.inf
    return levels[times >= max(scorer.filled_at(rule), scorer.incident.start)]


def failing_levels(scorer: Scorer, measured: MeasuredTest, delay: float = 0) -> Floats:
    """From the fault, to the last that is in time for an alert that comes `delay` later."""
    incident = scorer.incident
    times, levels = levels_of(measured.with_failure, incident.end)
    deadline = incident.end if incident.crash is None else incident.crash - scorer.min_lead
    return levels[(times >= (incident.fault or 0)) & (times + delay <= deadline)]


def _candidates(scorer: Scorer, rule: Rule, measured: MeasuredTest) -> list[Rule]:
    """The nearest first."""
    test, every, step = measured.test, measured.control.every, scorer.incident.interval
    own = test.direction * test.threshold
    healthy = healthy_levels(scorer, rule, measured)
    delay = scorer.latest_delay(rule) - step / 2 + rule.group.query_offset
    distances: dict[tuple[float, float], float] = {}
    for wait in {rule.for_seconds, *(each for each in _USUAL_WAITS if not 0 < each < every)}:
        count = math.ceil(wait / every) + 1
        noise = _highest_sustained(healthy, count)
        # The levels are from one timing. Another may need an evaluation or two more.
        for spare in range(3):
            failing = failing_levels(scorer, measured, delay + spare * every)
            for threshold in _thresholds(test, noise, _highest_sustained(failing, count)):
                moved = abs(threshold - own) / (max(abs(threshold), abs(own)) or 1)
                waited = abs(math.log((wait + every) / (rule.for_seconds + every)))
                distances[threshold, wait] = moved + _WAIT_WEIGHT * waited
    distances.pop((own, rule.for_seconds), None)
    return [
        replace(rule, expression=_with_threshold(rule, measured, threshold), for_seconds=wait)
        for threshold, wait in sorted(distances, key=distances.__getitem__)
    ]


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


def _with_threshold(rule: Rule, measured: MeasuredTest, threshold: float) -> str:
    test = measured.test
    if test.literal is None or threshold == test.direction * test.threshold:
        return rule.expression
    number = abs(threshold)
    written = np.format_float_scientific(number, trim="-", exp_digits=1).replace("+", "")
    written = written if number >= 1e6 else f"{number:g}"
    if test.is_implied:
        written += f" * {measured.text.text(test.literal)}"
    return measured.text.text(None, (test.literal, written))
