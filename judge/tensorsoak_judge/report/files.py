"""The files that `judge --out` leaves."""

import json
from collections.abc import Sequence
from itertools import pairwise, takewhile
from pathlib import Path

from tensorsoak_judge.output import replacing
from tensorsoak_judge.recording import Role
from tensorsoak_judge.report.page import write_report
from tensorsoak_judge.report.summary import as_json
from tensorsoak_judge.request import Request
from tensorsoak_judge.samples_file import save
from tensorsoak_judge.verdict.findings import Judgement

SAMPLES, RESULT, REPORT = "samples.csv", "result.json", "report.html"
NAMES = (SAMPLES, "samples.meta.json", RESULT, REPORT)


def write_results(
    folder: Path, judgement: Judgement, request: Request, command: Sequence[str]
) -> None:
    with replacing(folder / RESULT) as file:
        file.write(json.dumps(as_json(judgement), indent=2) + "\n")
    source = Path(request.source or "")
    # The file that was read is never rewritten.
    if not (source.exists() and (folder / SAMPLES).exists() and source.samefile(folder / SAMPLES)):
        save(judgement.recording, folder / SAMPLES)
    progress = [s for s in judgement.recording.series if s.role is Role.PROGRESS]
    again = _without_out(command)
    write_report(folder / REPORT, judgement, title=request.title, command=again, context=progress)


def _without_out(command: Sequence[str]) -> list[str]:
    """Run again as it was, it would be refused the folder, or replace the report that shows it."""
    own = list(takewhile(lambda word: word != "--", command))
    kept = [
        word
        for before, word in pairwise(["", *own])
        if before != "--out" and word.partition("=")[0] not in ("--out", "--overwrite")
    ]
    return [*kept, *command[len(own) :]]
