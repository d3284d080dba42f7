"""The names of the files and folders in a soak's --out, and how they are moved and removed."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from tensorsoak_judge.model import description_of
from tensorsoak_judge.report import REPORT, RESULT, SAMPLES
from tensorsoak_judge.support import JUNIT, make_folder, partial_of, sync_folder
from tensorsoak_loadgen.soak.schedule import ROUNDS

MANIFEST, CHECKPOINT, JOURNAL = "resume.json", "checkpoint.json", "rounds.jsonl"
INTERRUPTED = "interrupted"
SAMPLE_FILES = (SAMPLES, description_of(Path(SAMPLES)).name)
RESULT_FILES = (RESULT, REPORT, JUNIT)
ATTEMPT_FILES = (*SAMPLE_FILES, *RESULT_FILES, CHECKPOINT)
SOAK_FILES = (*ATTEMPT_FILES, MANIFEST, JOURNAL)
_ROUND_NAME, _ATTEMPT_NAME = r"\d{6,}-.*", r"\d+"


def rounds_in(out: Path) -> Iterator[Path]:
    return _folders(out / ROUNDS, _ROUND_NAME)


def create(folder: Path) -> None:
    make_folder(folder)
    sync_folder(folder.parent)


def holds_attempt(folder: Path) -> bool:
    return any((folder / name).exists() for name in ATTEMPT_FILES)


def set_attempt_aside(folder: Path) -> Path:
    """Moves it to interrupted/N, and returns that. The large report and the checkpoint go."""
    # The folder gets its number last, so that a kill cannot spread one attempt over two folders.
    create(moving := folder / INTERRUPTED / "0")
    remove(folder, [CHECKPOINT, REPORT])
    for name in (*RESULT_FILES, *SAMPLE_FILES):
        with suppress(FileNotFoundError):
            (folder / name).replace(moving / name)
    numbered = (moving.with_name(str(number)) for number in count(1))
    kept = moving.rename(next(path for path in numbered if not path.exists()))
    sync_folder(kept.parent)
    return kept


def count_interrupted_attempts(folder: Path) -> int:
    return sum(1 for _ in _folders(folder / INTERRUPTED, _ATTEMPT_NAME))


def remove(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)
        partial_of(folder / name).unlink(missing_ok=True)


def clear_run(folder: Path) -> None:
    """Removes the files of a run and of its interrupted attempts. Any other files stay."""
    remove(folder, ATTEMPT_FILES)
    _clear_folders(folder / INTERRUPTED, _ATTEMPT_NAME)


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
