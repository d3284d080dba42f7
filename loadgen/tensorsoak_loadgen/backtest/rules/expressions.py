"""Parses PromQL, and edits it.

Edits are made in the text, because promql-parser prints strings and subqueries unfaithfully.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta

import promql_parser as promql

CALENDAR = {"minute", "hour", "month", "year", "days_in_month"}
CALENDAR |= {"day_of_week", "day_of_month", "day_of_year"}
_STRING_OR_COMMENT = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`|#.*""")
_SUBQUERY = re.compile(r"\[\s*([^\]:\s]+)\s*:\s*([^\]\s]*)\s*\]")
# The first alternatives skip digits that belong to a string, a duration or a name.
_NUMBER = re.compile(
    r'"\d*"|\[[^\]]*\]|(?:offset|@)\s*-?[\w.]+|[a-z_:][\w:]*|(0x\w+|[\d.]+(?:e[-+]?\d+)?(?!\w))|\w+',
    re.IGNORECASE,
)

# Prometheus 2 has this function, and the parser knows only its name in Prometheus 3.
_ARGUMENTS = [promql.ValueType.Matrix, promql.ValueType.Scalar, promql.ValueType.Scalar]
promql.register_extra_functions(
    [promql.Function("holt_winters", _ARGUMENTS, promql.ValueType.Vector)]
)


def duration(seconds: float) -> str:
    return f"{round(seconds * 1000)}ms"


def written_duration(seconds: float) -> str:
    """As in a rule file: 1m30s."""
    return promql.display_duration(timedelta(seconds=seconds)) if seconds else "0s"


def parse(text: str) -> promql.Expr:
    hidden, strings = _hide_strings(text)
    # The parser wrongly looks for escapes between backticks.
    quoted = [json.dumps(s[1:-1], ensure_ascii=False) if s[0] == "`" else s for s in strings]
    return promql.parse(_restore_strings(hidden, quoted))


def on_one_line(text: str) -> str:
    """Without its comments, which would swallow the next line. Strings keep their spaces."""
    hidden, strings = _hide_strings(text)
    return _restore_strings(" ".join(hidden.split()), strings)


def children(node: promql.Expr) -> list[promql.Expr]:
    match node:
        case promql.BinaryExpr():
            return [node.lhs, node.rhs]
        case promql.Call():
            return node.args
        case promql.AggregateExpr():
            return [node.expr, *filter(None, [node.param])]
        case promql.ParenExpr() | promql.UnaryExpr() | promql.SubqueryExpr():
            return [node.expr]
        case promql.MatrixSelector():
            return [node.vector_selector]
    return []


def walk(node: promql.Expr) -> list[promql.Expr]:
    return [node, *(below for child in children(node) for below in walk(child))]


def is_scalar(node: promql.Expr) -> bool:
    if isinstance(node, promql.Call):
        return bool(node.func.return_type == promql.ValueType.Scalar)
    if isinstance(node, promql.BinaryExpr | promql.ParenExpr | promql.UnaryExpr):
        return all(map(is_scalar, children(node)))
    return isinstance(node, promql.NumberLiteral)


def as_vector(text: str) -> str:
    """A rule's expression may be a scalar, which Prometheus takes as one series."""
    plain = on_one_line(text)
    return f"vector({plain})" if is_scalar(parse(plain)) else plain


def is_absent_call(node: promql.Expr) -> bool:
    return isinstance(node, promql.Call) and node.func.name.startswith("absent")


def lookback(node: promql.Expr) -> float:
    """How many seconds its ranges and offsets reach into the past."""
    spans = (getattr(node, "range", None), getattr(node, "offset", None))
    own = sum(abs(span.total_seconds()) for span in spans if span)
    return float(own + max(map(lookback, children(node)), default=0))


def without_absent(text: str, is_unknown: Callable[[promql.Expr], bool]) -> str:
    """Each `absent()` for which `is_unknown` holds becomes an empty vector."""
    hidden, strings = _hide_strings(text)

    def emptied(call: str) -> str:
        return "(vector(1) < 0)" if is_unknown(parse(_restore_strings(call, strings))) else call

    return _restore_strings(_edit_calls(hidden, "absent|absent_over_time", emptied), strings)


def for_promtool(text: str, zero: float, interval: float, lags: Mapping[str, float]) -> str:
    """Rewrites an expression so that promtool gives the result that a server would.

    `zero` is the Unix time at which promtool's clock reads 0, and `interval` is the default step
    of subqueries. `lags` has the metrics whose samples are fed in that many seconds late.
    """
    hidden, strings = _hide_strings(text)

    def left_open(subquery: re.Match[str]) -> str:
        # On a server an evaluation never falls on a subquery's step. In promtool it does, and
        # Prometheus 2 would then count one step too many.
        return f"[{duration(_seconds(subquery[1]) - 0.001)}:{subquery[2] or duration(interval)}]"

    def looking_ahead(selector: re.Match[str]) -> str:
        offset = _seconds(selector[3] or "") - lags[selector[2]]
        return f"{selector[1]} offset {duration(offset)}" if offset else selector[1]

    if lags:
        name = rf"(?<![\w:])({'|'.join(lags)})(?![\w:])"
        selector = rf"({name}(?:\s*\{{[^}}]*\}})?(?:\s*\[[^\]:]*\])?)(?:\s*offset\s+(\w+))?"
        hidden = re.sub(selector, looking_ahead, hidden)
    hidden = _SUBQUERY.sub(left_open, hidden)
    hidden = re.sub(rf"\b({'|'.join(CALENDAR)})\s*\(\s*\)", r"\1(vector(time()))", hidden)
    hidden = re.sub(r"@\s*([\d.]+)", lambda at: f"@ {float(at[1]) - zero:.3f}", hidden)
    hidden = _edit_calls(hidden, "time|timestamp", lambda call: f"({call} + {zero:.3f})")
    return _restore_strings(hidden, strings)


class ExpressionText:
    """Gives the text of any part of an expression, and changes its numbers.

    In `tree` each string and number is replaced by its index, which the parser prints faithfully.
    """

    def __init__(self, text: str, interval: float) -> None:
        hidden, self._strings = _hide_strings(text)
        self._numbers = [""]  # counted from 1, so that an index can carry a minus sign

        def indexed(number: str) -> str:
            self._numbers.append(number)
            return str(len(self._numbers) - 1)

        self._indexed = _edit_numbers(hidden, indexed)
        with_steps = re.sub(r":\s*\]", f":{duration(interval)}]", self._indexed)
        self.tree = promql.parse(with_steps)

    def number(self, literal: promql.NumberLiteral) -> float | None:
        """As written, without its sign. None for Inf, NaN and durations."""
        if not 0 < abs(literal.val) < len(self._numbers):
            return None
        return float(promql.parse(self._numbers[int(abs(literal.val))]).val)  # type: ignore[attr-defined]

    def text(
        self,
        part: promql.Expr | str | None,
        changed: tuple[promql.NumberLiteral, str] | None = None,
    ) -> str:
        """`part` is a node of `tree` or some of its text. None is the whole, as it was written."""
        numbers = dict(enumerate(self._numbers))
        if changed:
            numbers[int(abs(changed[0].val))] = changed[1]
        indexed = self._indexed.strip() if part is None else str(part).replace("{}", "")
        plain = _edit_numbers(indexed, lambda index: numbers.get(int(float(index)), index))
        return _restore_strings(plain, self._strings)


def _seconds(text: str) -> float:
    return promql.parse_duration(text).total_seconds() if text else 0


def _hide_strings(text: str) -> tuple[str, list[str]]:
    """Replaces each string by its index, and drops comments, so that edits cannot touch them."""
    strings: list[str] = []

    def hide(found: re.Match[str]) -> str:
        if found[0].startswith("#"):
            return ""
        if len(found[0]) == 2:
            return '""'
        strings.append(found[0])
        return f'"{len(strings) - 1}"'

    return _STRING_OR_COMMENT.sub(hide, text), strings


def _restore_strings(hidden: str, strings: Sequence[str]) -> str:
    return re.sub(r'"(\d*)"', lambda found: strings[int(found[1])] if found[1] else '""', hidden)


def _edit_numbers(hidden: str, edit: Callable[[str], str]) -> str:
    return _NUMBER.sub(lambda found: edit(found[1]) if found[1] else found[0], hidden)


def _edit_calls(hidden: str, names: str, edit: Callable[[str], str]) -> str:
    """From the last call to the first, so that an edit moves no call that is still to come."""
    for call in reversed(list(re.finditer(rf"(?<![\w:])(?:{names})\s*\(", hidden))):
        end, depth = call.end(), 1
        while depth:
            depth += {"(": 1, ")": -1}.get(hidden[end], 0)
            end += 1
        hidden = hidden[: call.start()] + edit(hidden[call.start() : end]) + hidden[end:]
    return hidden
