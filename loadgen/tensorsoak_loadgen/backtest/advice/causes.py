"""Finds the part of an expression that keeps it empty, by querying its parts from the top down."""

from collections.abc import Generator, Sequence

import numpy as np
import promql_parser as promql

from tensorsoak_judge.support import format_duration
from tensorsoak_loadgen.backtest.advice.comparison import as_probe, levels_of, threshold_test_at
from tensorsoak_loadgen.backtest.incident import Labels
from tensorsoak_loadgen.backtest.rules import expressions
from tensorsoak_loadgen.backtest.rules.expressions import ExpressionText
from tensorsoak_loadgen.backtest.rules.output import RuleOutput
from tensorsoak_loadgen.backtest.rules.rule import Rule
from tensorsoak_loadgen.backtest.scoring import Scorer

_NEVER = "its condition never holds"
_SHOWN_CHARACTERS = 70

Search = Generator[list[Rule], list[RuleOutput], str]
"""It yields the probes that it needs, is sent their outputs, and returns a sentence."""


def why_never_true(scorer: Scorer, alerts: Sequence[Rule]) -> dict[Rule, str]:
    """The searches advance together, so that each step is one run of promtool."""
    incident = scorer.incident
    since = max(incident.start, (incident.fault or 0) - 2 * incident.interval)
    searches = {rule: _search_rule(scorer, rule, [rule]) for rule in alerts}
    causes, answers = {}, dict.fromkeys(alerts)
    while searches:
        asked: dict[Rule, list[Rule]] = {}
        for rule, search in list(searches.items()):
            try:
                asked[rule] = search.send(answers[rule])  # type: ignore[arg-type]
            except StopIteration as done:
                causes[rule] = done.value
                del searches[rule]
        outputs = scorer.engine.query([probe for each in asked.values() for probe in each], since)
        answers |= {rule: [outputs[probe] for probe in each] for rule, each in asked.items()}
    return causes


def _search_rule(scorer: Scorer, rule: Rule, readers: Sequence[Rule]) -> Search:
    try:
        text = ExpressionText(rule.expression, scorer.incident.interval)
    except ValueError:
        return _NEVER
    return (yield from _search(scorer, text, text.tree, [*readers, rule]))


def _search(scorer: Scorer, text: ExpressionText, node: promql.Expr, rules: list[Rule]) -> Search:
    """`node` is empty. It is a part of the last of `rules`, which the others read."""
    if isinstance(node, promql.VectorSelector):
        return (yield from _search_selector(scorer, text.text(node), rules))
    if isinstance(node, promql.ParenExpr | promql.UnaryExpr):
        return (yield from _search(scorer, text, node.expr, rules))
    parts = list(filter(None, map(_instant_vector, expressions.children(node))))
    if expressions.is_absent_call(node):
        return f"{_short(text.text(parts[0]))} is never absent"
    operator = str(node.op) if isinstance(node, promql.BinaryExpr) else ""
    test = threshold_test_at(text, node)
    probes = [as_probe(rules[-1], f"group without () ({text.text(part)})") for part in parts]
    outputs = yield [*probes, *([test.probe(rules[-1])] if test else [])]
    if any(output.errors and not output.rows for output in outputs):
        return _NEVER  # a probe that failed does not show that its part is empty
    for part, output in list(zip(parts, outputs, strict=False))[: 1 if operator == "unless" else 2]:
        is_unknown = operator == "or" and scorer.is_unknown(text.text(part))
        if not output.rows and not is_unknown:
            return (yield from _search(scorer, text, part, rules))
    if operator == "unless":
        return "the right side of `unless` always suppresses it"
    if isinstance(node, promql.BinaryExpr) and len(parts) == 2:
        sides = [[row.labels for row in output.rows] for output in outputs[:2]]
        if differing := _differing_labels(node, *sides):
            return (
                f"the two sides of `{operator}` never match, since they differ in the labels"
                f" {', '.join(differing)}: match with on (...) or ignoring (...)"
            )
    if test and outputs[-1].rows:
        levels = levels_of(outputs[-1], scorer.incident.end)[1]
        return test.describe(levels[levels > -np.inf] if np.isfinite(levels).any() else levels)
    if operator == "and":
        return "the two sides of `and` never hold at the same time"
    if not operator and (window := _range_of(node)) and outputs[0].rows:
        return f"its range of {format_duration(window)} never holds enough samples"
    return f"{_short(text.text(node))} never holds"


def _search_selector(scorer: Scorer, written: str, rules: list[Rule]) -> Search:
    (selector,) = as_probe(rules[-1], written).selectors
    for writer in scorer.rules.writers(selector):
        if not writer.is_alert and writer not in rules:
            (output,) = yield [
                as_probe(writer, f"group({expressions.as_vector(writer.expression)})")
            ]
            if output.errors and not output.rows:
                return f"{writer.name}: {output.failures}"
            if not output.rows:
                cause = yield from _search_rule(scorer, writer, rules)
                return f"{writer.name} records nothing: {cause}"
    return f"{_short(written)} never appears"


def _instant_vector(node: promql.Expr) -> promql.Expr | None:
    if isinstance(node, promql.StringLiteral) or expressions.is_scalar(node):
        return None
    is_range = isinstance(node, promql.SubqueryExpr | promql.MatrixSelector)
    return expressions.children(node)[0] if is_range else node


def _range_of(node: promql.Expr) -> float:
    ranges = (getattr(child, "range", None) for child in expressions.children(node))
    return max((each.total_seconds() for each in ranges if each), default=0)


def _differing_labels(
    node: promql.BinaryExpr, left: Sequence[Labels], right: Sequence[Labels]
) -> list[str]:
    """Those of the two series that come nearest to a match. Empty if two do match."""
    matching = node.modifier.matching if node.modifier else None
    listed = set(matching.labels if matching else ())
    is_on = bool(matching and matching.type == promql.LabelModifierType.Include)

    def signatures(side: Sequence[Labels]) -> set[frozenset[tuple[str, str]]]:
        return {frozenset(p for p in one.items() if (p[0] in listed) == is_on) for one in side}

    lefts, rights = signatures(left), signatures(right)
    if lefts & rights:
        return []
    differences = (sorted({name for name, _ in a ^ b}) for a in lefts for b in rights)
    return min(differences, key=len, default=[])


def _short(text: str) -> str:
    return f"`{text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 1] + '…'}`"
