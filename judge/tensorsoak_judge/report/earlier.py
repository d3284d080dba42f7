"""The leaks of an earlier run, from the folder that its `--out` filled."""

from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from tensorsoak_judge.model import storage
from tensorsoak_judge.model.recording import Series
from tensorsoak_judge.report.files import RESULT, SAMPLES
from tensorsoak_judge.report.result import JudgeResult
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.support.text import decode
from tensorsoak_judge.verdict.findings import SeriesFinding, Verdict


def read_leaks(folder: Path) -> list[SeriesFinding]:
    """Their samples are for the charts alone, and may be missing."""
    try:
        result = JudgeResult.model_validate_json(decode((folder / RESULT).read_bytes()))
    except OSError as error:
        raise BadInputError(
            f"--compare {folder}: cannot read its {RESULT} ({error.strerror}):"
            " give the folder of an earlier `judge --out`"
        ) from None
    except (ValidationError, BadInputError):
        raise BadInputError(
            f"--compare {folder}: its {RESULT} is not a result of `judge`"
        ) from None
    saved = storage.load(folder / SAMPLES) if (folder / SAMPLES).is_file() else None
    samples = {series.name: series for series in saved.series} if saved else {}
    leaks = [
        SeriesFinding(
            replace(
                samples.get(one.name, Series(one.name)),
                unit=one.unit,
                by_row=result.clock == "rows",
            ),
            Verdict.LEAK,
            one.reason,
            one.onset,
            one.rate_per_second,
        )
        for one in result.series
        if one.verdict is Verdict.LEAK and one.rate_per_second
    ]
    if not leaks:
        raise BadInputError(
            f"--compare {folder}: no series leaked in that run, whose verdict is {result.verdict},"
            " so there is no fix to prove"
        )
    return leaks
