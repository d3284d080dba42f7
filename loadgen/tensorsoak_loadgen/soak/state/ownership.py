"""Takes --out for one runner, and clears an earlier soak out of it for --overwrite."""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tensorsoak_judge.report import RESULT
from tensorsoak_judge.support import BadInputError, claim_folder, make_folder
from tensorsoak_loadgen.soak.config import SoakConfig
from tensorsoak_loadgen.soak.results import PoliciesResult
from tensorsoak_loadgen.soak.schedule import ROUNDS
from tensorsoak_loadgen.soak.state import folders
from tensorsoak_loadgen.soak.state.manifest import Manifest


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """The lock is on the folder itself, so it needs no disk space, and ends with its process."""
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


@contextmanager
def claimed(config: SoakConfig, out: Path, manifest: Manifest) -> Iterator[None]:
    """Starts a new soak in `out`.

    If the soak is refused before its first sample, its files are removed again, so that the
    corrected command needs no --overwrite.
    """
    policies = config.policies if len(config.policies) > 1 and not config.has_rounds else ()
    own = [out, *(out / policy for policy in policies)]
    _clear_earlier_soak(config, out, own)
    manifest.write(out / folders.MANIFEST)
    try:
        yield
    except BadInputError:
        runs = folders.rounds_in(out) if config.has_rounds else own[1:] or own
        if not any(map(folders.holds_attempt, runs)):
            with suppress(OSError):
                folders.remove(out, [*folders.RESULT_FILES, folders.MANIFEST])
                if config.has_rounds:
                    folders.clear_rounds(out)
        raise


def _clear_earlier_soak(config: SoakConfig, out: Path, own: Sequence[Path]) -> None:
    """Its files would pass for this soak's. Without --overwrite, they are a reason to refuse."""
    # A folder that only shares a policy's name, and is not in the earlier result, is the user's.
    comparison = PoliciesResult.read(out / RESULT)
    earlier = [out / run.policy for run in comparison.runs] if comparison else []
    stale = [folder for folder in earlier if folder not in own and folder.is_dir()]
    for folder in [*own, *stale]:
        claim_folder(folder, folders.SOAK_FILES, config.overwrite)
    if not config.overwrite:
        if config.has_rounds and any(folders.rounds_in(out)):
            raise BadInputError(
                f"{out} already holds {ROUNDS}: choose another folder, or add --overwrite"
            )
        return
    had_rounds = (out / folders.JOURNAL).exists() or (out / folders.MANIFEST).exists()
    folders.remove(out, [folders.MANIFEST])  # First, so that a half-removed soak cannot be resumed.
    for folder in [*own, *stale]:
        folders.clear_run(folder)
    if had_rounds or config.has_rounds:
        folders.clear_rounds(out)
    for folder in stale:
        folders.remove_if_empty(folder)
