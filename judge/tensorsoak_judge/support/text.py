"""The text of a file, however it was saved."""

import math
import sys
from contextlib import nullcontext
from pathlib import Path

from charset_normalizer import from_bytes

from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.support.units import format_size

# Left to choose among all encodings, the library takes Windows-1252 for Big5 and others.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def read_bytes(path: str, max_bytes: int) -> bytes:
    """The path `-` is standard input."""
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise BadInputError(error.strerror) from None
    if len(data) > max_bytes:
        raise BadInputError(f"it is over the limit of {format_size(max_bytes)}")
    return data


def decode(data: bytes) -> str:
    # No threshold, since a log full of terminal codes is still text.
    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf).best()
    if match is None:
        raise BadInputError("it is not text in UTF-8, UTF-16, UTF-32 or Windows-1252")
    return str(match)
