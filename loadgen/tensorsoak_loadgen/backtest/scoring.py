"""What becomes of each alert, and how much that depends on where the scrapes fall."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tensorsoak_loadgen.backtest.incident import Incident, Span
from tensorsoak_loadgen.backtest.result import Timings
from tensorsoak_loadgen.backtest.rules.dependencies import Dependencies
from tensorsoak_loadgen.backtest.rules.engine import Engine, Outputs, Timing, evaluation_interval
from tensorsoak_loadgen.backtest.rules.expressions import parse
from tensorsoak_loadgen.backtest.rules.files import Rule
from tensorsoak_loadgen.backtest.rules.output import RuleOutput
from tensorsoak_loadgen.backtest.rules.promtool import Promtool
from tensorsoak_loadgen.scenario.lead_time import AlertOutcome, timeliness

_OTHER_TIMINGS = (Timing(0.25, 0.9), Timing(0.5, 0.1), Timing(0.75, 0.9))
# Only this many scrapes before the deadline are evaluated again. An earlier alert is safely early.
_APPROACH_SCRAPES = 500


@dataclass(frozen=True)
class AlertScore:
    outcome: AlertOutcome
    output: RuleOutput
    fired: float | None
    firings: Sequence[Span]
    false_pages: Sequence[Span]
    uncounted: int
    """Firings that were over before the rule's window had first filled."""
    timings: Timings = field(default_factory=Timings)

    @property
    def is_always_caught(self) -> bool:
        return self.outcome is AlertOutcome.CAUGHT and self.timings.caught == self.timings.tried


class Scorer:
    def __init__(
        self, promtool: Promtool, rules: Dependencies, incident: Incident, min_lead: float
    ) -> None:
        self.rules, self.incident, self.min_lead = rules, incident, min_lead
        self.engine = Engine(promtool, rules, incident)
        self.control = None
        if incident.control is not None:
            self.control = Engine(promtool, rules, incident, series=incident.control)
        self._others = [Engine(promtool, rules, incident, timing) for timing in _OTHER_TIMINGS]
        self._map = promtool.map

    def score(self, alerts: Sequence[Rule]) -> dict[Rule, AlertScore]:
        engines = filter(None, (self.engine, self.control))
        outputs, *control = self._map(lambda engine: engine.evaluate(alerts), engines)
        scores = {rule: self._score(rule, outputs[rule], control) for rule in alerts}
        if self.incident.window is None:
            return scores
        timed = {rule: each for rule, each in scores.items() if not each.false_pages}
        unsettled = [rule for rule, each in timed.items() if not self._is_settled(rule, each.fired)]
        since = self._approach - max(map(self._margin, unsettled), default=0)
        others = self._map(lambda engine: engine.evaluate(unsettled, since), self._others)
        for rule, score in timed.items():
            scores[rule] = replace(score, timings=self._timings(rule, score.fired, others))
        return scores

    def is_unknown(self, expression: str) -> bool:
        return self.rules.is_unknown(parse(expression), [s.labels for s in self.incident.series])

    def latest_delay(self, rule: Rule) -> float:
        """From a scrape to the alert, if each group is evaluated just before its next input."""
        step = self.incident.interval
        others = {each.group for each in self.rules.needed_by([rule])} - {rule.group}
        return step + sum(max(step, group.interval) for group in others)

    def filled_at(self, rule: Rule) -> float:
        """Before this its windows hold only part of what a server's would."""
        if not self.incident.is_excerpt:
            return 0
        return self.rules.lookback(rule) + self.latest_delay(rule) + self._every(rule) * 2

    def _score(self, rule: Rule, output: RuleOutput, control: Sequence[Outputs]) -> AlertScore:
        firings, window = _firings(rule, output), self.incident.window
        if control:
            false = _firings(rule, control[0][rule])
        else:
            false = [span for span in firings if not _begins_in(span, window)]
        false = [span for span in false if span[1] > self.incident.start]
        settled = self.filled_at(rule) + rule.keep_firing_seconds + rule.group.query_offset
        counted = [span for span in false if span[1] > settled]
        fired = _first(firings, window) if window else min(counted, default=[None])[0]
        if counted:
            outcome = AlertOutcome.NOISY
        elif window:
            outcome = timeliness(fired, self.incident.crash, self.min_lead)
        elif len(output.errors) * output.every > self.incident.end / 2:
            outcome = AlertOutcome.NO_DATA
        else:
            outcome = AlertOutcome.QUIET
        uncounted = set(false) - set(counted)
        firings = [
            span for span in firings if span not in uncounted and span[1] > self.incident.start
        ]
        return AlertScore(outcome, output, fired, firings, counted, len(false) - len(counted))

    def _timings(self, rule: Rule, fired: float | None, others: Sequence[Outputs]) -> Timings:
        """At each timing of the scrapes, the evaluation comes at once, or as late as it can."""
        step = self.incident.interval
        firsts = [(fired, self.engine.timing)]
        for engine, outputs in zip(self._others, others, strict=True):
            if rule in outputs:
                first = _first(_firings(rule, outputs[rule]), self.incident.window)
                firsts.append((first, engine.timing))
            else:
                firsts.append(firsts[0])
        times = [
            first - timing.phase * step + delay
            for first, timing in firsts
            if first is not None
            for delay in (0, self.latest_delay(rule))
        ]
        outcomes = [timeliness(time, self.incident.crash, self.min_lead) for time in times]
        return Timings(
            tried=2 * len(firsts),
            fired=len(times),
            caught=outcomes.count(AlertOutcome.CAUGHT),
            earliest_seconds=min(times, default=None),
            latest_seconds=max(times, default=None),
        )

    @property
    def _approach(self) -> float:
        fault, crash, step = self.incident.fault or 0, self.incident.crash, self.incident.interval
        if crash is None:
            return fault - 2 * step
        deadline = crash - self.min_lead
        return min(max(fault, deadline - _APPROACH_SCRAPES * step), deadline) - 2 * step

    def _is_settled(self, rule: Rule, fired: float | None) -> bool:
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


def _first(firings: Sequence[Span], window: Span | None) -> float | None:
    return next((span[0] for span in firings if _begins_in(span, window)), None)
