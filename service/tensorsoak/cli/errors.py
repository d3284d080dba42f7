"""How a command ends badly: one line on stderr, and an exit status."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tensorsoak_loadgen.report.summary import printable
from tensorsoak_loadgen.series import BadInputError

FAILED = 1
BAD_INPUT = 2
# By the verdict of `judge`, or the outcome of `soak`.
EXIT_STATUSES = {
    "clean": 0,
    "passed": 0,
    "not_applicable": 0,
    "leak": 1,
    "failed": 1,
    "inconclusive": 3,
}


class InputError(Exception):
    """Bad usage or input. The message names the cause."""


@contextmanager
def as_input_error() -> Iterator[None]:
    try:
        yield
    except (BadInputError, OSError) as error:
        raise InputError(str(error)) from None


def complain(message: str) -> None:
    print(f"tensorsoak: {printable(' '.join(message.split()))}", file=sys.stderr)
