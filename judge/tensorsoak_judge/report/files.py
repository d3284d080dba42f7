"""The files that `judge --out` leaves."""

import json
from collections.abc import Sequence
from pathlib import Path

from tensorsoak_judge.recording import Role, Series
from tensorsoak_judge.report.page import write_report
from tensorsoak_judge.report.summary import as_json
from tensorsoak_judge.verdict.findings import Judgement

SAMPLES, RESULT, REPORT = "samples.csv", "result.json", "report.html"
NAMES = (SAMPLES, "samples.meta.json", RESULT, REPORT)


def write_results(
    folder: Path, judgement: Judgement, series: Sequence[Series], title: str, command: Sequence[str]
) -> None:
    (folder / RESULT).write_text(json.dumps(as_json(judgement), indent=2) + "\n")
    progress = [s for s in series if s.role is Role.PROGRESS]
    write_report(
        folder / REPORT, judgement, title=title, command=_without_out(command), context=progress
    )


def _without_out(command: Sequence[str]) -> list[str]:
    """Run again as it was, it would be refused the folder, or replace the report that shows it."""
    return [
        word
        for before, word in zip(["", *command], command, strict=False)
        if before != "--out" and word.partition("=")[0] not in ("--out", "--overwrite")
    ]
