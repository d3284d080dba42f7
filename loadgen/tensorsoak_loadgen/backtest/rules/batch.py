"""Evaluates some rules of one group over one stretch of time."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, product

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
_ALIKE_EVALUATIONS = 100
"""Rules that start about this near each other share a run."""
_TOO_MANY_SAMPLES = "too many samples"
# These read other times than the evaluation's, so a query cannot stand in for the rule.
_TIME_TRAVEL = re.compile(r"@|offset\s+-", re.IGNORECASE)

Outputs = dict[Rule, RuleOutput]


@dataclass(frozen=True)
class Batch:
    promtool: Promtool
    rules: Sequence[Rule]
    is_chained: bool
    """The rules read each other as they run. Otherwise all that they read is an input."""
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

    def query(self) -> Outputs:
        return self._read({rule: with_values(self._expression(rule)) for rule in self.rules})

    def evaluate(self) -> Outputs:
        """A query is far quicker than a rule, so a rule runs only where a query will not do."""
        if self.is_chained or any(_TIME_TRAVEL.search(self._expression(r)) for r in self.rules):
            return self._run()
        records = {r: with_values(self._recorded(r)) for r in self.rules if not r.is_alert}
        outputs = self._read(records, exact=False)
        starts = {rule: self.evaluations.start for rule in records if outputs[rule].errors}
        alerts = [rule for rule in self.rules if rule.is_alert]
        outputs |= dict.fromkeys(alerts, RuleOutput(self.origin, self.every))
        starts, stop = starts | self._first_true(alerts), self.evaluations.stop
        in_order = sorted(starts, key=starts.__getitem__)
        for _, alike in groupby(in_order, lambda rule: (stop - starts[rule]) // _ALIKE_EVALUATIONS):
            rules = list(alike)
            outputs |= replace(self, rules=rules, evaluations=range(starts[rules[0]], stop))._run()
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

    def _recorded(self, rule: Rule) -> str:
        """Its expression, with its labels. As a rule does, it fails if two series become one."""
        text = self._expression(rule)
        for label, value in {**rule.labels, "__name__": rule.name}.items():
            quoted = (json.dumps(s, ensure_ascii=False) for s in (label, value.replace("$", "$$")))
            text = f'label_replace({text}, {", ".join(quoted)}, "__name__", ".*")'
        return text

    def _first_true(self, alerts: Sequence[Rule]) -> dict[Rule, int]:
        """Where each may first be pending or firing. Those that never are have no entry."""
        start, stop = self.evaluations.start, self.evaluations.stop
        # `keep_firing_for` may carry a firing from before the start.
        kept = math.ceil(max((r.keep_firing_seconds for r in alerts), default=0) / self.every)
        longer = replace(
            self,
            evaluations=range(max(start - kept - 1, self.first_with_data), stop),
            warm_up=self.warm_up - kept - 1,
        )
        asked = {rule: f"group({longer._expression(rule)})" for rule in alerts}
        return {
            rule: max(start, min(numbers))
            for rule, found in longer._read(asked, exact=False).items()
            if (numbers := [*found.errors, *(int(row.evaluations[0]) for row in found.rows)])
        }

    def _run(self) -> Outputs:
        """A server carries on past a failed evaluation, and promtool stops.

        So the results of a rule that fails are found by queries, and fed back as an input series.
        """
        batch = self
        errors: dict[Rule, Mapping[int, str]] = {}
        running = {rule: self._as_run(rule, number) for number, rule in enumerate(self.rules)}
        asked = {
            rule: f'ALERTS{{{_RULE}="{number}"}}' if rule.is_alert else with_values(rule.name)
            for number, rule in enumerate(self.rules)
        }
        while True:
            try:
                outputs = batch._read(asked, list(running.values()))
                break
            except RuleFailedError as failure:
                named = (rule for rule in self.rules if rule.name == failure.rule_name)
                rule = min(named, key=errors.__contains__)
                if rule in errors or _TOO_MANY_SAMPLES in str(failure):
                    raise rule.error(_explained(str(failure))) from None
                earlier = list(running.values())[: self.rules.index(rule) * self.is_chained]
                results = batch._results_of(running[rule], earlier)
                metric = f"backtest_result_{len(errors)}"
                fed = [InputSeries(one, on_evaluations=True) for one in results.series(metric)]
                batch, errors[rule] = replace(batch, inputs=[*batch.inputs, *fed]), results.errors
                running[rule] = replace(running[rule], expression=metric)
        for rule, output in outputs.items():
            if output.errors:  # the rule ran, and what it wrote is too large to read
                raise rule.error(_explained(next(iter(output.errors.values()))))
            outputs[rule] = _without_rule_label(output)
            if rule in errors:
                outputs[rule] = outputs[rule].held_through(errors[rule], rule.is_alert)
        return outputs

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
        whole = replace(self, evaluations=range(self._zero + 1, self.evaluations.stop), warm_up=1)
        try:
            results = whole._read({rule: with_values(rule.expression)}, earlier)[rule]
        except RuleFailedError as failure:
            raise rule.error(_explained(f"{failure.rule_name} fails too: {failure}")) from None
        return results.held_through(results.errors, rule.is_alert)

    def _read(
        self, asked: Mapping[Rule, str], rules: Sequence[Rule] = (), exact: bool = True
    ) -> Outputs:
        """Runs `rules`, and gives the output of each query.

        With `exact`, a block that fails is asked again, one evaluation at a time.
        """
        if not asked:
            return {}
        widest = max(
            Counter(name.partition("{")[0] for name in self._notations).values(), default=1
        )
        size, span = min(MAX_BLOCK, max(1, _SAMPLES_A_BLOCK // widest)), self.evaluations
        blocks = [span[start : start + size] for start in range(0, len(span), size)]
        answers = self._ask(rules, [*product(dict.fromkeys(asked.values()), blocks)])
        if exact and (
            failed := [key for key, answer in answers.items() if isinstance(answer, str)]
        ):
            answers = {key: answer for key, answer in answers.items() if isinstance(answer, list)}
            singly = [(each, range(n, n + 1)) for each, block in failed for n in block]
            answers |= self._ask(rules, singly)
        outputs = {}
        for rule, expression in asked.items():
            own = [(block.start, a) for (each, block), a in answers.items() if each == expression]
            rows = decode_blocks((n, answer) for n, answer in own if isinstance(answer, list))
            errors = {n: answer for n, answer in own if isinstance(answer, str)}
            outputs[rule] = RuleOutput(self.origin, self.every, rows, errors)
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
