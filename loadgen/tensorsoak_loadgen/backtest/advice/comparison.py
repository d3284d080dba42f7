"""Reads an alert's expression as a level that is compared with a threshold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import promql_parser as promql

from tensorsoak_judge.model import Floats
from tensorsoak_judge.support import format_size
from tensorsoak_loadgen.backtest.rules.expressions import ExpressionText, as_vector, is_scalar
from tensorsoak_loadgen.backtest.rules.output import RuleOutput
from tensorsoak_loadgen.backtest.rules.rule import Rule

_DIRECTIONS = {">": 1, ">=": 1, "<": -1, "<=": -1}


@dataclass(frozen=True)
class ThresholdTest:
    """In `used > 0.9 * limit` the level is `used / limit`, and the threshold is 0.9."""

    text: ExpressionText
    """The whole expression that it is a part of."""
    level: str
    direction: int
    """1 if it holds above the threshold, and -1 if below."""
    threshold: float
    literal: promql.NumberLiteral | None
    """None if there is no number to change. Two vectors that are compared have a threshold of 1."""
    is_ratio: bool
    """The level is one side divided by the other."""
    unit: str = ""
    """What follows the threshold, as in `8 * 1024 ^ 3`."""
    is_implied: bool = False
    """The threshold is a 1 that is not written, and `literal` is the base of `1024 ^ 3`."""

    def probe(self, rule: Rule) -> Rule:
        """Its worst series at each evaluation, with the sign that makes higher worse."""
        return as_probe(rule, f"max({self.direction} * ({self.level}))")

    def with_threshold(self, threshold: float) -> str:
        """The whole expression. The threshold's sign stays as it is written."""
        assert self.literal
        written = written_number(abs(threshold))
        if self.is_implied:
            written += f" * {self.text.text(self.literal)}"
        return self.text.text(None, (self.literal, written))

    def describe(self, levels: Floats) -> str:
        """How near the levels came to the threshold."""
        worst, least = (self.direction * float(each(levels)) for each in (np.max, np.min))
        verb = "stays at" if worst == least else "peaks at" if self.direction > 0 else "falls to"
        if self.literal is None:
            return f"the left side {verb} {worst:.3g} times the right" * self.is_ratio
        subject = "the ratio of its sides" if self.is_ratio else "its value"
        digits = 3 if f"{worst:.3g}" != f"{self.threshold:.3g}" else 6
        is_size = (
            "_bytes" in self.level and abs(self.threshold) >= 1e5 and digits == 3 and not self.unit
        )

        def shown(number: float, digits: int) -> str:
            if is_size and np.isfinite(number):
                return format_size(number)
            return written_number(float(f"{number + 0.0:.{digits}g}")) + self.unit

        threshold = shown(self.threshold, 6)
        return f"{subject} {verb} {shown(worst, digits)}, against a threshold of {threshold}"


def written_number(number: float) -> str:
    """As in a rule: 0.85, 4800 or 6.6e9."""
    if abs(number) < 1e6:
        return f"{number:g}"
    return np.format_float_scientific(number, trim="-", exp_digits=1).replace("+", "")


def as_probe(rule: Rule, expression: str) -> Rule:
    return replace(rule, expression=expression, for_seconds=0, keep_firing_seconds=0)


def levels_of(output: RuleOutput, end: float) -> tuple[Floats, Floats]:
    """A probe's value at every evaluation, which is -inf where it has none."""
    numbers = np.arange(int((end - output.origin) / output.every) + 2)
    levels = np.full(len(numbers), -np.inf)
    for row in output.rows:
        levels[row.evaluations] = np.where(np.isnan(row.values), -np.inf, row.values)
    return output.times(numbers), levels


def main_threshold_test(text: ExpressionText) -> ThresholdTest | None:
    """The comparison that its author would call the threshold, and not a guard such as `> 0`."""
    found = _tests_in(text, text.tree)
    is_guard = [test.literal is not None and test.threshold == 0 for test in found]
    return found[is_guard.index(False) if False in is_guard else 0] if found else None


def presence_test(text: ExpressionText) -> ThresholdTest:
    """For a rule with no threshold, such as `up == 0`, whose `for` can still be changed."""
    return ThresholdTest(text, f"group({as_vector(text.text(None))})", 1, 0, None, is_ratio=False)


def threshold_test_at(text: ExpressionText, node: promql.Expr) -> ThresholdTest | None:
    if not isinstance(node, promql.BinaryExpr) or str(node.op) not in _DIRECTIONS:
        return None
    if node.modifier and node.modifier.return_bool:
        return None
    direction, lhs, rhs = _DIRECTIONS[str(node.op)], node.lhs, node.rhs
    divide = f"/{_modifiers(text, node)}"
    if is_scalar(lhs):
        direction, lhs, rhs = -direction, rhs, lhs
    literal = _factor(rhs)
    if literal is None or (threshold := text.number(literal)) is None:
        if is_scalar(rhs):
            return None
        level = f"({text.text(lhs)}) {divide} ({text.text(rhs)})"
        return ThresholdTest(text, level, direction, 1, None, is_ratio=True)
    sign = 1 if literal.val > 0 else -1
    if is_implied := bool(re.search(rf"(?<![\w.]){literal} \^", str(rhs))):
        threshold, unit = 1, text.text(rhs)
    else:
        unit = text.text(rhs, (literal, "1"))
    level = f"({text.text(lhs)}) {divide} ({sign} * ({unit}))"
    shown = f" * {unit.removeprefix('1 * ')}" if is_scalar(rhs) and unit.strip("(-)") != "1" else ""
    return ThresholdTest(
        text, level, direction, sign * threshold, literal, not is_scalar(rhs), shown, is_implied
    )


def _tests_in(text: ExpressionText, node: promql.Expr) -> Sequence[ThresholdTest]:
    if isinstance(node, promql.ParenExpr):
        return _tests_in(text, node.expr)
    if not isinstance(node, promql.BinaryExpr):
        return []
    operator, left = str(node.op), _tests_in(text, node.lhs)
    if operator in ("and", "unless"):  # the level counts only where the guard lets it through
        guard = f"{operator}{_modifiers(text, node)} ({text.text(node.rhs)})"
        left = [replace(test, level=f"({test.level}) {guard}") for test in left]
    right = _tests_in(text, node.rhs) if operator in ("and", "or") else []
    return [*filter(None, [threshold_test_at(text, node)]), *left, *right]


def _modifiers(text: ExpressionText, node: promql.BinaryExpr) -> str:
    """Such as ` on (pod) group_left ()`."""
    return text.text(str(node)[len(f"{node.lhs} {node.op}") : -len(f" {node.rhs}")])


def _factor(node: promql.Expr) -> promql.NumberLiteral | None:
    """The number to which the whole is proportional."""
    if isinstance(node, promql.ParenExpr):
        return _factor(node.expr)
    if isinstance(node, promql.BinaryExpr) and str(node.op) in ("*", "/", "^"):
        return _factor(node.lhs) or (_factor(node.rhs) if str(node.op) == "*" else None)
    return node if isinstance(node, promql.NumberLiteral) else None
