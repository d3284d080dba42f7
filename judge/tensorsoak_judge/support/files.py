"""The folder that a run's files go to."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from tensorsoak_judge.support.errors import BadInputError


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise BadInputError(f"--out {path} is a file, not a folder") from None
    except OSError as error:
        raise BadInputError(f"--out {path}: {error.strerror}") from None


def claim_folder(path: Path, names: Iterable[str], overwrite: bool) -> None:
    """Fails now, rather than after a night of sampling, if `names` cannot be written there."""
    make_folder(path)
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


def partial_of(path: Path) -> Path:
    """What a kill in the midst of `replacing` leaves behind."""
    return path.with_name(f".{path.name}.partial")


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """The file is replaced whole or not at all, even by a power cut. A failure names it."""
    partial = partial_of(path)
    try:
        with partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
        sync_folder(path.parent)
    except OSError as error:
        raise BadInputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)


def sync_folder(path: Path) -> None:
    """Makes its new names survive a power cut, where the file system can."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_out(files: Mapping[Path, bytes], overwrite: bool) -> None:
    """Writes a set of files, but none of them if one is there and differs."""
    try:
        changed = [path for path in files if path.exists() and path.read_bytes() != files[path]]
        if changed and not overwrite:
            names = ", ".join(map(str, changed))
            raise BadInputError(f"would replace what differs in {names}; --overwrite allows that")
        for path in files:  # first, so that a blocked folder leaves no half-written set
            path.parent.mkdir(parents=True, exist_ok=True)
        for path, content in files.items():
            path.write_bytes(content)
    except OSError as error:
        where = error.filename or os.path.commonpath(list(files))
        raise BadInputError(f"cannot write {where}: {error.strerror}") from None
