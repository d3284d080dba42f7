"""Launches a service as a child process, which never outlives the runner."""

import ctypes
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from tensorsoak_judge.support import BadInputError

START_SECONDS = 60
_PR_SET_PDEATHSIG = 1
# Looked up now, since the child of a process with threads must not take the loader's lock.
_PRCTL = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


@contextmanager
def launched(command: Sequence[str]) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """Yields the service's URL and its process."""
    # The scenario alone decides the service's settings.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TENSORSOAK_")}
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            [*command, "--port", "0"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            env=environment,
            start_new_session=True,  # Ctrl-C is for the runner, which still needs the forensics
            preexec_fn=_die_with_parent,
        ) as process,
    ):
        try:
            assert process.stdout
            ready = select.select([process.stdout], [], [], START_SECONDS)[0]
            url = re.search(rb"http://\S+", process.stdout.readline()) if ready else None
            if not url:
                log.seek(0)
                last_line = log.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise BadInputError(f"the service did not start: {last_line or 'it said nothing'}")
            yield url[0].decode(), process
        finally:
            process.kill()  # It holds nothing that a graceful stop would save.


def _die_with_parent() -> None:
    if _PRCTL:
        _PRCTL(_PR_SET_PDEATHSIG, signal.SIGKILL)
