"""What the readers of logs share."""

from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.support.printing import Note

KIBIBYTES = Series("", role=Role.MEMORY, unit=Unit.BYTES, scale=1 << 10)
MEBIBYTES = Series("", role=Role.MEMORY, unit=Unit.BYTES, scale=1 << 20)


class SkippedLines:
    """Counts the lines that are not in the file's form, such as a last one that was cut off."""

    def __init__(self) -> None:
        self.count = self._first = 0

    def add(self, line: int) -> None:
        self.count += 1
        self._first = self._first or line

    def report(self, note: Note) -> None:
        if self.count:
            note(
                f"lines with no whole sample are left out: {self.count:,}, from line {self._first}"
            )
