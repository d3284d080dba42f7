"""The folder that a run's files go to."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from tensorsoak_judge.errors import BadInputError


def claim_folder(path: Path, names: Iterable[str], overwrite: bool) -> None:
    """Fails now, rather than after a night of sampling, if `names` cannot be written there."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise BadInputError(f"--out {path} is a file, not a folder") from None
    except OSError as error:
        raise BadInputError(f"--out {path}: {error.strerror}") from None
    if not os.access(path, os.W_OK | os.X_OK):
        raise BadInputError(f"--out {path}: the folder is not writable")
    taken = [name for name in names if os.path.lexists(path / name)]
    if taken and not overwrite:
        raise BadInputError(
            f"{path} already holds {', '.join(taken)}: choose another folder, or add --overwrite"
        )
    for name in taken:
        if (path / name).is_dir() or not os.access(path / name, os.W_OK):
            raise BadInputError(f"{path / name} cannot be overwritten")


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """The file is replaced whole or not at all, and a failure names it."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
            yield file
        partial.replace(path)
    except OSError as error:
        raise BadInputError(f"cannot write {path}: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)
