"""How a command ends badly: one line on stderr, and an exit status."""

import sys

FAILED = 1
BAD_INPUT = 2


class InputError(Exception):
    """Bad usage or input. The message names the cause."""


def complain(message: str) -> None:
    print(f"tensorsoak: {' '.join(message.split())}", file=sys.stderr)
