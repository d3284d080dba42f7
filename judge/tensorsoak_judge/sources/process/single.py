"""Samples one process, on any system that psutil knows."""

from contextlib import suppress
from pathlib import Path

import psutil

from tensorsoak_judge.model.recording import Recording, Role, Series, Unit
from tensorsoak_judge.sources.classify.known_metrics import RESIDENT, START_TIME
from tensorsoak_judge.sources.process import procfs
from tensorsoak_judge.sources.recorder import Recorder
from tensorsoak_judge.sources.request import Request
from tensorsoak_judge.sources.sampling import watch
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.support.printing import Note

DESCRIPTORS, THREADS = "process_open_fds", "process_threads"
MAPPED_FILES = "process_resident_file_bytes"
SERIES = {
    RESIDENT: Series(RESIDENT, role=Role.MEMORY, unit=Unit.BYTES, baseline=MAPPED_FILES),
    MAPPED_FILES: Series(
        MAPPED_FILES, unit=Unit.BYTES, left_out="the kernel can take back the pages of a file"
    ),
    DESCRIPTORS: Series(DESCRIPTORS, role=Role.RESOURCE, unit=Unit.COUNT),
    THREADS: Series(THREADS, role=Role.RESOURCE, unit=Unit.COUNT),
    START_TIME: Series(START_TIME, role=Role.START_TIME),
    "up": Series("up", role=Role.UP),
}


def open_process(pid: int) -> psutil.Process:
    try:
        process = psutil.Process(pid)
        if process.memory_info().rss:
            return process
    except psutil.AccessDenied:
        raise BadInputError(f"process {pid} may not be read by this user") from None
    except (psutil.Error, OverflowError):
        raise BadInputError(f"there is no process {pid}") from None
    raise BadInputError(f"process {pid} has already exited, or has no memory of its own")


def sample_process(process: psutil.Process) -> dict[str, float]:
    """`{"up": 0}` once it has exited, even if it is not yet reaped or its ID is reused."""
    with suppress(psutil.Error):
        values: dict[str, float] = {THREADS: process.num_threads()}
        with suppress(psutil.AccessDenied):
            values[DESCRIPTORS] = process.num_fds()
        with suppress(OSError):  # Only Linux has it.
            if status := procfs.read_status(process.pid):
                values[MAPPED_FILES] = status.file_bytes
        # A process gives up its memory a moment before it turns zombie.
        if (resident := process.memory_info().rss) and process.is_running():
            return {RESIDENT: resident, **values, START_TIME: process.create_time(), "up": 1}
    return {"up": 0}


def record_single(
    process: psutil.Process, request: Request, samples: Path | None, note: Note
) -> Recording:
    request.selection.check(list(first := sample_process(process)))
    recorder = Recorder(SERIES.__getitem__, samples)
    if DESCRIPTORS not in first:
        recorder.notes.append(f"this user may not count the descriptors of process {process.pid}")
    return watch(lambda: sample_process(process), recorder, request, note, len(SERIES))
