"""checkpoint.json: what another runner needs, beside the samples, to resume an attempt."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import Field

from tensorsoak_judge.support import BadInputError
from tensorsoak_loadgen.soak.drill import DrillState
from tensorsoak_loadgen.soak.state import folders
from tensorsoak_loadgen.soak.stored_model import StoredModel
from tensorsoak_loadgen.target.client import Json
from tensorsoak_loadgen.target.timeline import TimelinePosition


class Checkpoint(StoredModel):
    settings: Json
    """The target's settings at the start of the attempt."""
    start_time: float | None
    """When the target's process started."""
    sequence: int
    """The number of the last of the target's events that was read."""
    position: TimelinePosition = Field(default_factory=TimelinePosition)
    leased: dict[str, Json] = Field(default_factory=dict)
    drill: DrillState | None = None
    gaps: list[tuple[float, float]] = Field(default_factory=list)
    """When no runner was running, on the samples' clock."""
    notes: list[str] = Field(default_factory=list)
    format: Literal[1] = 1
    _saved: str = ""

    def save(self, folder: Path) -> None:
        """Writes the file if anything has changed. A full disk does not end the run."""
        if (text := self.to_json(None)) == self._saved:
            return
        try:
            self.write(folder / folders.CHECKPOINT, None)
            self._saved = text
        except BadInputError:
            # An outdated checkpoint would make a resumed run repeat its actions.
            self._saved = ""
            with suppress(OSError):
                (folder / folders.CHECKPOINT).unlink()
