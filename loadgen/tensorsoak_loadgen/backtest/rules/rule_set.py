"""The rules that are tried, and what each reads: which series and rules, and how far back."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

import promql_parser as promql

from tensorsoak_loadgen.backtest.incident import Labels, TimeSeries
from tensorsoak_loadgen.backtest.rules import expressions
from tensorsoak_loadgen.backtest.rules.rule import Rule
from tensorsoak_loadgen.backtest.rules.selector import Selector, may_match

ALERT_METRICS = ("ALERTS", "ALERTS_FOR_STATE")
_LABEL_MAKERS = ("label_replace", "label_join")


class RuleSet:
    """Its methods also take a changed copy of a rule, such as a suggestion or a probe."""

    def __init__(self, rules: Sequence[Rule], notes: Sequence[str]) -> None:
        self.rules, self.notes = rules, notes
        self.alerts = [rule for rule in rules if rule.is_alert]
        self.sources: Callable[[Rule], list[Rule]] = cache(self._sources)

    def needed_by(self, rules: Iterable[Rule], same_group: bool = False) -> list[Rule]:
        """These rules and all that they read, each group's in their written order."""
        needed: dict[Rule, None] = {}
        waiting = list(rules)
        while waiting:
            if (rule := waiting.pop()) not in needed:
                needed[rule] = None
                waiting += (
                    r for r in self.sources(rule) if r.group is rule.group or not same_group
                )
        return sorted(needed, key=lambda rule: rule.position)

    def is_recursive(self, rule: Rule) -> bool:
        return rule in self.needed_by(self.sources(rule))

    def unread_by(self, rule: Rule) -> list[Rule]:
        """Groups are evaluated one after another, so a circle through several must be cut."""
        later = (r for r in self.sources(rule) if r.position > rule.position)
        return [r for r in later if r.group is not rule.group and rule in self.needed_by([r])]

    def lookback(self, rule: Rule) -> float:
        """How many seconds of samples its expression reads, through recording rules too."""
        return self._longest_chain(rule, lambda each: expressions.lookback(each.nodes[0]))

    def reach(self, rule: Rule) -> float:
        """How many seconds of the past can bear on its state."""

        def own(each: Rule) -> float:
            waits = each.for_seconds + each.keep_firing_seconds + each.group.interval
            return expressions.lookback(each.nodes[0]) + waits + each.group.query_offset

        return self._longest_chain(rule, own)

    def missing(self, rule: Rule, series: Sequence[Labels]) -> list[Selector]:
        """Its selectors, and those of the recording rules under it, that select nothing here."""
        records = self.needed_by(each for each in self.sources(rule) if not each.is_alert)
        selectors = selectors_of([rule, *(each for each in records if not each.is_alert)])
        return [selector for selector in selectors if not self._may_select(selector, series)]

    def alerts_with_data(self, series: Sequence[TimeSeries]) -> list[Rule]:
        """With no series at all there is none, not even one that ends in `or vector(0)`."""
        labels = [one.labels for one in series]
        return [r for r in self.alerts if labels and not self.is_unknown(r.nodes[0], labels, [r])]

    def is_unknown(
        self, node: promql.Expr, series: Sequence[Labels], readers: Sequence[Rule] = ()
    ) -> bool:
        """Whether its result depends on a series that is not here."""
        if isinstance(node, promql.VectorSelector):
            if not self._may_select(selector := Selector.of(node), series):
                return True
            return not any(map(selector.selects, series)) and all(
                rule in readers or self.is_unknown(rule.nodes[0], series, [*readers, rule])
                for rule in self.writers(selector)
            )
        unknown = (self.is_unknown(child, series, readers) for child in expressions.children(node))
        operator = str(node.op) if isinstance(node, promql.BinaryExpr) else ""
        if operator == "unless":
            return next(unknown)
        return all(unknown) if operator == "or" else any(unknown)

    def writers(self, selector: Selector) -> list[Rule]:
        def writes(rule: Rule, metric: str) -> bool:
            known = {name: value for name, value in rule.labels.items() if "{{" not in value}
            known |= {"__name__": metric} | ({"alertname": rule.name} if rule.is_alert else {})
            return all(may_match(known[k], *test) for k, *test in selector.matchers if k in known)

        return [
            rule
            for rule in self.rules
            if selector.metric in (None, rule.name, *ALERT_METRICS)
            and any(
                writes(rule, each) for each in (ALERT_METRICS if rule.is_alert else [rule.name])
            )
        ]

    def _sources(self, rule: Rule) -> list[Rule]:
        return list(dict.fromkeys(r for one in rule.selectors for r in self.writers(one)))

    def _longest_chain(self, rule: Rule, own: Callable[[Rule], float]) -> float:
        lengths: dict[Rule, float] = {}

        def length(each: Rule) -> float:
            if each not in lengths:
                lengths[each] = 0  # ends a cycle
                lengths[each] = own(each) + max(map(length, self.sources(each)), default=0)
            return lengths[each]

        return length(rule)

    def _may_select(self, selector: Selector, series: Sequence[Labels]) -> bool:
        if any(map(selector.selects, series)):
            return True
        if not (writers := self.writers(selector)):
            return False
        # A rule may rightly record nothing, so look only for a label value that none can give.
        rules = self.needed_by(writers)
        made = {
            "__name__",
            "alertname",
            "alertstate",
            *(_label_made_by(n) for r in rules for n in r.nodes),
        }
        made |= {name for rule in rules for name, text in rule.labels.items() if "{{" in text}
        sources = [*series, *(rule.labels for rule in rules), {}]
        return all(
            label in made or any(may_match(source.get(label, ""), *test) for source in sources)
            for label, *test in selector.matchers
        )


def selectors_of(rules: Iterable[Rule]) -> list[Selector]:
    return list(dict.fromkeys(selector for rule in rules for selector in rule.selectors))


def read_by(rules: Iterable[Rule], series: Iterable[TimeSeries]) -> list[TimeSeries]:
    """Those of the series that these rules' own selectors select."""
    selectors = selectors_of(rules)
    return [one for one in series if any(each.selects(one.labels) for each in selectors)]


def _label_made_by(node: promql.Expr) -> str | None:
    name = None
    if isinstance(node, promql.Call) and node.func.name in _LABEL_MAKERS:
        name = node.args[1]
    elif isinstance(node, promql.AggregateExpr):
        name = node.param  # count_values
    return name.val if isinstance(name, promql.StringLiteral) else None
