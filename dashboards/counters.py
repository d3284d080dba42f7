"""A user's own counter, and the PromQL that forecasts and finds its overflow."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

import promql_parser

from tensorsoak_judge.model import parse_counter
from tensorsoak_judge.support import BadInputError

from .monitoring import DEFAULT_JOB, Monitoring, duration

_OPERATORS = {"Equal": "=", "NotEqual": "!=", "Re": "=~", "NotRe": "!~"}


@dataclass(frozen=True)
class Counter:
    name: str
    """The metric or selector, as the user wrote it."""
    limit: float
    metric: str
    matchers: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> "Counter":
        name, kind = parse_counter(text)
        try:
            selector = promql_parser.parse(name)
        except ValueError:
            selector = None
        if (
            not isinstance(selector, promql_parser.VectorSelector)
            or selector.offset
            or selector.at
            or selector.matchers.or_matchers
            or not all(re.fullmatch(r"\w+", m.name, re.ASCII) for m in selector.matchers.matchers)
        ):
            raise BadInputError(
                f"--counter {text}: name one metric as Prometheus has it,"
                ' such as steps or steps{stage="train"}'
            )
        return cls(
            name, kind.limit, selector.name or "", tuple(map(_text, selector.matchers.matchers))
        )

    def series(self, setup: Monitoring) -> str:
        """Under the default job it is found in any job, as the recorded series are."""
        if setup.job != DEFAULT_JOB:
            return setup.of(self.metric, *self.matchers)
        return f"{self.metric}{{{', '.join(self.matchers)}}}" if self.matchers else self.metric

    def left(self, setup: Monitoring) -> str:
        # -1 commonly means "not started".
        return f"{self.limit:.17g} - ({self.series(setup)} >= -1 < {self.limit:.17g})"

    def pace(self, setup: Monitoring) -> str:
        """The median slope of half an hour, less the windows that hold a restart.

        A counter that moves in rare bursts has a median of 0, and gets the slope of three hours.
        """
        series = self.series(setup)

        def slope(seconds: float) -> str:
            samples = f"{series}[{duration(seconds)}]"
            return (
                f"deriv({samples}) unless resets({samples}) > 0"
                f" unless min_over_time({samples}) <= 0"
            )

        return (
            f"quantile_over_time(0.5, ({slope(_window(setup))})[30m:1m]) > 0\n"
            f"or ({slope(3 * 3600)}) > 0"
        )

    def out_of_range(self, setup: Monitoring) -> str:
        """It has turned negative, or it has frozen, saturated or gone on at its limit."""
        latest = f"last_over_time({self.series(setup)}[{duration(setup.lookback)}])"
        return f"{latest} < -1\nor {latest} >= {self.limit - 1:.17g}"

    def fell(self, setup: Monitoring) -> str:
        """It has just fallen from a few scrapes below its limit, in the process that still runs."""
        series, window = self.series(setup), duration(_window(setup))
        top, start = f"max_over_time({series}[{window}])", "process_start_time_seconds"
        return (
            f"{series} < {top} / 2\n"
            f"  and {self.limit:.17g} - {top} <= {setup.lookback:g} * irate({series}[{window}])\n"
            f"  unless on (job, instance) min_over_time({start}[{window}]) < {start} @ end()"
        )


def parse_counters(texts: Sequence[str], setup: Monitoring) -> list[Counter]:
    counters: dict[str, Counter] = {}
    for counter in map(Counter.parse, texts):
        if counters.setdefault(counter.name, counter) != counter:
            raise BadInputError(f"--counter {counter.name} is given with two types")
        if setup.job != DEFAULT_JOB and any(re.match(r"job\W", m) for m in counter.matchers):
            raise BadInputError(f"--counter {counter.name}: leave its job to --job")
    return list(counters.values())


def _window(setup: Monitoring) -> float:
    return max(300, setup.lookback)


def _text(matcher: promql_parser.Matcher) -> str:
    operator = _OPERATORS[str(matcher.op).removeprefix("MatchOp.")]
    # Grafana would take $name in a query for a variable.
    value = re.sub(r"\$(?=[\w{])", r"\\x24", json.dumps(matcher.value, ensure_ascii=False))
    return f"{matcher.name}{operator}{value}"
