"""Runs a command under a subreaper, and learns how it ended."""

import select
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from tensorsoak_judge.support.errors import BadInputError, JudgeError
from tensorsoak_judge.support.signals import STDERR

_SUBREAPER = Path(__file__).with_name("subreaper.py")


class Command:
    """Leaving the `with` block stops every process that the command started."""

    def __init__(
        self,
        arguments: Sequence[str],
        environment: Mapping[str, str] | None = None,
        output: int | None = None,
    ) -> None:
        """`output` is a descriptor for both of its streams, in place of this process's stderr."""
        self._arguments, self._environment, self._output = arguments, environment, output
        self.returncode: int | None = None
        """Negative for a signal. None unless it ended by itself."""
        self.stopped = 0
        """How many processes had to be stopped."""

    def __enter__(self) -> Self:
        self._socket, theirs = socket.socketpair()
        self._messages = self._socket.makefile("rb", buffering=0)
        with theirs:
            self.subreaper = subprocess.Popen(
                [sys.executable, "-P", _SUBREAPER, str(theirs.fileno()), *self._arguments],
                stdout=self._output or STDERR,
                stderr=self._output,
                env=self._environment,
                pass_fds=[theirs.fileno()],
                # Ctrl-C is for the judge, which must stop sampling before the command unwinds.
                start_new_session=True,
            )
        try:
            word, detail = self._receive()
            if word != "started":
                raise BadInputError(f"cannot run {self._arguments[0]}: {detail}")
        except BaseException:
            self.__exit__()
            raise
        self.pid = int(detail)
        return self

    def __exit__(self, *exception: object) -> None:
        with self._socket, self._messages:
            self._socket.shutdown(socket.SHUT_WR)
            for line in self._messages:
                if line.startswith(b"stopped "):
                    self.stopped = int(line.split()[1])
        self.subreaper.wait()

    def interrupt(self) -> None:
        """Passes on a Ctrl-C, so that the command can unwind before it is stopped."""
        with suppress(OSError):
            self._socket.sendall(b"interrupt\n")

    def wait(self, seconds: float) -> bool:
        """Whether it has ended, after waiting that long at most."""
        if self.returncode is None and select.select([self._socket], [], [], seconds)[0]:
            self.returncode = int(self._receive()[1])
        return self.returncode is not None

    def _receive(self) -> tuple[str, str]:
        word, _, detail = self._messages.readline().decode().strip().partition(" ")
        if not word:
            raise JudgeError(f"process {self.subreaper.pid}, which runs the command, was killed")
        return word, detail
