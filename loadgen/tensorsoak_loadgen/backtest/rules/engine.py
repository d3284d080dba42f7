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
from tensorsoak_loadgen.backtest.rules.batch import Batch, Outputs
from tensorsoak_loadgen.backtest.rules.inputs import InputSeries, grid_spacing
from tensorsoak_loadgen.backtest.rules.output import RuleOutput
from tensorsoak_loadgen.backtest.rules.promtool import Promtool
from tensorsoak_loadgen.backtest.rules.rule import Rule, RuleGroup
from tensorsoak_loadgen.backtest.rules.rule_set import RuleSet, read_by

_MOST_EVALUATIONS_A_SCRAPE = 4
# promtool needs about 60 bytes for each slot of its input, and four times that for each sample.
BATCH_SLOTS, _SLOTS_A_SAMPLE = 3_000_000, 4
_LONG_REACH_SECONDS = 3 * 3600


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
    ) -> None:
        self._promtool, self._rules, self._incident, self.timing = promtool, rules, incident, timing
        delay = timing.delay * incident.interval if incident.delayed else 0
        if series is None:
            series = incident.delayed(delay) if incident.delayed and delay else incident.series
        self._series, self._first_scrape = series, incident.first_scrape + delay
        self._known = [one.labels for one in incident.series]
        self.written: Outputs = {}
        """Of the rules that others read."""
        self._written_since: dict[Rule, float] = {}

    def evaluate(self, rules: Sequence[Rule], since: float = 0) -> Outputs:
        """An alert's output is its ALERTS series."""
        return self._in_batches(rules, since, Batch.evaluate, self._is_chained)

    def query(self, probes: Sequence[Rule], since: float = 0) -> Outputs:
        """Each one's expression alone, at the evaluations of its group."""
        return self._in_batches(probes, since, Batch.query, lambda _: False)

    def written_by(self, rules: Sequence[Rule], since: float = 0) -> list[TimeSeries]:
        since, read = max(since, 0), {each for rule in rules for each in self._rules.sources(rule)}
        # The readers come first, since evaluating them writes the rest from an earlier time.
        for wave in ([rule for rule in rules if rule not in read], rules):
            new = [rule for rule in wave if self._written_since.get(rule, math.inf) > since]
            self.written |= self.evaluate(new, since)
            self._written_since |= dict.fromkeys(new, since)
        outputs = defaultdict(list)  # several rules may write one series
        for rule in rules:
            outputs[rule.group, rule.metric].append(self.written[rule])
        return [s for (_, m), each in outputs.items() for s in RuleOutput.joined(each).series(m)]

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
        work: Callable[[Batch], Outputs],
        is_chained: Callable[[Rule], bool],
    ) -> Outputs:
        # One rule that looks a day back must not lengthen the batches of the others.
        alike = defaultdict(list)
        for rule in rules:
            is_long = self._rules.reach(rule) > _LONG_REACH_SECONDS
            alike[is_chained(rule), rule.group, is_long].append(rule)
        batches = [b for key, each in alike.items() for b in self._batches(each, key[0], since)]
        results = self._promtool.map(work, batches)
        return {r: RuleOutput.joined([each[r] for each in results if r in each]) for r in rules}

    def _is_chained(self, rule: Rule) -> bool:
        """Of its own group, only the earlier records can be given to it as input."""
        own = (each for each in self._rules.sources(rule) if each.group is rule.group)
        return any(each.is_alert or each.position >= rule.position for each in own)

    def _batches(self, wanted: list[Rule], is_chained: bool, since: float) -> Iterator[Batch]:
        running = self._rules.needed_by(wanted, same_group=True) if is_chained else wanted
        scrape, group = self._incident.interval, wanted[0].group
        every = evaluation_interval(group, scrape)
        origin = self._first_scrape + (self.timing.phase - 1) * scrape
        origin -= math.floor(self.timing.delay * every / scrape) * scrape
        if is_recursive := any(map(self._rules.is_recursive, running)):
            since = 0
        warm_up = max(map(self._rules.reach, running)) + LOOKBACK_SECONDS + 2 * every
        inputs, lags = self._inputs(running, is_chained, since - warm_up)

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
        length = math.ceil(max(BATCH_SLOTS / max(slots, 1), 2 * warm_up / every))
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
                rules=running,
                is_chained=is_chained,
                inputs=inputs,
                rewrite=rewrite,
                origin=origin,
                every=every,
                spacing=spacing,
                evaluations=range(start, min(start + length, stop)),
                first_with_data=math.ceil((self._first_scrape - origin) / every),
                warm_up=stop if is_recursive else math.ceil(warm_up / every),
                period=period,
            )

    def _inputs(
        self, running: Sequence[Rule], is_chained: bool, since: float
    ) -> tuple[list[InputSeries], dict[str, float]]:
        """The series that the rules select, and how late each recorded metric reaches them."""
        group = running[0].group
        sources = {
            source: source.group
            for rule in running
            for source in self._rules.sources(rule)
            if not (is_chained and source in running) and source not in self._rules.unread_by(rule)
        }
        self.written_by(list(sources), since)
        inputs = [InputSeries(one) for one in self._series]
        lags: dict[str, float] = {}
        for writer in dict.fromkeys(sources.values()):
            own = [rule for rule in sources if rule.group is writer]
            # A group with a query_offset writes each sample that long after the sample's time.
            if lag := max(0, writer.query_offset - group.query_offset):
                lags |= {rule.metric: lag for rule in own}
            inputs += (InputSeries(s, lag, writer is group) for s in self.written_by(own, since))
        read = set(read_by(running, (one.series for one in inputs)))
        selected = {one.series.name: one for one in inputs if one.series in read}
        return [one for one in selected.values() if len(one.series.samples[0])], lags

    def _is_unknown(self, node: promql.Expr) -> bool:
        return self._rules.is_unknown(node, self._known)
