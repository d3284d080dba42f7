"""`--after`: when a command first prints a line that matches."""

import os
import pty
import re
import threading
import time
import tty
from contextlib import suppress
from typing import Self

from tensorsoak_judge.support.signals import STDERR

_TERMINAL_CODE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_LONGEST_LINE = 1 << 16


class OutputMatcher:
    """The command writes to `terminal`, since on a pipe most programs hold their lines back."""

    def __init__(self, pattern: re.Pattern[str]) -> None:
        self._pattern = pattern
        self.matched_at: float | None = None
        """By the monotonic clock."""

    def __enter__(self) -> Self:
        self._output, self.terminal = pty.openpty()
        tty.setraw(self.terminal)
        self._thread = threading.Thread(target=self._pass_on, name="output", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        os.close(self.terminal)
        self._thread.join(timeout=5)  # A process that could not be stopped may hold the terminal.

    def _pass_on(self) -> None:
        unfinished = b""
        # Once every writer has closed the terminal, a read raises EIO.
        with suppress(OSError), os.fdopen(self._output, "rb", buffering=0) as output:
            while data := output.read(_LONGEST_LINE):
                if self.matched_at is None:
                    lines = re.split(rb"[\r\n]", unfinished + data)
                    unfinished = lines[-1][-_LONGEST_LINE:]
                    if any(map(self._matches, filter(None, lines))):
                        self.matched_at = time.monotonic()
                with suppress(OSError):  # A closed log must not block the command.
                    while data:
                        data = data[os.write(STDERR, data) :]

    def _matches(self, line: bytes) -> bool:
        return bool(self._pattern.search(_TERMINAL_CODE.sub("", line.decode(errors="replace"))))
