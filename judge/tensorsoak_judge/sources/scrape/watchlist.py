"""Which of a page's series are watched."""

from collections import Counter
from collections.abc import Collection

from tensorsoak_judge.model.labels import split_name
from tensorsoak_judge.model.recording import SIGNAL_ROLES
from tensorsoak_judge.sources.classify.known_metrics import SIGNALS, WATCHED, known, skipped_among
from tensorsoak_judge.sources.classify.metrics import target_of
from tensorsoak_judge.sources.selection import SeriesSelection
from tensorsoak_judge.support.errors import BadInputError

MAX_SERIES = 200
MAX_SERIES_EVER = 500
"""Includes the series that appear during the watch. Signals count towards neither limit."""


class Watchlist:
    """What the user named, the known metrics, and the signals of their targets."""

    def __init__(self, selection: SeriesSelection) -> None:
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.gauges: list[str] = []
        self._selection = selection
        metrics = [split_name(s)[0] for s in (*WATCHED, *SIGNALS, *selection.asked_for)]
        self._ranks = {metric: rank for rank, metric in enumerate(dict.fromkeys(metrics))}
        self._metrics = {*metrics, *filter(None, (split_name(s)[0] for s in selection.ignored))}
        self._defaults = list(WATCHED)
        self._skipped: dict[str, str] = {}
        self._is_watched: dict[str, bool] = {}
        self._is_target_watched: dict[str, bool] = {}

    def may_watch(self, metric: str) -> bool:
        return metric in self._metrics or "" in self._metrics

    def choose(self, names: Collection[str]) -> None:
        """From the page as it is at the start, choose a list that stays within the limit."""
        self._skipped = skipped_among(names)
        while len(wanted := list(filter(self._is_wanted, names))) > MAX_SERIES:
            self._drop_a_metric(wanted)
        self.pick(names)
        left_out = (n for n in names if split_name(n)[0] in WATCHED and not self._is_watched[n])
        for reason, count in Counter(filter(None, map(self._skipped.get, left_out))).items():
            self.notes.append(f"{count} series not watched: {reason} (--metric includes them)")

    def pick(self, names: Collection[str]) -> list[str]:
        new = [name for name in names if name not in self._is_watched]
        if new:
            self._skipped = skipped_among(names)
        # A signal follows the gauges of its target, so it is decided after them.
        for name in sorted(new, key=is_signal):
            self._is_watched[name] = self._admit(name)
        watched = [name for name in names if self._is_watched[name]]
        return sorted(watched, key=lambda name: self._ranks.get(name.partition("{")[0], 0))

    def _admit(self, name: str) -> bool:
        target = target_of(name)
        if is_signal(name):
            return not target or self._is_target_watched.get(target, True)
        wanted = self._is_wanted(name)
        if wanted and len(self.gauges) >= MAX_SERIES_EVER:
            wanted = False
            self.warnings = [f"series that came after the first {MAX_SERIES_EVER} were not watched"]
        if wanted:
            self.gauges.append(name)
        self._is_target_watched[target] = wanted or self._is_target_watched.get(target, False)
        return wanted

    def _is_wanted(self, name: str) -> bool:
        if is_signal(name) or self._selection.excludes(name):
            return False
        if self._selection.asks_for(name):
            return True
        return split_name(name)[0] in self._defaults and name not in self._skipped

    def _drop_a_metric(self, wanted: Collection[str]) -> None:
        counts = Counter(split_name(n)[0] for n in wanted if not self._selection.asks_for(n))
        # Keep the first metric with many series: it is the page's subject, such as pods' memory.
        crowded = [metric for metric in self._defaults if counts[metric] > 1]
        if len(crowded) < (1 if self._selection.asked_for else 2):
            raise BadInputError(
                f"{len(wanted):,} series match, and the limit is {MAX_SERIES}:"
                " pick some by label, as in --only '{namespace=\"shop\"}'"
            )
        self._defaults.remove(crowded[-1])
        self.notes.append(f"{crowded[-1]} is not watched, to stay within {MAX_SERIES} series")


def is_signal(name: str) -> bool:
    metric = known(name)
    return metric is not None and metric.role in SIGNAL_ROLES
