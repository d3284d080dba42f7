"""What a long run shows while it goes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console

from tensorsoak_judge.support.printing import Note
from tensorsoak_judge.support.signals import STDERR, discard_if_closed
from tensorsoak_judge.support.units import format_duration

_LOGGED_LINES = 10


@contextmanager
def progress(duration: float, note: Note) -> Iterator[Callable[[float, str], None]]:
    """One changing line on a terminal, and ten lines in a log."""
    console = Console(stderr=True)

    def line(elapsed: float, counts: str) -> str:
        return f"{format_duration(round(elapsed))} of {format_duration(duration)}, {counts}"

    if console.is_terminal:
        with console.status("", refresh_per_second=4) as status:
            try:
                yield lambda time, counts: status.update(f"{line(time, counts)} (Ctrl-C judges)")
            finally:
                discard_if_closed(STDERR)
        return
    logged = -1

    def log(elapsed: float, counts: str) -> None:
        nonlocal logged
        if (part := int(elapsed / max(1, duration / _LOGGED_LINES))) > logged:
            logged = part
            with suppress(OSError):  # a log that is full or closed must not end the run
                note(line(elapsed, counts))

    yield log
