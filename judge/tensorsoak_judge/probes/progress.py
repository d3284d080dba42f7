"""What a long run shows while it goes, and how it is stopped."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

from rich.console import Console

from tensorsoak_judge.recording import Note
from tensorsoak_judge.units import format_duration

_LOGGED_LINES = 10


class Interruption:
    """Ctrl-C or SIGTERM raises KeyboardInterrupt, but only once, and not while it is held.

    So a second signal cannot cut short the saving of what the first one stopped.
    """

    def __init__(self) -> None:
        self.requested = False
        self.held = False

    def __enter__(self) -> Self:
        self._previous = {
            n: signal.signal(n, self._on_signal) for n in (signal.SIGINT, signal.SIGTERM)
        }
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)

    def _on_signal(self, *_: object) -> None:
        raises, self.requested = not (self.requested or self.held), True
        if raises:
            raise KeyboardInterrupt


@contextmanager
def progress(duration: float, note: Note) -> Iterator[Callable[[float, str], None]]:
    """One changing line on a terminal, and ten lines in a log."""
    console = Console(stderr=True)

    def line(elapsed: float, counts: str) -> str:
        return f"{format_duration(round(elapsed))} of {format_duration(duration)}, {counts}"

    if console.is_terminal:
        with console.status("", refresh_per_second=4) as status:
            yield lambda elapsed, counts: status.update(f"{line(elapsed, counts)} (Ctrl-C judges)")
        return
    logged = -1

    def log(elapsed: float, counts: str) -> None:
        nonlocal logged
        if (part := int(elapsed / max(1, duration / _LOGGED_LINES))) > logged:
            logged = part
            note(line(elapsed, counts))

    yield log
