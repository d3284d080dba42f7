"""The files that `judge --out` leaves."""

import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, takewhile
from pathlib import Path

from tensorsoak_judge.model.storage import save
from tensorsoak_judge.report.advice import next_step
from tensorsoak_judge.report.junit_cases import junit_cases
from tensorsoak_judge.report.layout import judgement_page
from tensorsoak_judge.report.page import write_page
from tensorsoak_judge.report.result import as_json
from tensorsoak_judge.report.statements import LIMIT, Fact
from tensorsoak_judge.support.files import replacing
from tensorsoak_judge.support.junit import JUNIT, write_junit
from tensorsoak_judge.support.redaction import without_credentials
from tensorsoak_judge.verdict.findings import Judgement, Verdict

SAMPLES, RESULT, REPORT = "samples.csv", "result.json", "report.html"
NAMES = (SAMPLES, "samples.meta.json", RESULT, REPORT, JUNIT)


def write_results(
    folder: Path, judgement: Judgement, title: str, command: Sequence[str], source: Path
) -> None:
    with replacing(folder / RESULT) as file:
        file.write(json.dumps(as_json(judgement), indent=2) + "\n")
    write_junit(folder / JUNIT, "tensorsoak judge", list(junit_cases(judgement, title)))
    # The file that was read is never rewritten.
    if not (source.exists() and (folder / SAMPLES).exists() and source.samefile(folder / SAMPLES)):
        save(judgement.recording, folder / SAMPLES)
    page = judgement_page(judgement, without_credentials(title), without_out(command))
    leaks = [found for found in judgement.series if found.verdict is Verdict.LEAK]
    has_limit = any(word.partition("=")[0] == "--limit" for word in _own_words(command))
    if leaks and not has_limit and all(found.seconds_to_limit is None for found in leaks):
        page = replace(page, about=[Fact(LIMIT, "not known without --limit"), *page.about])
    write_page(folder / REPORT, replace(page, next_step=next_step(judgement)))


def _own_words(command: Sequence[str]) -> list[str]:
    return list(takewhile(lambda word: word != "--", command))


def without_out(command: Sequence[str]) -> list[str]:
    """Run again as it was, it would be refused the folder, or replace the report that shows it."""
    own = _own_words(command)
    kept = [
        word
        for before, word in pairwise(["", *own])
        if before != "--out" and word.partition("=")[0] not in ("--out", "--overwrite")
    ]
    return [*kept, *command[len(own) :]]
