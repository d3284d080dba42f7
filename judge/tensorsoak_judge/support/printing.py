"""Text that is safe and tidy on a terminal."""

import re
from collections.abc import Callable, Sequence

from rich.cells import cell_len

Note = Callable[[str], None]
"""Tells the user something."""

# Controls, line breaks, overrides of the writing direction, and what UTF-8 or XML cannot hold.
_UNPRINTABLE = re.compile(r"[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# A longer cell overruns its column, so that it does not push every other row off the screen.
_WIDEST_COLUMN = 120


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [
        max((width for width in map(cell_len, column) if width <= _WIDEST_COLUMN), default=0)
        for column in zip(*rows, strict=True)
    ]
    return ["  ".join(map(_padded, row, widths)).rstrip() for row in rows]


def shortened(items: Sequence[str], most: int, separator: str = ", ") -> str:
    """Such as `a, b and 3 more`."""
    return separator.join(items[:most]) + f" and {len(items) - most} more" * (len(items) > most)


def printable(text: str) -> str:
    """A name must not move a terminal's cursor, or reverse the text after it."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def _padded(cell: str, width: int) -> str:
    return cell + " " * (width - cell_len(cell))
