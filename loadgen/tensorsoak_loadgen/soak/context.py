"""What one runner's work on a soak shares, whether that has one scenario or rounds."""

import signal
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tensorsoak_judge.support import Interruption, Note
from tensorsoak_loadgen.soak.evidence import Outcome, Run, Soak
from tensorsoak_loadgen.soak.services import Host
from tensorsoak_loadgen.soak.state.checkpoint import CHECKPOINT
from tensorsoak_loadgen.soak.state.manifest import Manifest
from tensorsoak_loadgen.target.client import Json


@dataclass(frozen=True)
class Ending:
    outcome: Outcome
    result: Json
    text: str
    """What is still to be printed for people."""


@dataclass(frozen=True)
class Sitting:
    soak: Soak
    manifest: Manifest
    is_resumed: bool
    host: Host
    interruption: Interruption
    note: Note
    show: Callable[[str], None]
    """Prints a result for people."""

    def hand_back(self, last: Run | None, folder: Path | None) -> None:
        """Restores the target, unless `last` leaves it, or the try in `folder` is to go on."""
        if folder and (folder / CHECKPOINT).exists() and self._expects_a_resume:
            self.note("the run is not finished; the same command with --resume goes on with it")
        elif (self.is_resumed or self.host.was_commanded) and not (last and last.leaves_the_target):
            self.host.restore()

    @property
    def _expects_a_resume(self) -> bool:
        """Nobody means to end a run by a hang-up, and everybody does by Ctrl-C."""
        if self.interruption.by in (signal.SIGHUP, signal.SIGINT):
            return self.interruption.by == signal.SIGHUP
        return self.soak.resume or self.soak.has_rounds
