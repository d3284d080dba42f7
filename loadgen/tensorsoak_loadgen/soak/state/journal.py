"""rounds.jsonl: a line for each finished round.

A round is finished once its result.json is there, which holds that line too. So the journal is
only an index, and a line that was torn or never written is put back.
"""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from tensorsoak_judge.support import BadInputError
from tensorsoak_loadgen.soak.state.folders import JOURNAL
from tensorsoak_loadgen.soak.stats import Round
from tensorsoak_loadgen.target.client import Json

_ROUND = TypeAdapter(Round)


def round_as_json(ended: Round) -> Json:
    return dict(_ROUND.dump_python(ended, mode="json"))


def round_in(result: Json | None) -> Round | None:
    """The line that a round's result.json holds."""
    try:
        return _ROUND.validate_python(result and result.get("round"))
    except ValidationError:
        return None


def read_journal(out: Path) -> Iterator[Round]:
    """It stops at the first line that is not whole."""
    if not (path := out / JOURNAL).exists():
        return
    with path.open("rb") as file:
        for line in file:
            try:
                ended = _ROUND.validate_json(line)
            except ValidationError:
                break
            if not line.endswith(b"\n"):
                break
            yield ended


def cut_journal(out: Path, lines: int) -> None:
    if not (path := out / JOURNAL).exists():
        return
    with path.open("rb") as file:
        sound_bytes = sum(map(len, islice(file, lines)))
    if sound_bytes < path.stat().st_size:
        os.truncate(path, sound_bytes)


def append_to_journal(out: Path, ended: Round) -> None:
    try:
        with (out / JOURNAL).open("ab") as file:
            file.write(_ROUND.dump_json(ended) + b"\n")
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise BadInputError(f"cannot write {out / JOURNAL}: {error.strerror}") from None
