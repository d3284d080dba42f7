"""What a run under way keeps beside its samples, so that another runner can go on with it."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from tensorsoak_judge.support import BadInputError, replacing
from tensorsoak_loadgen.target.client import Json
from tensorsoak_loadgen.target.timeline import TimelinePosition

CHECKPOINT = "checkpoint.json"


@dataclass
class Checkpoint:
    settings: Json
    """The target's, at the start of the run."""
    start_time: float | None
    """Of the target's process."""
    sequence: int
    """The last of the target's events that was read."""
    position: TimelinePosition = field(default_factory=TimelinePosition)
    leased: dict[str, Json] = field(default_factory=dict)
    drill: Json | None = None
    gaps: list[tuple[float, float]] = field(default_factory=list)
    """When no runner was there, on the samples' clock."""
    notes: list[str] = field(default_factory=list)
    format: Literal[1] = 1


_CHECKPOINT = TypeAdapter(Checkpoint)


class CheckpointFile:
    def __init__(self, folder: Path | None) -> None:
        self._path = folder and folder / CHECKPOINT
        self._saved = b""

    def load(self) -> Checkpoint | None:
        with suppress(OSError, ValidationError):
            return _CHECKPOINT.validate_json(self._path.read_bytes()) if self._path else None
        return None

    def save(self, checkpoint: Checkpoint) -> None:
        """Writes only what has changed. A full disk does not end the run."""
        if not self._path or (text := _CHECKPOINT.dump_json(checkpoint)) == self._saved:
            return
        try:
            with replacing(self._path) as file:
                file.write(text.decode())
            self._saved = text
        except BadInputError:
            self.remove()  # An outdated one would have a resumed run repeat its actions.

    def remove(self) -> None:
        self._saved = b""
        if self._path:
            with suppress(OSError):
                self._path.unlink()
