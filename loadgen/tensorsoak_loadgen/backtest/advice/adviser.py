"""Gives each alert that missed its cause, and a change that would mend it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from tensorsoak_judge.support import format_duration
from tensorsoak_loadgen.backtest.advice.causes import why_never_true
from tensorsoak_loadgen.backtest.advice.comparison import main_threshold_test, presence_test
from tensorsoak_loadgen.backtest.advice.suggestions import MeasuredTest, suggest
from tensorsoak_loadgen.backtest.result import AlertResult
from tensorsoak_loadgen.backtest.rules.expressions import ExpressionText
from tensorsoak_loadgen.backtest.rules.rule import Rule
from tensorsoak_loadgen.backtest.scoring import Scorer
from tensorsoak_loadgen.scenario.lead_time import AlertOutcome


def advise(scorer: Scorer, scores: Mapping[Rule, AlertResult]) -> None:
    """Fills in `why` and `suggestion`."""
    misses = {rule: score for rule, score in scores.items() if not score.is_always_caught}
    unpaged = {rule: scorer.outputs[rule] for rule in misses if not misses[rule].false_pages}
    causes = why_never_true(
        scorer, [r for r, out in unpaged.items() if not (out.rows or out.errors)]
    )
    has_failure = scorer.incident.fault is not None
    tests = _measure_tests(scorer, [rule for rule in misses if has_failure or rule not in unpaged])
    suggestions = suggest(scorer, tests) if has_failure else {}
    for rule, score in misses.items():
        failing = None if score.firings else scorer.why_mostly_failing(rule)
        cause = failing or causes.get(rule) or _why_missed(scorer, rule, score, tests.get(rule))
        is_hopeless = has_failure and rule in tests and rule not in suggestions
        score.why = "; ".join(filter(None, [cause, _no_suggestion(scorer) * is_hopeless]))
        score.suggestion = suggestions.get(rule)


def _no_suggestion(scorer: Scorer) -> str:
    fault, crash = scorer.incident.fault, scorer.incident.crash
    if fault is not None and crash is not None and crash - fault < scorer.min_lead:
        return "--min-lead is longer than the failure, so only a forecast of the fault can meet it"
    return "no nearby rule was found"


def _measure_tests(scorer: Scorer, misses: Sequence[Rule]) -> dict[Rule, MeasuredTest]:
    found = {}
    for rule in misses:
        with suppress(ValueError):
            text = ExpressionText(rule.expression, scorer.incident.interval)
            test = main_threshold_test(text)
            if test := test or (presence_test(text) if scorer.outputs[rule].rows else None):
                found[rule] = test, test.probe(rule)
    probes = [probe for _, probe in found.values()]
    since = (scorer.incident.fault or 0) if scorer.control else 0
    failing = scorer.engine.query(probes, since)
    healthy = scorer.control.query(probes) if scorer.control else failing
    return {
        rule: MeasuredTest(scorer, rule, test, failing[probe], healthy[probe])
        for rule, (test, probe) in found.items()
    }


def _why_missed(
    scorer: Scorer, rule: Rule, score: AlertResult, measured: MeasuredTest | None
) -> str:
    """Of an alert whose expression held at some time, or failed."""
    wait, output = format_duration(rule.for_seconds), scorer.outputs[rule]
    if count := score.false_pages:
        where = "" if scorer.incident.window is None else " without the failure"
        cause = f"it pages {'once' if count == 1 else f'{count:,} times'}{where}"
        levels = measured.healthy_levels() if measured else np.empty(0)
        if measured and len(levels := levels[levels > -np.inf]):
            cause = ": ".join(filter(None, [cause, measured.test.describe(levels)]))
        return cause
    if score.outcome is AlertOutcome.CAUGHT:
        return "its lead is too short to be sure of"
    if score.fired_seconds is None and output.errors:
        return output.failures
    fault = scorer.incident.fault
    pending = [s for s in output.spans("pending") if s[1] > (fault or scorer.incident.start)]
    if score.fired_seconds is None and pending:
        # `for` counts from the first evaluation that was true to the last.
        longest = round(max(end - start for start, end in pending) - output.every, 3)
        length = f"for {format_duration(longest)}" if longest else "at one evaluation"
        return f"pending {length}, with `for` at {wait}"
    if score.fired_seconds is None:
        return f"it holds only before {'its window has filled' if fault is None else 'the fault'}"
    levels = measured.failing_levels() if measured else np.empty(0)
    in_time = "before the crash" + f" less {format_duration(scorer.min_lead)}" * bool(
        scorer.min_lead
    )
    deadline = (scorer.incident.crash or 0) - scorer.min_lead
    if pending and pending[0][0] <= deadline:
        held = format_duration(round(deadline - pending[0][0]))
        return f"it first holds {held} {in_time}, and `for` is {wait}"
    if measured and len(levels := levels[levels > -np.inf]):
        test = measured.test
        if levels.min() < levels.max() <= test.direction * test.threshold:
            return f"{in_time} {test.describe(levels)}"
        if levels.min() == levels.max():
            return f"its value does not move {in_time}"
    return f"its condition does not hold {in_time}"
