"""A saved answer of Prometheus's /api/v1/query_range."""

import re

from pydantic import ValidationError

from tensorsoak_judge.model.recording import Recording, Series
from tensorsoak_judge.sources.classify.metrics import with_meaning
from tensorsoak_judge.sources.files.cells import head_of
from tensorsoak_judge.sources.prometheus import matrix
from tensorsoak_judge.sources.prometheus.response import ApiResponse
from tensorsoak_judge.sources.selection import SeriesSelection
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.support.printing import Note

_SIGNATURE = re.compile(r'"(resultType|errorType)"\s*:|"result"\s*:\s*\[\s*\{\s*"metric"')


def recognises(text: str) -> bool:
    head = head_of(text).lstrip()
    starts = re.match(r'\{\s*"(status|data|error|errorType|warnings|infos|isPartial)"\s*:', head)
    return bool(starts and _SIGNATURE.search(head))


def read(text: str, selection: SeriesSelection, note: Note) -> Recording:
    try:
        answer = ApiResponse.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(map(str, (*first["loc"], first["msg"])))
        raise BadInputError(f"it is not one whole answer of Prometheus: {cause}") from None
    if answer.status != "success":
        raise BadInputError(f"its status is {answer.status!r}, not 'success': {answer.error[:500]}")
    notes, warnings = matrix.remarks_of(answer)
    rows = matrix.rows_of(answer)
    if not rows:
        raise BadInputError("; ".join(["its query matched no series with a number", *warnings]))
    if len(rows) > matrix.MAX_SERIES:
        raise BadInputError(
            f"it has {len(rows):,} series, and the limit is {matrix.MAX_SERIES}:"
            " narrow its query by label"
        )
    scraped = map(matrix.without_repeats, rows)
    series = [with_meaning(Series(row.name, row.times, row.values)) for row in scraped]
    if sum(len(one.times) for one in series) < sum(len(row.times) for row in rows):
        notes.append("the step is finer than the scrapes, so repeated values count once")
    for remark in notes:
        note(remark)
    return matrix.to_recording(series, warnings, selection)
