"""Which scenario and policy come next, and when the rounds are over."""

from dataclasses import dataclass

from tensorsoak_judge.support import printable
from tensorsoak_loadgen.scenario.model import Policy, ServiceSettings
from tensorsoak_loadgen.soak.evidence import Plan, Soak
from tensorsoak_loadgen.soak.state.folders import round_folder
from tensorsoak_loadgen.soak.stats import Pairing, Round


@dataclass(frozen=True)
class Turn:
    place: int
    plan: Plan
    policy: Policy

    @property
    def pairing(self) -> Pairing:
        return printable(self.plan.name), self.policy

    @property
    def applies(self) -> bool:
        return not self.plan.scenario.skip_reason(self.policy, on_program=bool(self.plan.program))

    def folder(self, number: int) -> str:
        return round_folder(number, *self.pairing)


class Schedule:
    """Every turn comes once. Then those that apply come again, until --repeat-for is used up."""

    def __init__(self, soak: Soak, usual: ServiceSettings) -> None:
        pairs = [(plan, policy) for plan in soak.plans for policy in plan.policies_on(usual)]
        self.turns = [Turn(place, *pair) for place, pair in enumerate(pairs)]
        self._repeat_for = soak.repeat_for or 0

    def after(self, last: Round | None) -> Turn | None:
        """The turn that would come next if there were time."""
        if not last or last.number < len(self.turns):
            return self.turns[last.number if last else 0]
        cycle = [*self.turns[last.turn + 1 :], *self.turns]
        return next((turn for turn in cycle if turn.applies), None)

    def comes_next(self, last: Round | None, ended: Round) -> bool:
        """Whether `ended`, as read from a file, is the round that follows `last`."""
        if not (turn := self.after(last)):
            return False
        number = last.number + 1 if last else 1
        is_in_place = (ended.number, ended.turn) == (number, turn.place)
        return is_in_place and (ended.pairing, ended.folder) == (turn.pairing, turn.folder(number))

    def is_over(self, last: Round | None) -> bool:
        if not last or last.number < len(self.turns):
            return False
        return last.played_seconds >= self._repeat_for or not self.after(last)

    def seconds_left(self, number: int, round_seconds: float, played: float) -> float:
        """While round `number` has `round_seconds` to go."""
        unplayed = [turn for turn in self.turns[number:] if turn.applies]
        at_least = round_seconds + sum(turn.plan.scenario.duration for turn in unplayed)
        if self._repeat_for and not unplayed:
            return self._repeat_for - played
        return max(self._repeat_for - played, at_least)
