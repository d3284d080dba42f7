"""A recording from a file."""

from dataclasses import replace
from pathlib import Path

from tensorsoak_judge import samples_file
from tensorsoak_judge.errors import BadInputError
from tensorsoak_judge.importers import query_range
from tensorsoak_judge.importers.delimited import read_table
from tensorsoak_judge.importers.table import to_recording
from tensorsoak_judge.recording import Recording
from tensorsoak_judge.request import Request
from tensorsoak_judge.text import decode, read_bytes
from tensorsoak_judge.urls import without_credentials

MAX_BYTES = 256 << 20


def read_file(path: str, request: Request) -> Recording:
    host, _, rest = path.partition("/")
    if (host.rpartition(":")[2].isdigit() or rest == "metrics") and not Path(path).exists():
        shown = without_credentials(f"http://{path}")
        raise BadInputError(f"there is no such file; did you mean {shown}?")
    try:
        saved = Path(path).is_file() and samples_file.load(Path(path))
        return request.choice.apply(saved or parse(read_bytes(path, MAX_BYTES), request))
    except (OSError, BadInputError) as error:
        cause = getattr(error, "strerror", None) or error
        raise BadInputError(f"{'standard input' if path == '-' else path}: {cause}") from None


def parse(data: bytes, request: Request) -> Recording:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise BadInputError("it is a workbook or an archive: save or unpack it as CSV")
    # A power cut leaves NULs at the end, and DOS a Ctrl-Z.
    text = decode(data).replace("\ufeff", "").rstrip("\0\x1a")
    if "\0" in text or not text.strip():
        raise BadInputError("it is not a text file" if text.strip() else "it is empty")
    notes: list[str] = []
    if query_range.recognises(text):
        recording = query_range.read(text, request, notes.append)
    else:
        recording = to_recording(read_table(text, notes.append), request, notes.append)
    return replace(recording, notes=notes)
