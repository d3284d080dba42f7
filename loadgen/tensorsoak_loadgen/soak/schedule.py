"""The order in which a soak runs its scenarios and policies."""

import math
import re
from dataclasses import dataclass, replace
from pathlib import Path

from tensorsoak_judge.support import printable
from tensorsoak_loadgen.scenario.loader import LoadedScenario
from tensorsoak_loadgen.scenario.model import Policy, Scenario, ServiceSettings
from tensorsoak_loadgen.soak.config import SoakConfig

EntryKey = tuple[str, str]
"""A scenario's name, and a policy."""
ROUNDS = "rounds"
_NAME_CHARACTERS = 40


@dataclass(frozen=True)
class ScheduleEntry:
    """One run of one scenario under one policy."""

    number: int
    """Counts the runs from 1, and goes on counting when the schedule repeats."""
    index: int
    """Its place in the schedule's `entries`."""
    loaded: LoadedScenario
    policy: Policy
    config: SoakConfig

    @property
    def scenario(self) -> Scenario:
        return self.loaded.scenario

    @property
    def key(self) -> EntryKey:
        return printable(self.loaded.name), self.policy

    @property
    def title(self) -> str:
        variant = f" (variant {self.loaded.variant})" if self.loaded.variant else ""
        return f"{self.loaded.name}{variant} under {self.policy}"

    @property
    def skip_reason(self) -> str | None:
        return self.scenario.skip_reason(self.policy, on_program=bool(self.config.program))

    @property
    def path(self) -> str:
        """Where its files go, below --out. It needs no escaping in a link."""
        if not self.config.has_rounds:
            return self.policy if len(self.config.policies) > 1 else ""
        name = re.sub(r"[^\w-]", "_", self.key[0], flags=re.ASCII)[:_NAME_CHARACTERS]
        return f"{ROUNDS}/{self.number:06}-{name}-{self.policy}"

    @property
    def folder(self) -> Path | None:
        return self.config.out and self.config.out / self.path

    def command(self) -> list[str]:
        """The command line that runs this entry alone."""
        alone = replace(
            self.config, scenarios=[self.loaded], policies=[self.policy], repeat_for=None
        )
        return alone.command()


class SoakSchedule:
    """Every entry runs once. Those that apply then repeat until --repeat-for is used up."""

    def __init__(self, config: SoakConfig, usual: ServiceSettings) -> None:
        pairs = [
            (loaded, policy)
            for loaded in config.scenarios
            for policy in config.policies_for(loaded.scenario, usual)
        ]
        self.entries = [ScheduleEntry(i + 1, i, *pair, config) for i, pair in enumerate(pairs)]
        self._repeated = [entry for entry in self.entries if not entry.skip_reason]
        self._repeat_for = config.repeat_for or 0

    def entry(self, number: int, played: float = -math.inf) -> ScheduleEntry | None:
        """None if the soak is over by then, when `played` seconds of --repeat-for are used."""
        if (repeats := number - len(self.entries) - 1) < 0:
            return self.entries[number - 1]
        if not self._repeated or played >= self._repeat_for:
            return None
        return replace(self._repeated[repeats % len(self._repeated)], number=number)

    def seconds_left(self, number: int, round_seconds: float, played: float) -> float:
        """For the whole soak, while round `number` has `round_seconds` to go."""
        to_run = [entry for entry in self._repeated if entry.number > number]
        if self._repeat_for and not to_run:
            return self._repeat_for - played
        at_least = round_seconds + sum(entry.scenario.duration for entry in to_run)
        return max(self._repeat_for - played, at_least)
