"""Evaluates some rules of one group over one stretch of time."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from tensorsoak_loadgen.backtest.rules.inputs import InputSeries
from tensorsoak_loadgen.backtest.rules.output import (
    MAX_BLOCK,
    RuleOutput,
    block_query,
    decode_blocks,
    with_values,
)
from tensorsoak_loadgen.backtest.rules.promtool import Promtool, RuleFailedError, Vector
from tensorsoak_loadgen.backtest.rules.rule import Rule

_RULE = "backtest_rule"
# promtool lets a query hold 10,000 samples, and an expression holds several vectors at once.
_SAMPLES_A_BLOCK = 2000
_TOO_MANY_SAMPLES = "too many samples"
# These read other times than the evaluation's, so a query cannot stand in for the rule.
_TIME_TRAVEL = re.compile(r"@|offset\s+-", re.IGNORECASE)


@dataclass(frozen=True)
class Batch:
    promtool: Promtool
    wanted: Sequence[Rule]
    running: Sequence[Rule]
    """The wanted rules, and those of their group that must run with them, in order."""
    inputs: Sequence[InputSeries]
    rewrite: Callable[[Rule, float], str]
    """A rule's expression, given the time at which promtool's clock reads 0."""
    origin: float
    every: float
    spacing: int
    evaluations: range
    first_with_data: int
    warm_up: int
    """How many evaluations come before the wanted ones."""
    period: int
    """Subqueries' steps count from promtool's time 0, so that is a multiple of this."""
    is_independent: bool
    """No running rule reads another."""

    def query(self) -> dict[Rule, RuleOutput]:
        asked = [with_values(self._expression(rule)) for rule in self.wanted]
        return dict(zip(self.wanted, self._read([], asked), strict=True))

    def evaluate(self) -> dict[Rule, RuleOutput]:
        """A query is far quicker than a rule, so an alert runs only from where it first holds."""
        if not self.is_independent or not all(
            rule.is_alert and not _TIME_TRAVEL.search(self._expression(rule))
            for rule in self.wanted
        ):
            return self._run()
        outputs = dict.fromkeys(self.wanted, RuleOutput(self.origin, self.every))
        starts, stop = self._first_true(), self.evaluations.stop
        in_order = sorted(starts, key=starts.__getitem__)
        for _, alike in groupby(in_order, lambda rule: (stop - starts[rule]) // 500):
            rules = list(alike)
            evaluations = range(starts[rules[0]], stop)
            outputs |= replace(self, wanted=rules, running=rules, evaluations=evaluations)._run()
        return outputs

    @cached_property
    def _zero(self) -> int:
        """The evaluation at which promtool's clock reads 0."""
        return max(0, (self.evaluations.start - self.warm_up) // self.period * self.period)

    @cached_property
    def _notations(self) -> dict[str, str]:
        zero, end = (self.origin + n * self.every for n in (self._zero, self.evaluations.stop))
        texts = {one.series.name: one.notation(zero, self.spacing, end) for one in self.inputs}
        return {name: text for name, text in texts.items() if text}

    def _expression(self, rule: Rule) -> str:
        return self.rewrite(rule, self.origin + self._zero * self.every)

    def _first_true(self) -> dict[Rule, int]:
        """Where each alert may first be pending or firing. Those that never are have no entry."""
        asked = [f"group({self._expression(rule)})" for rule in self.wanted]
        starts = {}
        for rule, found in zip(self.wanted, self._read([], asked, exact=False), strict=True):
            if rule.keep_firing_seconds and self.evaluations.start > self.first_with_data:
                starts[rule] = self.evaluations.start
            elif numbers := [*found.errors, *(int(row.evaluations[0]) for row in found.rows)]:
                starts[rule] = min(numbers)
        return starts

    def _run(self) -> dict[Rule, RuleOutput]:
        """A server carries on past a failed evaluation, and promtool stops.

        So the results of a rule that fails are found by queries, and fed back as an input series.
        """
        batch, errors = self, {}
        rules = [self._as_run(rule, number) for number, rule in enumerate(self.running)]
        asked = [
            f'ALERTS{{{_RULE}="{self.running.index(rule)}"}}'
            if rule.is_alert
            else with_values(rule.name)
            for rule in self.wanted
        ]
        while True:
            try:
                outputs = batch._read(rules, list(dict.fromkeys(asked)))
                break
            except RuleFailedError as failure:
                named = (i for i, rule in enumerate(rules) if rule.name == failure.rule_name)
                suspects = sorted(named, key=lambda i: self.running[i] in errors)
                number, rule = suspects[0], self.running[suspects[0]]
                if rule in errors or _TOO_MANY_SAMPLES in str(failure):
                    raise rule.error(_explained(str(failure))) from None
                results = batch._results_of(
                    rules[number], rules[:number] * (not self.is_independent)
                )
                errors[rule], metric = results.errors, f"backtest_result_{number}"
                fed = [InputSeries(one, on_evaluations=True) for one in results.series(metric)]
                batch = replace(batch, inputs=[*batch.inputs, *fed])
                rules[number] = replace(rules[number], expression=metric)
        by_query = dict(zip(dict.fromkeys(asked), map(_without_rule_label, outputs), strict=True))
        found = {rule: by_query[query] for rule, query in zip(self.wanted, asked, strict=True)}
        for rule, output in found.items():
            if output.errors:  # the rule ran, and what it wrote is too large to read
                raise rule.error(_explained(next(iter(output.errors.values()))))
            if rule in errors:
                found[rule] = output.held_through(errors[rule], rule.is_alert)
        return found

    def _as_run(self, rule: Rule, number: int) -> Rule:
        expression = self._expression(rule)
        if rule.keep_firing_seconds:  # or `absent()` would keep firing from before the first scrape
            first = (self.first_with_data - self._zero - 0.5) * self.every
            expression = f"({expression}) and on () vector(time()) > {first}"
        # Several alerts may share a name.
        labels = {**rule.labels, _RULE: str(number)} if rule.is_alert else rule.labels
        return replace(rule, expression=expression, labels=labels, annotations={})

    def _results_of(self, rule: Rule, earlier: Sequence[Rule]) -> RuleOutput:
        """Through the warm-up too."""
        evaluations = range(self._zero + 1, self.evaluations.stop)
        whole = replace(self, evaluations=evaluations, warm_up=1)
        try:
            (results,) = whole._read(earlier, [with_values(rule.expression)])
        except RuleFailedError as failure:
            raise rule.error(_explained(f"{failure.rule_name} fails too: {failure}")) from None
        return results.held_through(results.errors, rule.is_alert)

    def _read(
        self, rules: Sequence[Rule], expressions: Sequence[str], exact: bool = True
    ) -> list[RuleOutput]:
        """With `exact`, a block that fails is asked again, one evaluation at a time."""
        widest = max(
            Counter(name.partition("{")[0] for name in self._notations).values(), default=1
        )
        size, span = min(MAX_BLOCK, max(1, _SAMPLES_A_BLOCK // widest)), self.evaluations
        blocks = [span[start : start + size] for start in range(0, len(span), size)]
        answers = self._ask(rules, [(each, block) for each in expressions for block in blocks])
        if exact and (
            failed := [key for key, answer in answers.items() if isinstance(answer, str)]
        ):
            answers = {key: answer for key, answer in answers.items() if isinstance(answer, list)}
            singly = [(each, range(n, n + 1)) for each, block in failed for n in block]
            answers |= self._ask(rules, singly)
        outputs = []
        for expression in expressions:
            own = [(block.start, a) for (each, block), a in answers.items() if each == expression]
            rows = decode_blocks((n, answer) for n, answer in own if isinstance(answer, list))
            errors = {n: answer for n, answer in own if isinstance(answer, str)}
            outputs.append(RuleOutput(self.origin, self.every, rows, errors))
        return outputs

    def _ask(
        self, rules: Sequence[Rule], asked: Sequence[tuple[str, range]]
    ) -> dict[tuple[str, range], Vector | str]:
        queries = [
            block_query(each, range(block.start - self._zero, block.stop - self._zero), self.every)
            for each, block in asked
        ]
        spacing = self.spacing / 1000
        answers = self.promtool.evaluate(rules, self.every, self._notations, spacing, queries)
        return dict(zip(asked, answers, strict=True))


def _without_rule_label(output: RuleOutput) -> RuleOutput:
    rows = [
        replace(row, labels={k: v for k, v in row.labels.items() if k != _RULE})
        for row in output.rows
    ]
    return replace(output, rows=rows)


def _explained(problem: str) -> str:
    if _TOO_MANY_SAMPLES in problem:
        problem += (
            "; promtool loads 10,000 at most, so shorten its range, give a scenario a longer"
            " --scrape-interval, or narrow a history with --label"
        )
    return f"Prometheus cannot evaluate it: {problem}"
