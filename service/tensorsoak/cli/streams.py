"""Standard output and error that cannot fail unnoticed."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from tensorsoak.cli.errors import OutputError


class _Stream(io.FileIO):
    """Keeps its first failure, and drops all that is written afterwards."""

    failure: OSError | None = None

    def write(self, data: Any) -> int:
        if self.failure is None:
            try:
                return os.write(self.fileno(), data)
            except OSError as error:
                self.failure = error
                if self.fileno() == 1:  # a lost log line is no reason to lose the run
                    raise OutputError from error
        return len(data)


@contextmanager
def guarded_streams() -> Iterator[None]:
    """If any output was lost, raises OSError in place of however the command ended."""
    _fill_closed_descriptors()
    stdout, stderr = _Stream(1, "w", closefd=False), _Stream(2, "w", closefd=False)
    sys.stdin = sys.stdin or open(0, closefd=False)  # noqa: SIM115
    sys.stdout, sys.stderr = _as_text(stdout, sys.stdout), _as_text(stderr, sys.stderr)
    try:
        yield
    finally:
        with suppress(OutputError):
            sys.stdout.flush()
        sys.stderr.flush()
        if failure := stdout.failure or stderr.failure:
            name = "stdout" if stdout.failure else "stderr"
            raise OSError(f"cannot write to {name}: {failure.strerror}")


def _fill_closed_descriptors() -> None:
    """The next file opened would take a closed stream's number, and get its output."""
    while (descriptor := os.open(os.devnull, os.O_RDONLY)) <= 2:  # writes to it still fail
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def _as_text(stream: _Stream, original: TextIO | None) -> TextIO:
    return io.TextIOWrapper(
        io.BufferedWriter(stream),
        original.encoding if original else None,
        errors="backslashreplace",  # a name may not fit the locale
        line_buffering=True,
    )
