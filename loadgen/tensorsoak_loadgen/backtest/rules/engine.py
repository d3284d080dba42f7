"""Has Prometheus's engine evaluate rules over scraped series."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tensorsoak_judge.model import Floats
from tensorsoak_judge.support import JudgeError
from tensorsoak_loadgen.backtest.errors import PromtoolError
from tensorsoak_loadgen.backtest.incident import Incident, Labels, TimeSeries
from tensorsoak_loadgen.backtest.rules.dependencies import Dependencies, selects
from tensorsoak_loadgen.backtest.rules.files import Rule
from tensorsoak_loadgen.backtest.rules.promtool import (
    EvaluationError,
    Promtool,
    Vector,
    as_written,
    duration,
)
from tensorsoak_loadgen.target.client import Json

_RULE = "backtest_rule"
# One query answers for this many evaluations, as the bits of a float. promtool limits the samples
# that a query may load, so no query can span the whole timeline.
_BITS = 48
_WITNESS = {"alert": "BacktestWitness", "expr": "vector(1)", "labels": {_RULE: "witness"}}


@dataclass(frozen=True)
class Schedule:
    """Each evaluation comes half an interval after its scrape, as it does on average.

    At the very time of the scrape, a range as short as the interval would hold two samples, which
    on a real server it never does.
    """

    first_scrape: float
    interval: float
    count: int

    @classmethod
    def through(cls, scrape: float, interval: float, start: float, end: float) -> "Schedule":
        """From `start` to `end`, with one scrape at `scrape`."""
        first = start + (scrape - start) % interval
        return cls(first, interval, max(1, math.ceil((end - first) / interval)))

    @classmethod
    def of(cls, incident: Incident) -> "Schedule":
        return cls.through(incident.first_scrape, incident.interval, 0, incident.end)

    @property
    def scrapes(self) -> Floats:
        return self.first_scrape + self.interval * np.arange(self.count, dtype=float)

    @property
    def evaluations(self) -> Floats:
        return self.scrapes + self.interval / 2

    @property
    def origin(self) -> float:
        """When promtool's clock reads 0. Its evaluation there sees nothing, and does not count."""
        return self.first_scrape - self.interval / 2


@dataclass(frozen=True)
class Engine:
    promtool: Promtool
    dependencies: Dependencies

    def alerts(
        self, alerts: Sequence[Rule], series: Sequence[TimeSeries], schedule: Schedule
    ) -> dict[Rule, list[TimeSeries]]:
        """Each alert's ALERTS series, pending and firing."""
        found: dict[Rule, list[TimeSeries]] = {alert: [] for alert in alerts}
        if not alerts:
            return found
        rules, step = self.dependencies.needed_by(alerts), schedule.interval
        bit = f"2 ^ scalar((round(vector(time() / {step})) - 1) % {_BITS})"
        queries = []
        for first in range(0, schedule.count, _BITS):
            count = min(_BITS, schedule.count - first)
            window = f"{duration(count * step)}:{duration(step)}"
            query = f"sum_over_time((ALERTS * {bit})[{window}])"
            queries.append(((first + count + 0.5) * step, query))
        written: dict[str, TimeSeries] = {}
        for chunk, answer in enumerate(self._evaluate(rules, series, schedule, queries)):
            for labels, mask in answer:
                values = _row(written, labels | {"__name__": "ALERTS"}, schedule)
                values[[chunk * _BITS + i for i in range(_BITS) if int(mask) >> i & 1]] = 1
        is_whole = False
        for one in written.values():
            labels = dict(one.labels)
            if (number := labels.pop(_RULE)) == "witness":
                is_whole = bool(np.all(one.samples[1] == 1))
            elif (rule := rules[int(number)]) in found:
                found[rule].append(replace(one, labels=labels))
        if not is_whole:
            raise PromtoolError("promtool did not keep every evaluation, so no answer is certain")
        return found

    def recorded(self, incident: Incident) -> list[TimeSeries]:
        records = [rule for rule in self.dependencies.all if not rule.is_alert]
        series, schedule = incident.series, Schedule.of(incident)
        query = f'{{__name__=~"{"|".join(dict.fromkeys(rule.name for rule in records))}"}}'
        queries = [((i + 1) * schedule.interval, query) for i in range(schedule.count)]
        rules = self.dependencies.needed_by(records)
        written: dict[str, TimeSeries] = {}
        for index, answer in enumerate(self._evaluate(rules, series, schedule, queries)):
            for labels, value in answer:
                _row(written, labels, schedule)[index] = value
        return list(written.values())

    def _evaluate(
        self,
        rules: Sequence[Rule],
        series: Sequence[TimeSeries],
        schedule: Schedule,
        queries: Sequence[tuple[float, str]],
    ) -> list[Vector]:
        selectors, step = self.dependencies.selectors(rules), schedule.interval
        inputs = {
            one.name: _as_input(one, schedule)
            for one in series
            if any(selects(selector, one.labels) for selector in selectors)
        }
        fields = [*(self._as_evaluated(rule, i, step) for i, rule in enumerate(rules)), _WITNESS]
        try:
            return self.promtool.evaluate(fields, inputs, (step / 2, step), queries)
        except EvaluationError as error:
            raise _explained(str(error), rules) from None

    def _as_evaluated(self, rule: Rule, number: int, step: float) -> Json:
        """promtool ignores a group's interval, so a subquery holds the group's last result."""
        group = rule.group
        if group.interval > step or group.query_offset:
            every = max(group.interval, step)
            wrap = "vector" if self.dependencies.is_scalar(rule) else ""
            window = f"[{duration(every)}:{duration(every)}]"
            offset = f" offset {duration(group.query_offset)}" if group.query_offset else ""
            rule = replace(
                rule,
                expression=f"last_over_time({wrap}({rule.expression}\n){window}{offset})",
                for_seconds=math.ceil(rule.for_seconds / every) * every,
                keep_firing_seconds=math.ceil(rule.keep_firing_seconds / every) * every,
            )
        if rule.is_alert:  # several rules may share a name
            rule = replace(rule, labels={**rule.labels, _RULE: str(number)})
        return as_written(replace(rule, annotations={}))


def _row(written: dict[str, TimeSeries], labels: Labels, schedule: Schedule) -> Floats:
    if (key := str(labels)) not in written:
        written[key] = TimeSeries.of(labels, schedule.evaluations, np.full(schedule.count, np.nan))
    return written[key].samples[1]


def _as_input(series: TimeSeries, schedule: Schedule) -> str:
    times, values = series.samples
    values = values[times > schedule.origin] - (schedule.origin if series.is_timestamp else 0)
    # Prometheus marks a series stale when a scrape no longer has it.
    words = ("stale" if math.isnan(value) else f"{value:f}" for value in values.tolist())
    return "_ " + " _ ".join(word.removesuffix(".000000") for word in words)


def _explained(output: str, rules: Sequence[Rule]) -> JudgeError:
    failed = re.search(r"rule: (.+?), time: \S+, err: (.*)", output)
    for rule in rules:
        if failed and rule.name == failed[1]:
            hint = ""
            if "too many samples" in failed[2]:
                hint = "; promtool loads 10,000 at most, so give a longer --scrape-interval"
            return rule.error(f"Prometheus cannot evaluate it: {failed[2]}{hint}")
    return PromtoolError(f"cannot read promtool's answer: {output.strip()[-400:] or 'it is empty'}")
