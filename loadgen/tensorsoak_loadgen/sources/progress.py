"""What a long run shows while it goes, and how it is stopped."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console

from tensorsoak_loadgen.sources.roles import Note
from tensorsoak_loadgen.units import format_duration

_LOGGED_LINES = 10


@contextmanager
def terminate_as_interrupt() -> Iterator[None]:
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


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
