"""One column of a CSV file, still as text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from tensorsoak_loadgen.series import BadInputError

MISSING = frozenset(
    ("", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "#na", "nan", "null", "nil", "none", "\\n")  # noqa: RUF001
) | {"undefined", "no data", "inf", "+inf", "-inf", "infinity", "-infinity", "∞"}
_SAMPLE_SIZE = 200


@dataclass(frozen=True, eq=False)
class Cells:
    name: str
    texts: list[str]
    lines: Sequence[int]

    @cached_property
    def joined(self) -> str:
        """A line for each cell, so that one call of a regular expression covers the column."""
        joined = "\n".join(self.texts)
        if joined.count("\n") >= len(self.texts):
            return "\n".join(text.replace("\n", " ") for text in self.texts)
        return joined

    @cached_property
    def sample(self) -> list[str]:
        """Some of the cells that hold something, from all along the column."""
        filled = list(filter(None, self.texts))
        spread = filled[:: len(filled) // _SAMPLE_SIZE + 1]
        return [text.strip() for text in spread if text.strip().lower() not in MISSING]

    def mostly(self, test: Callable[[str], object]) -> bool:
        return sum(bool(test(text)) for text in self.sample) > len(self.sample) / 2

    def row_at(self, offset: int) -> int:
        """Of an offset into `joined`."""
        return self.joined.count("\n", 0, offset)

    def error(self, row: int, problem: str) -> BadInputError:
        text = self.texts[row].strip()
        shown = text if len(text) <= 40 else f"{text[:40]}..."
        return BadInputError(f"line {self.lines[row]}, column {self.name!r}: {shown!r} {problem}")
