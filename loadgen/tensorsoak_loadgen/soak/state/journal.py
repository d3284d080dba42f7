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
    path, number, sound_bytes = out / folders.JOURNAL, 1, 0
    with suppress(FileNotFoundError), path.open("rb") as file:
        for line in file:
            stored = Round.parse(line)
            if not (stored and line.endswith(b"\n") and stored.is_of(schedule.entry(number))):
                break
            number, sound_bytes = number + 1, sound_bytes + len(line)
            yield stored
    unlisted = []
    while (entry := schedule.entry(number)) and (run := RunResult.read(out / entry.path / RESULT)):
        if not (run.round and run.round.is_of(entry)):
            break
        unlisted.append(run.round)
        number += 1
    if number <= _known_to_have_finished(out):
        # Running it again would replace its outcome, and that of every round after it.
        raise BadInputError(
            f"--resume: round {number} was finished, but neither {path} nor the round's"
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
    if (number := finished.number - ROUNDS_WITH_SAMPLES) > 0 and (entry := schedule.entry(number)):
        result = RunResult.read((old := out / entry.path) / RESULT)
        if result and result.outcome is RunOutcome.PASSED and not (old / REPORT).exists():
            folders.remove(old, folders.SAMPLE_FILES)
    try:
        with (out / folders.JOURNAL).open("a") as file:
            file.write(finished.to_json(None))
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        raise BadInputError(f"cannot write {out / folders.JOURNAL}: {error.strerror}") from None


def _known_to_have_finished(out: Path) -> int:
    """The rounds that the summary counts, or all before the last that was begun, if more."""
    summary = RoundsResult.read(out / RESULT)
    begun = filter(folders.holds_attempt, folders.rounds_in(out))
    last_begun = max((int(folder.name.partition("-")[0]) for folder in begun), default=0)
    return max(summary.rounds if summary else 0, last_begun - 1)
