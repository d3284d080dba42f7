"""What the runner needs of a layout of --out. comparison.py and rounds.py are the two layouts."""

import time
from abc import ABC, abstractmethod
from datetime import datetime
from pathlib import Path

from tensorsoak_judge.support import printable
from tensorsoak_loadgen.soak.context import SoakContext
from tensorsoak_loadgen.soak.evidence import ScoredRun
from tensorsoak_loadgen.soak.results import Round, RunResult, SoakResult
from tensorsoak_loadgen.soak.schedule import ScheduleEntry, SoakSchedule
from tensorsoak_loadgen.soak.stats import RoundStats


class SoakOutput(ABC):
    """Knows which runs are finished, and stores and shows each new one."""

    was_finished = False
    """Whether an earlier runner finished the soak, so that nothing is left to run or write."""

    def __init__(self, context: SoakContext) -> None:
        self._context, self._out = context, context.config.out
        self.schedule = SoakSchedule(context.config, context.manifest.usual)
        self.stats = RoundStats(entry.key for entry in self.schedule.entries)
        self._round_began = time.monotonic()

    @property
    def played_seconds(self) -> float:
        return self.stats.played_seconds + time.monotonic() - self._round_began

    @abstractmethod
    def next_entry(self) -> ScheduleEntry | None: ...

    @property
    @abstractmethod
    def folder(self) -> Path | None:
        """Where the next entry's files go."""

    @abstractmethod
    def add(self, run: ScoredRun) -> None:
        """Records a run of the next entry. An interrupted run leaves that entry to do."""

    @abstractmethod
    def save_summary(self, stopped_by: str | None = None) -> None:
        """Writes the files at the top of --out, while the soak is under way or after an error."""

    @abstractmethod
    def finish(self, stopped_by: str | None) -> SoakResult: ...

    def _next_round(self, entry: ScheduleEntry, result: RunResult, ended_at: datetime) -> Round:
        return Round(
            number=self.stats.rounds + 1,
            entry_index=entry.index,
            scenario=entry.key[0],
            policy=entry.policy,
            outcome=result.outcome,
            reason=printable(result.reason),
            ended_at=ended_at,
            seconds=result.seconds,
        )
