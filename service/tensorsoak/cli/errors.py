"""How a command ends badly: one line on stderr, and an exit status."""

import sys

from tensorsoak.runtime.errors import TensorsoakError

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


class OutputError(TensorsoakError):
    """A write to stdout failed. It is no OSError, so that nothing on its way out handles it."""


def log(message: str) -> None:
    from tensorsoak_judge.support import printable

    print(f"tensorsoak: {printable(' '.join(message.split()))}", file=sys.stderr)
