"""What each rule reads: which series, which other rules, and how far back."""

from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter

import promql_parser as promql

from tensorsoak_judge.model import matches
from tensorsoak_judge.support import BadInputError
from tensorsoak_loadgen.backtest.incident import Labels
from tensorsoak_loadgen.backtest.rules.files import Rule, RuleSet

_ALERT_METRICS = ("ALERTS", "ALERTS_FOR_STATE")
_OPERATORS = (
    (promql.MatchOp.Equal, "="),
    (promql.MatchOp.NotEqual, "!="),
    (promql.MatchOp.Re, "=~"),
    (promql.MatchOp.NotRe, "!~"),
)
_LABEL_MAKERS = ("label_replace", "label_join")


class Dependencies:
    def __init__(self, rule_set: RuleSet) -> None:
        rules = self.all = rule_set.rules
        self.alerts, self.notes = rule_set.alerts, rule_set.notes
        self._trees = {rule: _parse(rule) for rule in rules}
        self._nodes = {rule: _nodes(tree) for rule, tree in self._trees.items()}
        self._sources = {
            rule: {source for one in self.selectors([rule]) for source in self._writers(one)}
            for rule in rules
        }

    def selectors(self, rules: Iterable[Rule]) -> list[promql.VectorSelector]:
        nodes = (node for rule in rules for node in self._nodes[rule])
        return [selector for node in nodes if (selector := _selector_of(node))]

    def functions(self, rules: Iterable[Rule]) -> set[str]:
        nodes = (node for rule in rules for node in self._nodes[rule])
        return {node.func.name for node in nodes if isinstance(node, promql.Call)}

    def is_scalar(self, rule: Rule) -> bool:
        return _is_scalar(self._trees[rule])

    def needed_by(self, rules: Iterable[Rule]) -> list[Rule]:
        """These rules and all that they read. A group comes after the groups that it reads."""
        needed, waiting = set(), list(rules)
        while waiting:
            if (rule := waiting.pop()) not in needed:
                needed.add(rule)
                waiting += self._sources[rule]
        written = [rule for rule in self.all if rule in needed]
        sorter: TopologicalSorter[object] = TopologicalSorter()
        for rule in written:
            others = (source.group for source in self._sources[rule] if source.group != rule.group)
            sorter.add(rule.group, *others)
        try:
            order = list(sorter.static_order())
        except CycleError:
            return written
        return sorted(written, key=lambda rule: order.index(rule.group))

    def batches(self, alerts: Sequence[Rule], parts: int) -> list[list[Rule]]:
        """Splits the alerts into at most `parts` lists that need no rule in common."""
        families: list[set[Rule]] = []
        for alert in alerts:
            family = set(self.needed_by([alert]))
            kin = [each for each in families if each & family]
            families = [*(each for each in families if not each & family), family.union(*kin)]
        shares = (set[Rule]().union(*families[part::parts]) for part in range(parts))
        return [[alert for alert in alerts if alert in share] for share in shares if share]

    def reach(self, rule: Rule, readers: Sequence[Rule] = ()) -> float:
        """How many seconds of the past can bear on it, at most."""
        own = _reach(self._trees[rule]) + rule.for_seconds + rule.keep_firing_seconds
        sources = self._sources[rule].difference([*readers, rule])
        inherited = max((self.reach(source, [*readers, rule]) for source in sources), default=0)
        return own + rule.group.interval + rule.group.query_offset + inherited

    def missing(self, rule: Rule, series: Sequence[Labels]) -> list[str]:
        """Its selectors, and those of the recording rules under it, that select nothing here."""
        own = self.selectors([rule])
        records = self.needed_by(r for one in own for r in self._writers(one) if not r.is_alert)
        selectors = [*own, *self.selectors(r for r in records if not r.is_alert)]
        missing = (selector for selector in selectors if not self._may_select(selector, series))
        return list(dict.fromkeys(str(selector).replace("{}", "") for selector in missing))

    def lacks_data(self, rule: Rule, series: Sequence[Labels]) -> bool:
        """Whether its expression must be empty, for want of a series."""
        return self._is_empty(self._trees[rule], series, [rule])

    def _is_empty(self, node: promql.Expr, series: Sequence[Labels], readers: list[Rule]) -> bool:
        def empty(child: promql.Expr) -> bool:
            return self._is_empty(child, series, readers)

        if selector := _selector_of(node):
            if not self._may_select(selector, series):
                return True
            return not any(selects(selector, labels) for labels in series) and all(
                rule in readers or self._is_empty(self._trees[rule], series, [*readers, rule])
                for rule in self._writers(selector)
            )
        match node:
            case promql.BinaryExpr() if str(node.op) == "or":
                return empty(node.lhs) and empty(node.rhs)
            case promql.BinaryExpr() if str(node.op) == "unless":
                return empty(node.lhs)
            case promql.Call() if node.func.name.startswith("absent"):
                return False
        return any(map(empty, _children(node)))

    def _writers(self, selector: promql.VectorSelector) -> list[Rule]:
        def writes(rule: Rule) -> bool:
            known = {name: value for name, value in rule.labels.items() if "{{" not in value}
            known |= {"alertname": rule.name} if rule.is_alert else {}
            return any(
                all(_matches(m, labels[m.name]) for m in _matchers(selector) if m.name in labels)
                for metric in (_ALERT_METRICS if rule.is_alert else [rule.name])
                for labels in [known | {"__name__": metric}]
            )

        named = (r for r in self.all if selector.name in (None, r.name, *_ALERT_METRICS))
        return list(filter(writes, named))

    def _may_select(self, selector: promql.VectorSelector, series: Sequence[Labels]) -> bool:
        if any(selects(selector, labels) for labels in series):
            return True
        if not (writers := self._writers(selector)):
            return False
        # A rule may rightly record nothing, so only a label value that none can give is telling.
        rules = self.needed_by(writers)
        nodes = [node for rule in rules for node in self._nodes[rule]]
        made = {"__name__", "alertname", "alertstate", *filter(None, map(_label_made_by, nodes))}
        made |= {name for rule in rules for name, text in rule.labels.items() if "{{" in text}
        sources = [*series, *(rule.labels for rule in rules), {}]
        return all(
            matcher.name in made or any(_matches(matcher, s.get(matcher.name, "")) for s in sources)
            for matcher in _matchers(selector)
        )


def selects(selector: promql.VectorSelector, labels: Labels) -> bool:
    if selector.name not in (None, labels["__name__"]):
        return False
    return all(_matches(each, labels.get(each.name, "")) for each in selector.matchers.matchers)


def _parse(rule: Rule) -> promql.Expr:
    try:
        return promql.parse(rule.expression)
    except ValueError as error:
        raise rule.error(f"its expression cannot be read: {error}") from None


def _matchers(selector: promql.VectorSelector) -> list[promql.Matcher]:
    name = selector.name and promql.Matcher(promql.MatchOp.Equal, "__name__", selector.name)
    return [*([name] if name else []), *selector.matchers.matchers]


def _matches(matcher: promql.Matcher, value: str) -> bool:
    operator = next(text for op, text in _OPERATORS if op == matcher.op)
    try:
        return matches(value, operator, matcher.value)
    except BadInputError:
        return True  # only Go can read this pattern, so promtool decides


def _selector_of(node: promql.Expr) -> promql.VectorSelector | None:
    inner = node.vector_selector if isinstance(node, promql.MatrixSelector) else node
    return inner if isinstance(inner, promql.VectorSelector) else None


def _children(node: promql.Expr) -> list[promql.Expr]:
    match node:
        case promql.BinaryExpr():
            return [node.lhs, node.rhs]
        case promql.Call():
            return node.args
        case promql.AggregateExpr():
            return [node.expr, *filter(None, [node.param])]
        case promql.ParenExpr() | promql.UnaryExpr() | promql.SubqueryExpr():
            return [node.expr]
    return []


def _nodes(node: promql.Expr) -> list[promql.Expr]:
    return [node, *(below for child in _children(node) for below in _nodes(child))]


def _reach(node: promql.Expr) -> float:
    spans = (getattr(node, "range", None), getattr(_selector_of(node) or node, "offset", None))
    own = sum(abs(span.total_seconds()) for span in spans if span)
    return float(own + max(map(_reach, _children(node)), default=0))


def _is_scalar(node: promql.Expr) -> bool:
    if isinstance(node, promql.Call):
        return bool(node.func.return_type == promql.ValueType.Scalar)
    if isinstance(node, promql.BinaryExpr | promql.ParenExpr | promql.UnaryExpr):
        return all(map(_is_scalar, _children(node)))
    return isinstance(node, promql.NumberLiteral)


def _label_made_by(node: promql.Expr) -> str | None:
    name = None
    if isinstance(node, promql.Call) and node.func.name in _LABEL_MAKERS:
        name = node.args[1]
    elif isinstance(node, promql.AggregateExpr):
        name = node.param  # count_values
    return name.val if isinstance(name, promql.StringLiteral) else None
