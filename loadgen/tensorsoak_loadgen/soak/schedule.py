"""Which scenario and policy come next, and when the soak is over."""

from dataclasses import dataclass, replace

from tensorsoak_judge.support import printable
from tensorsoak_loadgen.scenario.loader import LoadedScenario
from tensorsoak_loadgen.scenario.model import Policy, Scenario, ServiceSettings
from tensorsoak_loadgen.soak.config import SoakConfig
from tensorsoak_loadgen.soak.results import EntryKey, Round


@dataclass(frozen=True)
class ScheduleEntry:
    """One scenario under one policy."""

    index: int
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
        self.entries = [ScheduleEntry(index, *pair, config) for index, pair in enumerate(pairs)]
        self._repeat_for = config.repeat_for or 0

    def after(self, last: Round | None) -> ScheduleEntry | None:
        """The entry that follows `last`, whether or not there is time left for it."""
        if not last or last.number < len(self.entries):
            return self.entries[last.number if last else 0]
        cycle = [*self.entries[last.entry_index + 1 :], *self.entries]
        return next((entry for entry in cycle if not entry.skip_reason), None)

    def is_out_of_time(self, last: Round | None) -> bool:
        if not last or last.number < len(self.entries):
            return False
        return last.played_seconds >= self._repeat_for

    def seconds_left(self, number: int, round_seconds: float, played: float) -> float:
        """For the whole soak, while round `number` has `round_seconds` to go."""
        to_run = [entry for entry in self.entries[number:] if not entry.skip_reason]
        if self._repeat_for and not to_run:
            return self._repeat_for - played
        at_least = round_seconds + sum(entry.scenario.duration for entry in to_run)
        return max(self._repeat_for - played, at_least)
