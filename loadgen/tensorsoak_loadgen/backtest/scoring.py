"""What becomes of each alert, and how much that depends on where the scrapes fall."""

import math
from collections.abc import Mapping, Sequence

from tensorsoak_judge.support import BadInputError
from tensorsoak_loadgen.backtest.incident import Incident, Span
from tensorsoak_loadgen.backtest.result import AlertResult, Timings
from tensorsoak_loadgen.backtest.rules.batch import Outputs
from tensorsoak_loadgen.backtest.rules.engine import Engine, Timing, evaluation_interval
from tensorsoak_loadgen.backtest.rules.expressions import parse, written_duration
from tensorsoak_loadgen.backtest.rules.output import RuleOutput
from tensorsoak_loadgen.backtest.rules.promtool import Promtool
from tensorsoak_loadgen.backtest.rules.rule import Rule
from tensorsoak_loadgen.backtest.rules.rule_set import RuleSet
from tensorsoak_loadgen.scenario.lead_time import AlertOutcome, lead_seconds, timeliness

_OTHER_TIMINGS = (Timing(0.25, 0.9), Timing(0.5, 0.1), Timing(0.75, 0.9))
# Only this many scrapes before the deadline are evaluated again. An earlier alert is safely early.
_APPROACH_SCRAPES = 500
# An evaluation follows its scrape by at least this, so a scrape at the very crash is too late.
_AT_ONCE_SECONDS = 0.001
_UNCOUNTED = "a firing that was over before the rule's window had first filled is not counted"


def unscored(rule: Rule) -> AlertResult:
    return AlertResult(
        name=rule.name,
        outcome=AlertOutcome.NO_DATA,
        expr=rule.expression.strip(),
        wait=written_duration(rule.for_seconds),
        labels=rule.labels,
        file=rule.file,
        line=rule.line,
    )


class Scorer:
    def __init__(
        self, promtool: Promtool, rules: RuleSet, incident: Incident, min_lead: float
    ) -> None:
        self.rules, self.incident, self.min_lead = rules, incident, min_lead
        self.engine = Engine(promtool, rules, incident)
        self.control = None
        if incident.control is not None:
            self.control = Engine(promtool, rules, incident, series=incident.control)
        self._others = [Engine(promtool, rules, incident, timing) for timing in _OTHER_TIMINGS]
        self._map = promtool.map
        self.outputs: Outputs = {}
        """Of each alert that has been scored, with the failure."""

    def score(self, alerts: Sequence[Rule]) -> dict[Rule, AlertResult]:
        shared = self.incident.diverges
        runs = [(self.engine, shared), *([(self.control, 0.0)] if self.control else [])]
        results = self._map(lambda run: run[0].evaluate(alerts, run[1]), runs)
        scores = {}
        for rule in alerts:
            failing, healthy = results[0][rule], results[-1][rule]
            parts = [healthy.within(-math.inf, shared), failing.within(shared, math.inf)]
            self.outputs[rule] = RuleOutput.joined(parts)
            scores[rule] = self._score(rule, healthy)
        if self.incident.window:
            firsts = {r: self._fired(r, self.outputs) for r in alerts if not scores[r].false_pages}
            for rule, timings in self._at_all_timings(firsts).items():
                scores[rule].timings = timings
        return scores

    def always_caught(self, alerts: Sequence[Rule]) -> dict[Rule, float]:
        """When each fires, of those that begin after the fault and in time at every timing."""
        fault, firsts = self.incident.fault or 0, {}
        since = fault - 2 * max(map(self._every, alerts), default=0)
        outputs = self.engine.evaluate(alerts, since)
        for rule in alerts:
            fired = self._fired(rule, outputs)
            if fired is None or fired < fault or self._may_be_older(rule, fired):
                continue
            if self._is_in_time(fired):
                firsts[rule] = fired
        timings = self._at_all_timings(firsts)
        return {rule: firsts[rule] for rule, each in timings.items() if each.caught == each.tried}

    def noisy(self, alerts: Sequence[Rule]) -> list[Rule]:
        outputs = (self.control or self.engine).evaluate(alerts)
        return [rule for rule in alerts if self._false_firings(rule, outputs[rule])[0]]

    def is_unknown(self, expression: str) -> bool:
        return self.rules.is_unknown(parse(expression), [s.labels for s in self.incident.series])

    def latest_delay(self, rule: Rule) -> float:
        """From a scrape to the alert, if each group is evaluated just before its next input."""
        step = self.incident.interval
        others = {each.group for each in self.rules.needed_by([rule])} - {rule.group}
        # The timings try a slow group at each quarter of its interval, and it may come between.
        own = step * math.ceil(self._every(rule) / step / (len(_OTHER_TIMINGS) + 1))
        return own + sum(max(step, group.interval) for group in others)

    def filled_at(self, rule: Rule) -> float:
        """Before this its windows hold only part of what a server's would."""
        if self.incident.epoch is None:
            return 0
        # A history's targets are not all scraped at its first moment.
        all_scraped = self.latest_delay(rule) + self._every(rule) * 2
        return all_scraped + self.rules.lookback(rule) * self.incident.is_excerpt

    def why_mostly_failing(self, rule: Rule) -> str | None:
        """If Prometheus fails most evaluations of it, or of a rule that it reads."""
        outputs = self.engine.written | {rule: self.outputs[rule]}
        for each in self.rules.needed_by([rule]):
            found = outputs.get(each)
            if found and len(found.errors) * found.every > self.incident.end / 2:
                return found.failures if each is rule else f"{each.name}: {found.failures}"
        return None

    def _false_firings(self, rule: Rule, healthy: RuleOutput) -> tuple[list[Span], set[Span]]:
        """Those that count, and those that were over before the rule's window had filled."""
        excused = None if self.control else self.incident.window
        false = [
            span
            for span in _firings(rule, healthy)
            if span[1] > self.incident.start and not _begins_in(span, excused)
        ]
        settled = self.filled_at(rule) + rule.keep_firing_seconds + rule.group.query_offset
        return [s for s in false if s[1] > settled], {s for s in false if s[1] <= settled}

    def _score(self, rule: Rule, healthy: RuleOutput) -> AlertResult:
        incident, score = self.incident, unscored(rule)
        counted, uncounted = self._false_firings(rule, healthy)
        if incident.window:
            fired = self._fired(rule, self.outputs)
            score.outcome = timeliness(fired, incident.crash, self.min_lead)
        else:
            fired = counted[0][0] if counted else None
            if not self.why_mostly_failing(rule):
                score.outcome = AlertOutcome.QUIET
        if counted:
            score.outcome = AlertOutcome.NOISY
        elif score.outcome is AlertOutcome.CAUGHT and self._may_be_older(rule, fired or 0):
            raise BadInputError(
                f"--history begins too shortly before --incident to tell whether {rule.name} was"
                " firing already: give a longer history"
            )
        score.fired_seconds, score.lead_seconds = fired, lead_seconds(fired, incident.crash)
        firings = _firings(rule, self.outputs[rule])
        score.firings = [s for s in firings if s not in uncounted and s[1] > incident.start]
        score.false_pages, score.notes = len(counted), [_UNCOUNTED] * bool(uncounted)
        return score

    def _fired(self, rule: Rule, outputs: Outputs) -> float | None:
        """When it first fires for the failure."""
        firings = _firings(rule, outputs[rule])
        return next((span[0] for span in firings if _begins_in(span, self.incident.window)), None)

    def _may_be_older(self, rule: Rule, fired: float) -> bool:
        """Whether a firing may have begun before the history, with no control to show that."""
        earliest = self.filled_at(rule) + rule.for_seconds + rule.group.query_offset
        return self.incident.is_excerpt and not self.control and fired <= earliest

    def _at_all_timings(self, firsts: Mapping[Rule, float | None]) -> dict[Rule, Timings]:
        """`firsts` has when each alert fired at the usual timing."""
        close = [rule for rule, fired in firsts.items() if not self._is_safely_early(rule, fired)]
        since = self._approach - max(map(self._margin, close), default=0)
        others = self._map(lambda engine: engine.evaluate(close, since), self._others)
        return {rule: self._timings(rule, fired, others) for rule, fired in firsts.items()}

    def _timings(self, rule: Rule, fired: float | None, others: Sequence[Outputs]) -> Timings:
        """At each timing of the scrapes, the evaluation comes at once, or as late as it can."""
        firsts = [(fired, self.engine)]
        for engine, outputs in zip(self._others, others, strict=True):
            firsts.append((self._fired(rule, outputs), engine) if rule in outputs else firsts[0])
        times = [
            first - engine.time_since_scrape(rule, first - rule.group.query_offset) + delay
            for first, engine in firsts
            if first is not None
            for delay in (0, self.latest_delay(rule))
        ]
        return Timings(
            tried=2 * len(firsts),
            fired=len(times),
            caught=sum(self._is_in_time(time + _AT_ONCE_SECONDS) for time in times),
            earliest_seconds=min(times, default=None),
            latest_seconds=max(times, default=None),
        )

    def _is_in_time(self, fired: float) -> bool:
        return timeliness(fired, self.incident.crash, self.min_lead) is AlertOutcome.CAUGHT

    @property
    def _approach(self) -> float:
        """Where the evaluations at the other timings begin."""
        fault, crash, step = self.incident.fault or 0, self.incident.crash, self.incident.interval
        if crash is None:
            return fault - 2 * step
        deadline = crash - self.min_lead
        return min(max(fault, deadline - _APPROACH_SCRAPES * step), deadline) - 2 * step

    def _is_safely_early(self, rule: Rule, fired: float | None) -> bool:
        return fired is not None and fired < self._approach - self._margin(rule)

    def _margin(self, rule: Rule) -> float:
        return self.latest_delay(rule) + self._every(rule)

    def _every(self, rule: Rule) -> float:
        return evaluation_interval(rule.group, self.incident.interval)


def _firings(rule: Rule, output: RuleOutput) -> list[Span]:
    """A group with a query_offset pages that long after the time that it looked at."""
    offset = rule.group.query_offset
    return [(start + offset, end + offset) for start, end in output.spans("firing")]


def _begins_in(span: Span, window: Span | None) -> bool:
    return window is not None and window[0] <= span[0] <= window[1]
