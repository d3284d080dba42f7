"""What is remembered of the finished rounds. It does not grow with their number."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from pydantic import FiniteFloat

from tensorsoak_judge.support import printable
from tensorsoak_loadgen.soak.evidence import Outcome, Run

LATEST_ROUNDS = 30
FIRST_SURPRISES, LATEST_SURPRISES = 10, 40

Pairing = tuple[str, str]
"""A scenario's name, and a policy."""


@dataclass(frozen=True)
class Round:
    number: int
    turn: int
    """Its place in the cycle of scenarios and policies, from 0."""
    scenario: str
    policy: str
    outcome: Outcome
    reason: str
    ended_at: datetime
    seconds: FiniteFloat
    played_seconds: FiniteFloat = 0.0
    """How much of --repeat-for was used when it ended."""
    folder: str | None = None

    @classmethod
    def of(cls, run: Run, scenario: str, number: int, turn: int, ended_at: datetime) -> Self:
        reason, seconds = printable(run.reason), round(run.seconds, 3)
        return cls(number, turn, scenario, run.policy, run.outcome, reason, ended_at, seconds)

    @property
    def pairing(self) -> Pairing:
        return self.scenario, self.policy


class Tally:
    def __init__(self, pairings: Iterable[Pairing]) -> None:
        self.counts = {pairing: dict.fromkeys(Outcome, 0) for pairing in pairings}
        self.seconds: Counter[Pairing] = Counter()
        self.last_of: dict[tuple[Pairing, Outcome], Round] = {}
        self.last_end = dict.fromkeys(Outcome, 0.0)
        self.latest: deque[Round] = deque(maxlen=LATEST_ROUNDS)
        self._first_surprises: list[Round] = []
        self._later_surprises: deque[Round] = deque(maxlen=LATEST_SURPRISES)

    @property
    def rounds(self) -> int:
        return sum(self.totals.values())

    @property
    def totals(self) -> dict[Outcome, int]:
        return {outcome: sum(of[outcome] for of in self.counts.values()) for outcome in Outcome}

    @property
    def surprises(self) -> list[Round]:
        """The first and the latest of the rounds that failed or were inconclusive."""
        return [*self._first_surprises, *self._later_surprises]

    def add(self, ended: Round) -> None:
        self.counts[ended.pairing][ended.outcome] += 1
        self.seconds[ended.pairing] += round(ended.seconds)
        self.last_of[ended.pairing, ended.outcome] = ended
        self.last_end[ended.outcome] = ended.ended_at.timestamp()
        self.latest.append(ended)
        if not ended.outcome.is_good:
            is_early = len(self._first_surprises) < FIRST_SURPRISES
            (self._first_surprises if is_early else self._later_surprises).append(ended)
