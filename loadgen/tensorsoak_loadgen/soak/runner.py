"""A soak from end to end: take its folder, find out what that holds, and start or go on."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from tensorsoak_judge.support import BadInputError, Interruption, Note, claim_folder
from tensorsoak_loadgen.scenario.model import ServiceSettings
from tensorsoak_loadgen.soak.comparison import Comparison, stored_ending
from tensorsoak_loadgen.soak.context import Ending, Sitting
from tensorsoak_loadgen.soak.evidence import Soak
from tensorsoak_loadgen.soak.metrics import exported
from tensorsoak_loadgen.soak.rounds import Rounds
from tensorsoak_loadgen.soak.services import Host, settings_at
from tensorsoak_loadgen.soak.state import folders
from tensorsoak_loadgen.soak.state import results as stored
from tensorsoak_loadgen.soak.state.checkpoint import CHECKPOINT
from tensorsoak_loadgen.soak.state.manifest import (
    Manifest,
    asked_of,
    difference,
    read_manifest,
    write_manifest,
)

_OWN_FILES = (*folders.RUN_FILES, CHECKPOINT, folders.MANIFEST, folders.JOURNAL)


def run_soak(soak: Soak, note: Note, show: Callable[[str], None]) -> Ending:
    out, url, earlier = soak.out, soak.plans[0].url, None
    with ExitStack() as stack:
        if out:
            stack.enter_context(folders.locked(out))
        if out and soak.resume:
            earlier = read_manifest(out)
            if earlier and (differs := difference(earlier.asked, asked_of(soak))):
                raise stored.other_soak(out, differs)
            if not earlier and any(os.path.lexists(out / name) for name in _OWN_FILES):
                return _without_manifest(soak, out)
        manifest = earlier or Manifest(
            asked_of(soak), settings_at(url) if url else ServiceSettings()
        )
        interruption = stack.enter_context(Interruption())
        interruption.held = True  # A signal takes effect only where that is allowed.
        host = stack.enter_context(closing(Host(soak.plans, manifest.sender, manifest.usual)))
        sitting = Sitting(soak, manifest, bool(earlier), host, interruption, note, show)
        work = Rounds(sitting) if soak.has_rounds else Comparison(sitting)
        stack.enter_context(exported(work.metrics, soak.metrics_address, note))
        is_new = out and not earlier
        if out and is_new:
            _claim(soak, out, work.folders)
            write_manifest(out, manifest)
        try:
            ending = work.run()
        except BadInputError:
            if out and is_new:
                _give_up_if_unused(out, work.folders, soak.has_rounds)
            raise
        with suppress(KeyboardInterrupt), interruption.allowed():
            work.metrics.wait_to_report_a_surprise(note)
        return ending


def _without_manifest(soak: Soak, out: Path) -> Ending:
    """A soak of release 0.1.0 left none."""
    if not (runs := stored.finished_runs_in(out)):
        raise BadInputError(
            f"--resume: {out} holds no finished soak, and no {folders.MANIFEST} to go on from:"
            " choose another folder"
        )
    if soak.has_rounds:
        raise stored.other_soak(out, "its rounds: it ran one scenario once")
    stored.check_same_plan(out, runs, soak.plans[0])
    return stored_ending(out, soak.plans[0], runs)


def _claim(soak: Soak, out: Path, of_runs: Sequence[Path]) -> None:
    """Removes an earlier soak's files, which would pass for this one's, or refuses to."""
    claimed = dict.fromkeys([out, *of_runs])
    for folder in claimed:
        claim_folder(folder, _OWN_FILES, soak.overwrite)
    had_rounds = (out / folders.JOURNAL).exists() or (out / folders.MANIFEST).exists()
    if soak.has_rounds and not soak.overwrite and any(folders.rounds_in(out)):
        raise BadInputError(
            f"{out} already holds {folders.ROUNDS}: choose another folder, or add --overwrite"
        )
    earlier = [out / policy for policy in stored.policies_compared_in(out)]
    stale = [folder for folder in earlier if folder not in claimed and folder.is_dir()]
    for folder in stale:
        claim_folder(folder, _OWN_FILES, soak.overwrite)
    folders.remove(out, [folders.MANIFEST])  # first, so that no half of a soak can be resumed
    for folder in [*claimed, *stale] if soak.overwrite else ():
        folders.clear_run(folder)
    if soak.overwrite and (had_rounds or soak.has_rounds):
        folders.clear_rounds(out)
    for folder in stale:
        folders.remove_if_empty(folder)


def _give_up_if_unused(out: Path, of_runs: Sequence[Path], has_rounds: bool) -> None:
    """A soak that was refused before its first sample can be put right and started again."""
    if any(map(folders.holds_a_try, folders.rounds_in(out) if has_rounds else [out, *of_runs])):
        return
    with suppress(OSError):
        if has_rounds:
            folders.remove_results(out)
            folders.clear_rounds(out)
        folders.remove(out, [folders.MANIFEST])
