"""rounds.jsonl: a line for each finished round.

A round is finished once its result.json exists, which holds the same line. So the journal is only
an index, and a line that was torn or never written is restored from the round's folder.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tensorsoak_judge.report import REPORT, RESULT
from tensorsoak_judge.support import BadInputError
from tensorsoak_loadgen.soak.results import Round, RoundsResult, RunOutcome, RunResult
from tensorsoak_loadgen.soak.schedule import SoakSchedule
from tensorsoak_loadgen.soak.state import folders

ROUNDS_WITH_SAMPLES = 100
"""A round that passed loses its samples once this many rounds have followed it."""


def finished_rounds(out: Path, schedule: SoakSchedule) -> Iterator[Round]:
    """Yields them in order, and repairs the journal."""
    path, last, sound_bytes = out / folders.JOURNAL, None, 0
    with suppress(FileNotFoundError), path.open("rb") as file:
        for line in file:
            stored = Round.parse(line)
            if not (stored and line.endswith(b"\n") and _follows(schedule, last, stored)):
                break
            last, sound_bytes = stored, sound_bytes + len(line)
            yield stored
    unlisted = list(_rounds_in_folders(out, schedule, last))
    if (found := (last.number if last else 0) + len(unlisted)) < _known_to_have_finished(out):
        # Running it again would replace its outcome, and that of every round after it.
        raise BadInputError(
            f"--resume: round {found + 1} was finished, but neither {path} nor the round's"
            " result.json holds it now: restore one of them, or choose another folder"
        )
    if path.exists() and sound_bytes < path.stat().st_size:
        os.truncate(path, sound_bytes)
    for stored in unlisted:
        close_round(out, schedule, stored)
        yield stored


def close_round(out: Path, schedule: SoakSchedule, finished: Round) -> None:
    """Tidies up, then adds the round to the journal. After a kill, the next runner does both."""
    folders.remove(out / str(finished.folder), [folders.CHECKPOINT])
    old_number = finished.number - ROUNDS_WITH_SAMPLES
    for old in {out / folders.round_folder(old_number, entry) for entry in schedule.entries}:
        result = RunResult.read(old / RESULT)
        if result and result.outcome is RunOutcome.PASSED and not (old / REPORT).exists():
            folders.remove(old, folders.SAMPLE_FILES)
    try:
        with (out / folders.JOURNAL).open("a") as file:
            file.write(finished.to_json(None))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise BadInputError(f"cannot write {out / folders.JOURNAL}: {error.strerror}") from None


def _follows(schedule: SoakSchedule, last: Round | None, stored: Round) -> bool:
    """Whether a round that was read from a file is the one that the schedule has next."""
    if not (entry := schedule.after(last)):
        return False
    number = last.number + 1 if last else 1
    due = (number, entry.index, entry.key, folders.round_folder(number, entry))
    return (stored.number, stored.entry_index, stored.key, stored.folder) == due


def _rounds_in_folders(out: Path, schedule: SoakSchedule, last: Round | None) -> Iterator[Round]:
    while entry := schedule.after(last):
        folder = out / folders.round_folder(last.number + 1 if last else 1, entry)
        result = RunResult.read(folder / RESULT)
        if not (result and result.round and _follows(schedule, last, result.round)):
            return
        yield (last := result.round)


def _known_to_have_finished(out: Path) -> int:
    """The rounds that the summary counts, or all before the last that was begun, if more."""
    summary = RoundsResult.read(out / RESULT)
    begun = filter(folders.holds_attempt, folders.rounds_in(out))
    last_begun = max((int(folder.name.partition("-")[0]) for folder in begun), default=0)
    return max(summary.rounds if summary else 0, last_begun - 1)
