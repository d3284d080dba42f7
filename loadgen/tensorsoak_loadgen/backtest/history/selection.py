"""Which part of a history is read, and how large that may be."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tensorsoak_judge.sources import MatrixRow
from tensorsoak_judge.support import BadInputError
from tensorsoak_loadgen.backtest.incident import Labels
from tensorsoak_loadgen.backtest.rules.selector import Selector

MAX_SAMPLES = 30_000_000
MAX_SERIES = 20_000


@dataclass(frozen=True)
class HistorySelection:
    selectors: Sequence[Selector]
    labels: Labels
    """A series that has one of these labels must have its value."""
    range: float | None
    end: float | None
    lookback: float
    """The rules read this many seconds before the range."""

    def keeps(self, labels: Labels) -> bool:
        return all(labels.get(name, value) == value for name, value in self.labels.items()) and any(
            selector.selects(labels) for selector in self.selectors
        )

    def for_server(self) -> list[Selector]:
        """With the labels added, and without those whose series another one selects too."""
        narrowing = [(name, "=~", f"{_literal(value)}|") for name, value in self.labels.items()]
        unique = {frozenset(selector.matchers): selector for selector in self.selectors}
        widest = (one for key, one in unique.items() if not any(other < key for other in unique))
        return [Selector((*selector.matchers, *narrowing)) for selector in widest]


@dataclass(frozen=True)
class RawHistory:
    rows: Sequence[MatrixRow]
    end: float | None
    """None where it ends with the last of the rows."""
    is_excerpt: bool
    """Nothing shows that the rows began with their first samples."""


def refuse_if_large(samples: float, series: int) -> None:
    if samples > MAX_SAMPLES or series > MAX_SERIES:
        raise BadInputError(
            f"the rules need more of the history than {MAX_SAMPLES:,} samples or {MAX_SERIES:,}"
            " series: narrow it with --label, such as --label namespace=ml, or shorten --range"
        )


def _literal(value: str) -> str:
    """Go refuses some of the escapes that `re.escape` writes."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", value)
