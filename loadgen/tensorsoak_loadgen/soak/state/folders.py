"""The layout of a soak's --out, its one owner, and what is moved or removed in it."""

import fcntl
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from tensorsoak_judge.model import description_of
from tensorsoak_judge.report import NAMES, REPORT, RESULT, SAMPLES
from tensorsoak_judge.support import BadInputError, make_folder, partial_of, sync_folder
from tensorsoak_loadgen.soak.state.checkpoint import CHECKPOINT

JUNIT, MANIFEST, JOURNAL = "junit.xml", "resume.json", "rounds.jsonl"
ROUNDS, INTERRUPTED = "rounds", "interrupted"
RUN_FILES = (*NAMES, JUNIT)
SAMPLE_FILES = (SAMPLES, description_of(Path(SAMPLES)).name)
_RESULT_FILES = (RESULT, JUNIT, REPORT)
_TRY_FILES = (CHECKPOINT, *_RESULT_FILES, *SAMPLE_FILES)
_NAME_CHARACTERS = 40
_ROUND_NAME, _TRY_NAME = r"\d{6,}-.*", r"\d+"


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """The lock is on the folder itself, so it needs no room, and ends with its process."""
    make_folder(out)
    descriptor = os.open(out, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInputError(f"{out} is in use by another runner") from None
        yield
    finally:
        os.close(descriptor)


def round_folder(number: int, scenario: str, policy: str) -> str:
    """Below --out. It is fit for a link as it is."""
    name = re.sub(r"[^\w-]", "_", scenario, flags=re.ASCII)[:_NAME_CHARACTERS]
    return f"{ROUNDS}/{number:06}-{name}-{policy}"


def rounds_in(out: Path) -> Iterator[Path]:
    return _folders(out / ROUNDS, _ROUND_NAME)


def create(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInputError(f"cannot write {folder}: {error.strerror}") from None
    sync_folder(folder.parent)


def holds_a_try(folder: Path) -> bool:
    return any((folder / name).exists() for name in _TRY_FILES)


def set_try_aside(folder: Path) -> Path:
    """Keeps it, bar the large report, which its samples can give again. Returns where it is."""
    # It gets its number last, so that a kill cannot spread one try over two folders.
    create(moving := folder / INTERRUPTED / "0")
    remove(folder, [CHECKPOINT, REPORT])
    for name in _TRY_FILES:
        with suppress(FileNotFoundError):
            (folder / name).replace(moving / name)
    numbered = (moving.with_name(str(number)) for number in count(1))
    kept = moving.rename(next(path for path in numbered if not path.exists()))
    sync_folder(kept.parent)
    return kept


def count_interrupted_tries(folder: Path) -> int:
    return sum(1 for _ in _folders(folder / INTERRUPTED, _TRY_NAME))


def remove_results(folder: Path) -> None:
    remove(folder, _RESULT_FILES)


def remove(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)
        partial_of(folder / name).unlink(missing_ok=True)


def clear_run(folder: Path) -> None:
    """Removes the files of a run, and of its interrupted tries. Any others stay."""
    remove(folder, _TRY_FILES)
    _clear_folders(folder / INTERRUPTED, _TRY_NAME)


def clear_rounds(out: Path) -> None:
    _clear_folders(out / ROUNDS, _ROUND_NAME)
    remove(out, [JOURNAL])


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _clear_folders(parent: Path, pattern: str) -> None:
    for folder in _folders(parent, pattern):
        clear_run(folder)
        remove_if_empty(folder)
    remove_if_empty(parent)


def _folders(parent: Path, pattern: str) -> Iterator[Path]:
    for path in parent.glob("*"):
        if re.fullmatch(pattern, path.name) and path.is_dir() and not path.is_symlink():
            yield path
