"""What a rule or a query gave at each evaluation, and how that is read out of promtool.

promtool prints one value for each series of a query. So one query covers a block of evaluations,
and its value is a bit mask of those at which the series was present. `count_values` turns the
series' own values into a label, so that they can be read the same way.
"""

import ast
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from tensorsoak_judge.model import Floats
from tensorsoak_judge.sources import LOOKBACK_SECONDS
from tensorsoak_loadgen.backtest.incident import (
    Labels,
    Span,
    TimeSeries,
    as_samples,
)
from tensorsoak_loadgen.backtest.rules.expressions import duration
from tensorsoak_loadgen.backtest.rules.inputs import Integers
from tensorsoak_loadgen.backtest.rules.promtool import Vector

MAX_BLOCK = 48
"""A float holds this many bits exactly."""
_LABEL = re.compile(r'(\w+)=("(?:[^"\\]|\\.)*")')
_VALUE = re.compile(r'backtest_value="([^"]*)"')


@dataclass(frozen=True)
class OutputRow:
    labels: Labels
    evaluations: Integers
    """The numbers of the evaluations at which it was present, in order."""
    values: Floats


@dataclass(frozen=True)
class RuleOutput:
    """Evaluation number n reads the samples up to `origin + n * every`."""

    origin: float
    every: float
    rows: Sequence[OutputRow] = ()
    errors: Mapping[int, str] = field(default_factory=dict)
    """Why each evaluation that failed did so."""

    @classmethod
    def joined(cls, parts: Sequence["RuleOutput"]) -> "RuleOutput":
        """The parts are of one group: stretches of a rule's output, or those of several rules."""
        pieces: defaultdict[str, list[OutputRow]] = defaultdict(list)
        for row in (row for part in parts for row in part.rows):
            pieces[str(sorted(row.labels.items()))].append(row)
        rows = []
        for same in pieces.values():
            numbers = np.concatenate([row.evaluations for row in same])
            numbers, first = np.unique(numbers, return_index=True)
            values = np.concatenate([row.values for row in same])[first]
            rows.append(OutputRow(same[0].labels, numbers, values))
        errors = {number: text for part in parts for number, text in part.errors.items()}
        return replace(parts[0], rows=rows, errors=errors)

    def within(self, start: float, end: float) -> "RuleOutput":
        """Its evaluations from `start` until just before `end`."""

        def is_inside(numbers: Integers) -> NDArray[np.bool_]:
            return (self.times(numbers) >= start) & (self.times(numbers) < end)

        rows = [
            OutputRow(row.labels, row.evaluations[inside], row.values[inside])
            for row in self.rows
            if (inside := is_inside(row.evaluations)).any()
        ]
        errors = {n: text for n, text in self.errors.items() if is_inside(np.array(n))}
        return replace(self, rows=rows, errors=errors)

    @property
    def failures(self) -> str:
        """Its errors, in a sentence."""
        problem = next(iter(self.errors.values()))
        return f"Prometheus fails {len(self.errors):,} of its evaluations: {problem}"

    def times(self, evaluations: Integers) -> Floats:
        return np.asarray(self.origin + self.every * evaluations, float)

    def spans(self, state: str) -> list[Span]:
        """When each series of an alert entered this state, and left it."""
        spans: list[Span] = []
        for row in (row for row in self.rows if row.labels["alertstate"] == state):
            starts = np.setdiff1d(row.evaluations, row.evaluations + 1)
            ends = np.setdiff1d(row.evaluations + 1, row.evaluations)
            spans += zip(self.times(starts).tolist(), self.times(ends).tolist(), strict=True)
        return sorted(spans)

    def series(self, metric: str) -> list[TimeSeries]:
        """As Prometheus stores it, with a stale marker at the evaluation that lacks a series."""
        stored = []
        for row in self.rows:
            numbers = np.union1d(row.evaluations, row.evaluations + 1)
            values = np.full(len(numbers), np.nan)
            values[numbers.searchsorted(row.evaluations)] = as_samples(row.values)
            labels = {**row.labels, "__name__": metric}
            stored.append(TimeSeries.of(labels, self.times(numbers), values))
        return stored

    def active_since(self) -> list[TimeSeries]:
        """An alert's ALERTS_FOR_STATE series: when it last became pending or firing."""
        active: defaultdict[str, list[OutputRow]] = defaultdict(list)
        for row in self.rows:
            labels = {name: value for name, value in row.labels.items() if name != "alertstate"}
            active[str(labels)].append(replace(row, labels=labels))
        rows = []
        for states in active.values():
            numbers = np.sort(np.concatenate([row.evaluations for row in states]))
            starts = np.maximum.accumulate(np.where(np.diff(numbers, prepend=-9) > 1, numbers, 0))
            rows.append(OutputRow(states[0].labels, numbers, self.times(starts)))
        stored = replace(self, rows=rows).series("ALERTS_FOR_STATE")
        return [replace(one, is_timestamp=True) for one in stored]

    def held_through(self, errors: Mapping[int, str], is_alert: bool) -> "RuleOutput":
        """An alert outlasts any failed evaluations. A record's last sample lasts five minutes."""
        longest = math.inf if is_alert else LOOKBACK_SECONDS / self.every
        rows = []
        for row in self.rows:
            values = dict(zip(row.evaluations.tolist(), row.values.tolist(), strict=True))
            in_a_row = 0
            for number in sorted(errors):
                in_a_row = in_a_row + 1 if number - 1 in errors else 1
                values.pop(number, None)
                if number - 1 in values and in_a_row < longest:
                    values[number] = values[number - 1]
            if numbers := sorted(values):
                held = np.array([values[number] for number in numbers])
                rows.append(OutputRow(row.labels, np.array(numbers), held))
        return replace(self, rows=rows, errors=errors)


def with_values(expression: str) -> str:
    return f'count_values without () ("backtest_value", {expression})'


def block_query(expression: str, block: range, every: float) -> tuple[float, str]:
    """Its time and text. `expression` must be 1 where it is present."""
    bit = f"2 ^ scalar(round(vector(time() / {every})) - {block.start})"
    window = f"[{duration(len(block) * every)}:{duration(every)}]"
    return (block.stop - 0.5) * every, f"sum_over_time((({expression}) * {bit}){window})"


def decode_blocks(answers: Iterable[tuple[int, Vector]]) -> list[OutputRow]:
    """Each answer comes with the number of its block's first evaluation."""
    found: defaultdict[str, list[tuple[int, float, float]]] = defaultdict(list)
    for first, vector in answers:
        for labels, mask in vector:
            value = _VALUE.search(labels)
            key = labels.replace(value[0], "") if value else labels
            found[key].append((first, mask, float(value[1]) if value else 1))
    rows = []
    for key, samples in found.items():
        firsts, masks, values = np.array(samples).T
        which, bits = np.nonzero(masks.astype(np.int64)[:, None] >> np.arange(MAX_BLOCK) & 1)
        numbers = firsts.astype(np.int64)[which] + bits
        order = np.argsort(numbers)
        # promtool quotes a value as Go does, and Python's escapes include all of Go's.
        own = {name: ast.literal_eval(quoted) for name, quoted in _LABEL.findall(key)}
        rows.append(OutputRow(own, numbers[order], values[which][order]))
    return rows
