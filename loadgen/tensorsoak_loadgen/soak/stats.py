"""Counts of the finished rounds, in memory that does not grow with their number."""

from collections import Counter, deque
from collections.abc import Iterable

from tensorsoak_loadgen.soak.results import EntryKey, Round, RunOutcome

LATEST_ROUNDS = 30
FIRST_SURPRISES, LATEST_SURPRISES = 10, 40


class RoundStats:
    def __init__(self, keys: Iterable[EntryKey]) -> None:
        self.counts = {key: dict.fromkeys(RunOutcome, 0) for key in keys}
        self.seconds: Counter[EntryKey] = Counter()
        self.last_end = dict.fromkeys(RunOutcome, 0.0)
        self.latest: deque[Round] = deque(maxlen=LATEST_ROUNDS)
        self.worst: dict[EntryKey, Round] = {}
        """The latest of each entry's rounds with its worst outcome."""
        self._first_surprises: list[Round] = []
        self._later_surprises: deque[Round] = deque(maxlen=LATEST_SURPRISES)

    @property
    def last(self) -> Round | None:
        return self.latest[-1] if self.latest else None

    @property
    def rounds(self) -> int:
        return sum(self.totals.values())

    @property
    def played_seconds(self) -> float:
        return self.last.played_seconds if self.last else 0.0

    @property
    def totals(self) -> dict[RunOutcome, int]:
        return {outcome: sum(of[outcome] for of in self.counts.values()) for outcome in RunOutcome}

    @property
    def surprises(self) -> list[Round]:
        """The first and the latest of the rounds that failed or were inconclusive."""
        return [*self._first_surprises, *self._later_surprises]

    def add(self, finished: Round) -> None:
        key, outcome = finished.key, finished.outcome
        self.counts[key][outcome] += 1
        self.seconds[key] += round(finished.seconds)
        self.last_end[outcome] = finished.ended_at.timestamp()
        self.latest.append(finished)
        if RunOutcome.worst([outcome, self.worst.get(key, finished).outcome]) is outcome:
            self.worst[key] = finished
        if not outcome.is_good:
            is_early = len(self._first_surprises) < FIRST_SURPRISES
            (self._first_surprises if is_early else self._later_surprises).append(finished)
