"""What the result of a PromQL expression measures, worked out from its parts."""

import math
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import promql_parser as ast

from tensorsoak_judge.model.labels import join_name
from tensorsoak_judge.model.recording import Role, Unit
from tensorsoak_judge.sources.classify import name_patterns
from tensorsoak_judge.sources.classify.columns import GUESSED
from tensorsoak_judge.sources.classify.metrics import describe_metric

_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": math.pow,
}
_COMPARISONS = {"==", "!=", "<", "<=", ">", ">="}
_KEEP_THE_UNIT = {
    *("sum", "min", "max", "avg", "quantile", "topk", "bottomk", "limitk", "limit_ratio"),
    *("abs", "ceil", "floor", "round", "clamp", "clamp_min", "clamp_max", "scalar", "vector"),
    *("sort", "sort_desc", "label_replace", "label_join", "predict_linear"),
    *(f"{word}_over_time" for word in ("avg", "min", "max", "first", "last", "quantile")),
}
_CHANGES = {"rate", "irate", "increase", "deriv", "delta", "idelta"}
_READ_THE_LAST_SAMPLES = {"last_over_time", "irate", "idelta"}
_OPPOSITES = {
    Role.MEMORY: Role.FREE_MEMORY,
    Role.RESOURCE: Role.FREE_MEMORY,
    Role.FREE_MEMORY: Role.MEMORY,
}
_LEAKING_ROLES = {*_OPPOSITES, Role.LOGICAL, Role.NATIVE, Role.LIVE, Role.NATIVE_BYTES}
_CAPACITY = re.compile(r"(?i)limit|max_|_max|total_bytes|fb_total|capacity|allocatable|machine_")
_ALWAYS_ONE = re.compile(r".*(_info|_labels|_annotations|_owner|:relabel)|kube_pod_status_\w+")
_OFFSET = re.compile(r" (@|offset) [^}]*$")
_BYTES_PER_UNIT = [1000**tens * 1024**twos for tens in range(5) for twos in range(5)]


@dataclass(frozen=True)
class Quantity:
    role: Role = Role.OTHER
    unit: Unit = Unit.UNKNOWN
    scale: float = 1
    """A value times this is in `unit`."""
    is_capacity: bool = False
    """A limit or a total. Subtracting the used amount from it gives the free amount."""
    left_out: str = ""
    """Why it is not judged, if it is a counter or a sum of counters."""
    is_change: bool = False
    """The rate or the change of something that may leak. A steady leak makes this flat."""


Term = Quantity | float


class PromQuery:
    def __init__(self, text: str) -> None:
        self.text = text.strip()
        self._nodes: list[ast.Expr] = []
        """The root first. Empty for a dialect of PromQL, which the server may still accept."""
        with suppress(ValueError, RecursionError):
            ast.walk(ast.parse(text), self._nodes.append)

    @property
    def is_selector(self) -> bool:
        match self._nodes:
            case [ast.VectorSelector() as selector]:
                return not (selector.offset or selector.at)
        return False

    @property
    def is_constant(self) -> bool:
        return bool(self._nodes) and not self.selectors()

    @property
    def has_true_names(self) -> bool:
        """Whether a metric name in the result can be trusted: the query did not set it."""
        return not re.search(r"""["'`]__name__["'`]|keep_metric_names""", self.text)

    def selectors(self) -> list[str]:
        """Every selector in the query, without its range or offset."""
        # str() leaves a string's backslashes and quotes unescaped, and prettify() does not.
        found = (node.prettify() for node in self._nodes if isinstance(node, ast.VectorSelector))
        return list(dict.fromkeys(_OFFSET.sub("", selector) for selector in found))

    def window(self) -> float:
        """The longest time over which it blends samples, in seconds."""
        lengths = (
            argument.range.total_seconds()
            for node in self._nodes
            if isinstance(node, ast.Call) and node.func.name not in _READ_THE_LAST_SAMPLES
            for argument in node.args
            if isinstance(argument, ast.MatrixSelector | ast.SubqueryExpr) and argument.range
        )
        return max(lengths, default=0.0)

    def quantity(self) -> Quantity:
        """What the result measures. The unit is UNKNOWN unless it is certain."""
        term = self._term(self._nodes[0]) if self._nodes else Quantity()
        if not isinstance(term, Quantity):
            return Quantity()
        if term.unit is Unit.RATIO and math.isclose(term.scale, 0.01):
            return replace(term, unit=Unit.PERCENT, scale=1)
        # A factor that converts no unit makes it another quantity, such as a price.
        scales = _BYTES_PER_UNIT if term.unit is Unit.BYTES else [1]
        scale = next((scale for scale in scales if math.isclose(term.scale, scale)), None)
        return replace(term, scale=scale) if scale else _without_unit(term)

    def _term(self, node: ast.Expr) -> Term:
        match node:
            case ast.NumberLiteral():
                return node.val
            case ast.VectorSelector():
                return self._metric(node)
            case ast.MatrixSelector():
                return self._metric(node.vector_selector)
            case ast.ParenExpr() | ast.SubqueryExpr():
                return self._term(node.expr)
            case ast.UnaryExpr():
                return _arithmetic("-", 0.0, self._term(node.expr))
            case ast.AggregateExpr():
                term = self._term(node.expr)
                # The sum of constants, such as of an info metric's ones, is a count.
                is_count = str(node.op) == "sum" and not isinstance(term, Quantity)
                return _apply("count" if is_count else str(node.op), term)
            case ast.Call() if node.args:
                argument = node.args[1 if node.func.name == "quantile_over_time" else 0]
                return _apply(node.func.name, self._term(argument))
            case ast.BinaryExpr():
                return self._binary(node)
        return Quantity()

    def _metric(self, selector: ast.VectorSelector) -> Term:
        labels = {m.name: m.value for m in selector.matchers.matchers if m.op == ast.MatchOp.Equal}
        metric = labels.pop("__name__", selector.name or "")
        if _ALWAYS_ONE.fullmatch(metric):
            return 1.0
        meaning = describe_metric(join_name(metric, labels))
        quantity = Quantity(meaning.role, meaning.unit, meaning.scale)
        if name_patterns.is_counter(metric) and meaning.left_out:
            return replace(quantity, role=Role.OTHER, left_out=meaning.left_out)
        quantity = replace(quantity, is_capacity=bool(_CAPACITY.search(metric)))
        if meaning.unit is Unit.PERCENT:
            return replace(quantity, unit=Unit.RATIO, scale=meaning.scale / 100)
        return quantity

    def _binary(self, node: ast.BinaryExpr) -> Term:
        symbol, left, right = str(node.op), self._term(node.lhs), self._term(node.rhs)
        if symbol in _ARITHMETIC:
            result = _arithmetic(symbol, left, right)
            # Such as x - x offset 1h.
            looks_back = isinstance(node.rhs, ast.VectorSelector) and node.rhs.offset
            if looks_back and isinstance(result, Quantity) and result.role in _LEAKING_ROLES:
                return replace(result, is_change=True)
            return result
        if symbol in _COMPARISONS and not (node.modifier and node.modifier.return_bool):
            return left if isinstance(left, Quantity) else right
        if symbol in ("and", "unless"):
            return left
        if symbol == "or" and (left == right or not isinstance(right, Quantity)):
            return left
        return Quantity()


def _apply(function: str, term: Term) -> Term:
    if function in _KEEP_THE_UNIT:
        return term
    if function in ("count", "count_values"):
        return Quantity(unit=Unit.COUNT)
    may_leak = isinstance(term, Quantity) and term.role in _LEAKING_ROLES
    return Quantity(is_change=may_leak and function in _CHANGES)


def _arithmetic(symbol: str, left: Term, right: Term) -> Term:
    if isinstance(left, Quantity) and isinstance(right, Quantity):
        result = _of_two(symbol, _as_gauge(left), _as_gauge(right))
        return replace(result, is_change=result.is_change or left.is_change or right.is_change)
    if isinstance(left, Quantity):
        assert not isinstance(right, Quantity)
        return _with_number(symbol, left, right)
    if isinstance(right, Quantity):
        if symbol in "+*":
            return _with_number(symbol, right, left)
        opposite = replace(right, role=_opposite(right))
        return opposite if symbol == "-" else _without_unit(opposite)
    try:
        return _ARITHMETIC[symbol](left, right)
    except (ArithmeticError, ValueError):
        return Quantity()


def _with_number(symbol: str, quantity: Quantity, number: float) -> Quantity:
    if symbol in "*/" and number == 1:
        return quantity
    quantity = _as_gauge(quantity)
    if symbol in "+-":
        return quantity
    if symbol == "^" or not 0 < abs(number) < math.inf:
        return _without_unit(quantity)
    role = quantity.role if number > 0 else _opposite(quantity)
    factor = abs(number) if symbol == "/" else 1 / abs(number)
    return replace(quantity, role=role, scale=quantity.scale * factor)


def _of_two(symbol: str, left: Quantity, right: Quantity) -> Quantity:
    same_unit = left.unit is right.unit and left.unit is not Unit.UNKNOWN
    role = _role_of_two(symbol, left, right)
    left_out = ""
    if symbol == "+" and left.left_out and right.left_out:
        left_out = left.left_out if left.left_out == right.left_out else GUESSED
    if symbol == "/" and same_unit:
        return Quantity(role, Unit.RATIO, left.scale / right.scale)
    if symbol in "+-" and same_unit and math.isclose(left.scale, right.scale):
        return Quantity(role, left.unit, left.scale, left_out=left_out)
    return Quantity(role, left_out=left_out)


def _role_of_two(symbol: str, left: Quantity, right: Quantity) -> Role:
    if left.is_capacity:
        if right.is_capacity:
            return Role.OTHER
        return _opposite(right) if symbol in "-/" else right.role
    if symbol == "/" or right.is_capacity:
        return left.role if left.role in _OPPOSITES else Role.OTHER
    roles = {left.role, right.role}
    if roles == {Role.MEMORY, Role.FREE_MEMORY}:
        # Free memory plus the cache is still free memory.
        return Role.FREE_MEMORY if symbol == "+" else left.role
    return left.role if len(roles) == 1 and left.role in _OPPOSITES else Role.OTHER


def _as_gauge(quantity: Quantity) -> Quantity:
    """After arithmetic, `up` or a start time no longer tells a crash."""
    return quantity if quantity.role in _LEAKING_ROLES else replace(quantity, role=Role.OTHER)


def _opposite(quantity: Quantity) -> Role:
    return _OPPOSITES.get(quantity.role, Role.OTHER)


def _without_unit(quantity: Quantity) -> Quantity:
    return replace(quantity, unit=Unit.UNKNOWN, scale=1)
