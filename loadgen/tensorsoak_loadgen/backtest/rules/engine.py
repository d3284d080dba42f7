"""Has promtool evaluate rules as a Prometheus server would.

promtool evaluates all groups at once, and ignores their intervals and offsets. So each group gets
runs of its own, and what it writes is fed to the groups that read it as input series. A long
timeline is cut into batches, to bound memory. Each batch starts early enough to fill its windows.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import promql_parser as promql

from tensorsoak_judge.sources import LOOKBACK_SECONDS
from tensorsoak_loadgen.backtest.incident import Incident, TimeSeries
from tensorsoak_loadgen.backtest.rules import expressions
from tensorsoak_loadgen.backtest.rules.batch import Batch
from tensorsoak_loadgen.backtest.rules.inputs import InputSeries, grid_spacing
from tensorsoak_loadgen.backtest.rules.output import RuleOutput
from tensorsoak_loadgen.backtest.rules.promtool import Promtool
from tensorsoak_loadgen.backtest.rules.rule import Rule, RuleGroup
from tensorsoak_loadgen.backtest.rules.rule_set import RuleSet, read_by

_MOST_EVALUATIONS_A_SCRAPE = 4
# promtool needs about 60 bytes for each slot of its input, and four times that for each sample.
_BATCH_SLOTS, _SLOTS_A_SAMPLE = 3_000_000, 4
_LONG_REACH_SECONDS = 3 * 3600

Outputs = dict[Rule, RuleOutput]


@dataclass(frozen=True)
class Timing:
    """Where the scrapes and the evaluations fall, in shares of an interval."""

    delay: float = 0
    """Of the scrapes, and of each slow group within its own interval."""
    phase: float = 0.5
    """From a scrape to its evaluation."""


USUAL_TIMING = Timing()


def evaluation_interval(group: RuleGroup, scrape_interval: float) -> float:
    is_kept = group.interval * _MOST_EVALUATIONS_A_SCRAPE >= scrape_interval
    return group.interval if is_kept else scrape_interval


class Engine:
    """Evaluates rules over one set of series, at one timing. It keeps what other rules read."""

    def __init__(
        self,
        promtool: Promtool,
        rules: RuleSet,
        incident: Incident,
        timing: Timing = USUAL_TIMING,
        series: Sequence[TimeSeries] | None = None,
        batch_slots: int = _BATCH_SLOTS,
    ) -> None:
        self._batch_slots = batch_slots
        self._promtool, self._rules, self._incident, self.timing = promtool, rules, incident, timing
        delay = timing.delay * incident.interval if incident.delayed else 0
        if series is None:
            series = incident.delayed(delay) if incident.delayed and delay else incident.series
        self._series, self._first_scrape = series, incident.first_scrape + delay
        self._known = [one.labels for one in incident.series]
        self._written: dict[Rule, tuple[float, list[TimeSeries]]] = {}
        self.failed: Outputs = {}
        """The rules that others read, and that failed at some evaluations."""

    def evaluate(self, rules: Sequence[Rule], since: float = 0) -> Outputs:
        """An alert's output is its ALERTS series."""
        return self._in_batches(rules, since, self._run_together, Batch.evaluate)

    def query(self, probes: Sequence[Rule], since: float = 0) -> Outputs:
        """Each one's expression alone, at the evaluations of its group."""
        return self._in_batches(probes, since, list, Batch.query)

    def written_by(self, rules: Sequence[Rule], since: float = 0) -> list[TimeSeries]:
        new = [rule for rule in rules if self._written.get(rule, [math.inf])[0] > since]
        for rule, output in self.evaluate(new, since).items():
            self._written[rule] = since, output.series("ALERTS" if rule.is_alert else rule.name)
            if output.errors:
                self.failed[rule] = output
        # Rules of one name cannot be told apart in their output.
        return list({one.name: one for rule in rules for one in self._written[rule][1]}.values())

    def time_since_scrape(self, rule: Rule, time: float) -> float:
        """At an evaluation. In a history, some series are scraped later than the typical one."""
        read = read_by(self._rules.needed_by([rule]), self._series)
        scrapes = (one.samples[0][one.samples[0] <= time] for one in read)
        newest = max((float(times[-1]) for times in scrapes if len(times)), default=-math.inf)
        return min(self.timing.phase * self._incident.interval, time - newest)

    def _in_batches(
        self,
        rules: Sequence[Rule],
        since: float,
        together: Callable[[Sequence[Rule]], list[Rule]],
        work: Callable[[Batch], Outputs],
    ) -> Outputs:
        # One rule that looks a day back must not lengthen the batches of the others.
        alike: defaultdict[object, list[Rule]] = defaultdict(list)
        for rule in rules:
            is_long = self._rules.reach(rule) > _LONG_REACH_SECONDS
            alike[rule.group, is_long, len(together([rule])) > 1 and rule.is_alert].append(rule)
        batches = [b for each in alike.values() for b in self._batches(each, together(each), since)]
        results = self._promtool.map(work, batches)
        return {r: RuleOutput.joined([each[r] for each in results if r in each]) for r in rules}

    def _run_together(self, rules: Sequence[Rule]) -> list[Rule]:
        """An alert that reads only its group's earlier records takes those as input instead."""

        def stands_alone(rule: Rule) -> bool:
            own = (each for each in self._rules.sources(rule) if each.group is rule.group)
            return rule.is_alert and all(not r.is_alert and r.position < rule.position for r in own)

        if all(map(stands_alone, rules)):
            return list(rules)
        return self._rules.needed_by(rules, same_group=True)

    def _batches(self, wanted: list[Rule], running: list[Rule], since: float) -> Iterator[Batch]:
        scrape, group = self._incident.interval, wanted[0].group
        every = evaluation_interval(group, scrape)
        origin = self._first_scrape + (self.timing.phase - 1) * scrape
        origin -= math.floor(self.timing.delay * every / scrape) * scrape
        if is_recursive := any(map(self._rules.is_recursive, running)):
            since = 0
        warm_up = max(map(self._rules.reach, running)) + LOOKBACK_SECONDS + 2 * every
        inputs, lags = self._inputs(running, since - warm_up)

        nodes = [node for rule in running for node in rule.nodes]
        ranges = (n.range.total_seconds() for n in nodes if isinstance(n, promql.MatrixSelector))
        # How many samples such a range holds depends on the time from a scrape to its evaluation.
        keep_phase = any(round(each * 1000) % round(scrape * 1000) for each in ranges)
        spacing = grid_spacing(inputs, origin, scrape, every, keep_phase)
        subqueries = (n.step for n in nodes if isinstance(n, promql.SubqueryExpr))
        steps = (step.total_seconds() if step else scrape for step in subqueries)
        period = math.lcm(*(round(each * 1000) for each in (every, *steps))) // round(every * 1000)

        first = math.ceil((max(since, self._first_scrape) - origin) / every)
        stop = max(first + 1, math.floor((self._incident.end - origin) / every) + 1)
        width = sum(len(one.series.samples[0]) for one in inputs) * scrape / self._incident.end
        slots = width * (every * 1000 / spacing + _SLOTS_A_SAMPLE * every / scrape)
        length = math.ceil(max(self._batch_slots / max(slots, 1), 2 * warm_up / every))
        # No warm-up can restore an alert that `keep_firing_for` has carried since long ago.
        if is_recursive or any(rule.for_seconds and rule.keep_firing_seconds for rule in running):
            length = stop

        def rewrite(rule: Rule, zero: float) -> str:
            text = expressions.without_absent(rule.expression, self._is_unknown)
            text = expressions.as_vector(text)
            return expressions.for_promtool(text, zero + (self._incident.epoch or 0), scrape, lags)

        for start in range(first, stop, length):
            yield Batch(
                promtool=self._promtool,
                wanted=wanted,
                running=running,
                inputs=inputs,
                rewrite=rewrite,
                origin=origin,
                every=every,
                spacing=spacing,
                evaluations=range(start, min(start + length, stop)),
                first_with_data=math.ceil((self._first_scrape - origin) / every),
                warm_up=stop if is_recursive else math.ceil(warm_up / every),
                period=period,
                is_independent=not any(set(self._rules.sources(r)) & set(running) for r in running),
            )

    def _inputs(
        self, running: Sequence[Rule], since: float
    ) -> tuple[list[InputSeries], dict[str, float]]:
        """The series that the rules select, and how late each recorded metric reaches them."""
        group = running[0].group
        sources = dict.fromkeys(
            source
            for rule in running
            for source in self._rules.sources(rule)
            if source not in running and source not in self._rules.unread_by(rule)
        )
        self.written_by(list(sources), since)
        inputs, lags = [InputSeries(one) for one in self._series], {}
        for rule in sources:
            # A group with a query_offset writes each sample that long after the sample's time.
            if lag := max(0, rule.group.query_offset - group.query_offset):
                lags["ALERTS" if rule.is_alert else rule.name] = lag
            inputs += (InputSeries(one, lag, rule.group is group) for one in self._written[rule][1])
        read = set(read_by(running, (one.series for one in inputs)))
        selected = {one.series.name: one for one in inputs if one.series in read}
        return [one for one in selected.values() if len(one.series.samples[0])], lags

    def _is_unknown(self, node: promql.Expr) -> bool:
        return self._rules.is_unknown(node, self._known)
