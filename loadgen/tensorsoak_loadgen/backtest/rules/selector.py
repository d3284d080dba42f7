"""A PromQL selector: its label matchers, without a range or an offset."""

import json
import re
from dataclasses import dataclass

import promql_parser as promql

from tensorsoak_judge.model import matches
from tensorsoak_judge.support import BadInputError
from tensorsoak_loadgen.backtest.incident import Labels

_OPERATORS = {"Equal": "=", "NotEqual": "!=", "Re": "=~", "NotRe": "!~"}


@dataclass(frozen=True)
class Selector:
    matchers: tuple[tuple[str, str, str], ...]
    """The label, operator and value of each, the metric's name included."""

    @classmethod
    def of(cls, node: promql.VectorSelector) -> "Selector":
        given = (
            (each.name, _OPERATORS[str(each.op).removeprefix("MatchOp.")], each.value)
            for each in node.matchers.matchers
        )
        return cls((("__name__", "=", node.name), *given) if node.name else tuple(given))

    @property
    def metric(self) -> str | None:
        return self.matchers[0][2] if self.matchers[0][:2] == ("__name__", "=") else None

    def selects(self, labels: Labels) -> bool:
        return all(may_match(labels.get(label, ""), *test) for label, *test in self.matchers)

    def __str__(self) -> str:
        metric = self.metric if self.metric and re.fullmatch(r"[\w:]+", self.metric) else ""
        inner = ",".join(
            f"{label}{operator}{json.dumps(value, ensure_ascii=False)}"
            for label, operator, value in self.matchers[bool(metric) :]
        )
        return f"{metric}{{{inner}}}" if inner else metric


def may_match(value: str, operator: str, wanted: str) -> bool:
    try:
        return matches(value, operator, wanted)
    except BadInputError:
        return True  # only Go can read this pattern, so Prometheus decides
