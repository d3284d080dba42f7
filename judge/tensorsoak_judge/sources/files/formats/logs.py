"""What the readers of logs share."""

from collections.abc import Iterable, Iterator, Sequence

from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.sources.files.cells import Cells, Row, to_columns
from tensorsoak_judge.support.printing import Note

KIBIBYTES = Series("", role=Role.MEMORY, unit=Unit.BYTES, scale=1 << 10)
MEBIBYTES = Series("", role=Role.MEMORY, unit=Unit.BYTES, scale=1 << 20)


def log_columns(names: Sequence[str], rows: Iterable[Row], note: Note) -> list[Cells]:
    """A row with no cells is a line that is not in the file's form, as when it was cut off."""

    def whole_rows() -> Iterator[Row]:
        broken = first = 0
        for line, cells in rows:
            if cells:
                yield line, cells
            else:
                broken, first = broken + 1, first or line
        if broken:
            note(f"lines with no whole sample are left out: {broken:,}, from line {first}")

    return to_columns(names, whole_rows())
