"""Any log, by the user's regular expression. Each named group is a column."""

import re
from collections.abc import Iterator

from tensorsoak_judge.sources.files.cells import Row, TextTable, to_columns
from tensorsoak_judge.sources.files.numbers import is_number
from tensorsoak_judge.support.errors import BadInputError

_TIME = "time"


def read(text: str, expression: str) -> TextTable:
    try:
        # Most other languages write a named group without the P.
        written = re.sub(r"(?<!\\)\(\?<(?![=!])", "(?P<", expression)
        pattern = re.compile(written, re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise BadInputError(f"--pattern is not a regular expression: {error}") from None
    names = list(pattern.groupindex)
    if not set(names) - {_TIME}:
        raise BadInputError(r"--pattern needs a named group to judge, as in 'rss: (?P<rss>\d+ MB)'")
    columns = to_columns(names, _rows(text, pattern, names))
    if not len(columns[0]):
        raise BadInputError(
            f"--pattern matches nothing; the first line is {text.lstrip()[:200].splitlines()[0]!r}"
        )
    # Every group was captured on purpose: text tells series apart, and numbers are judged.
    keys = [
        cells.name
        for cells in columns
        if cells.name in ("pid", "index", "gpu", "id")
        or (cells.name != _TIME and cells.sample and not cells.mostly(_starts_as_number))
    ]
    return TextTable(
        columns, "", clock=_TIME if _TIME in names else None, keys=keys, judges_all=True
    )


def _starts_as_number(text: str) -> bool:
    return is_number(text.split()[0])


def _rows(text: str, pattern: re.Pattern[str], names: list[str]) -> Iterator[Row]:
    """A match of the time alone dates the rows that follow, as `top` prints them."""
    line, counted, time = 1, 0, ""
    for match in pattern.finditer(text):
        cells = match.groupdict("")
        time = cells.pop(_TIME, "") or time
        if any(cells.values()):
            line, counted = line + text.count("\n", counted, match.start()), match.start()
            yield line, [time if name == _TIME else cells[name] for name in names]
