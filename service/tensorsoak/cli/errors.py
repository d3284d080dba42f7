"""How a command ends badly: one line on stderr, and an exit status."""

import sys

from tensorsoak_judge.report.summary import printable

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


def complain(message: str) -> None:
    print(f"tensorsoak: {printable(' '.join(message.split()))}", file=sys.stderr)
