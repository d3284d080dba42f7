"""A recording or alerting rule, and its group."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

import promql_parser as promql

from tensorsoak_judge.support import BadInputError
from tensorsoak_loadgen.backtest.rules import expressions
from tensorsoak_loadgen.backtest.rules.selector import Selector


@dataclass(frozen=True, eq=False)
class RuleGroup:
    name: str
    interval: float
    """0 where it has none of its own."""
    query_offset: float


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    is_alert: bool
    expression: str
    for_seconds: float
    keep_firing_seconds: float
    labels: Mapping[str, str]
    annotations: Mapping[str, str]
    group: RuleGroup
    file: str
    line: int
    position: int = field(default_factory=count().__next__)
    """It sorts rules into the order in which they were read."""

    @property
    def metric(self) -> str:
        """What it writes."""
        return "ALERTS" if self.is_alert else self.name

    @cached_property
    def nodes(self) -> list[promql.Expr]:
        """Those of its expression, the root first."""
        try:
            return expressions.walk(expressions.parse(self.expression))
        except ValueError as error:
            raise self.error(f"its expression cannot be read: {error}") from None

    @cached_property
    def selectors(self) -> list[Selector]:
        return [Selector.of(n) for n in self.nodes if isinstance(n, promql.VectorSelector)]

    def error(self, problem: str) -> BadInputError:
        return BadInputError(f"{self.file}, line {self.line}: {self.name}: {problem}")
