"""Samples of a process that exports nothing."""

from contextlib import suppress
from pathlib import Path

import psutil

from tensorsoak_judge.errors import BadInputError
from tensorsoak_judge.probes.recorder import Recorder
from tensorsoak_judge.probes.sampling import watch
from tensorsoak_judge.recording import Note, Recording, Role, Series, Unit
from tensorsoak_judge.request import Request

RESIDENT = "process_resident_memory_bytes"
SERIES = {
    RESIDENT: Series(RESIDENT, role=Role.MEMORY, unit=Unit.BYTES),
    "up": Series("up", role=Role.UP),
}


def record_process(request: Request, samples: Path | None, note: Note) -> Recording:
    assert request.pid is not None
    return watch(
        Process(request.pid).sample,
        Recorder(SERIES.__getitem__, samples),
        request,
        note,
        len(SERIES),
    )


class Process:
    def __init__(self, pid: int) -> None:
        try:
            self._process = psutil.Process(pid)
            self._process.memory_info()
        except psutil.AccessDenied:
            raise BadInputError(f"process {pid} may not be read by this user") from None
        except (psutil.Error, OverflowError):
            raise BadInputError(f"there is no process {pid}") from None
        if not self.sample()["up"]:
            raise BadInputError(f"process {pid} has already exited, or has no memory of its own")

    def sample(self) -> dict[str, float]:
        """`{"up": 0}` once it has exited, even if it is not yet reaped or its ID is reused."""
        with suppress(psutil.Error):
            resident = self._process.memory_info().rss
            # A process gives up its memory a moment before it turns zombie.
            if resident and self._process.is_running():
                return {RESIDENT: float(resident), "up": 1.0}
        return {"up": 0.0}
