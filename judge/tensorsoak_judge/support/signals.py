"""How a signal stops a long run without losing its results."""

import os
import select
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

STDOUT, STDERR = 1, 2


class Interruption:
    """Ctrl-C, SIGTERM or SIGHUP raises KeyboardInterrupt, but only once, and not while held.

    So a second signal cannot cut short the saving of what the first one stopped.
    """

    def __init__(self) -> None:
        self.by: int | None = None
        """The first signal."""
        self.held = False
        self._hung_up = False

    @property
    def requested(self) -> bool:
        return self.by is not None

    def __enter__(self) -> Self:
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as under nohup
            numbers.append(signal.SIGHUP)
        self._previous = {number: signal.signal(number, self._on_signal) for number in numbers}
        return self

    def __exit__(self, *exception: object) -> None:
        if self._hung_up:
            # Both the shell and the kernel send one, and the second must not stop the verdict.
            self._previous[signal.SIGHUP] = signal.SIG_IGN
            discard_if_closed(STDOUT, STDERR)
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def release(self) -> None:
        """Ends a hold, and raises for a signal that came during it."""
        self.held = False
        if self.requested:
            raise KeyboardInterrupt

    @contextmanager
    def allowed(self) -> Iterator[None]:
        """A break in a hold."""
        try:
            self.release()
            yield
        except Exception as error:
            # A library may wrap the KeyboardInterrupt in an error of its own, as pydantic does.
            if self.requested:
                raise KeyboardInterrupt from error
            raise
        finally:
            self.held = True

    def _on_signal(self, number: int, _: object) -> None:
        if number == signal.SIGHUP:
            self._hung_up = True
            discard_if_closed(STDOUT, STDERR)
        raises, self.by = not (self.requested or self.held), self.by or number
        if raises:
            raise KeyboardInterrupt


def discard_if_closed(*descriptors: int) -> None:
    """A write to a terminal that is gone would raise, and the results would never be saved."""
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLHUP | select.POLLERR)
    for descriptor, _ in poll.poll(0):
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, descriptor)
        os.close(nowhere)
