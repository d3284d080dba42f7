"""One column of a CSV file, still as text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from tensorsoak_judge.errors import BadInputError

MISSING = frozenset(
    {"", "-", "--", "\u2013", "\u2014", "?", "na", "n/a", "null", "nil", "none", "\\n", "no data"}
    | {"undefined", "nan", "inf", "+inf", "-inf", "infinity", "-infinity", "∞"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!"}
)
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
        spread = self.texts[:: len(self.texts) // _SAMPLE_SIZE + 1]
        if any(map(_is_missing, spread)):
            filled = [text for text in self.texts if not _is_missing(text)]
            spread = filled[:: len(filled) // _SAMPLE_SIZE + 1]
        return [text.strip() for text in spread]

    def missing_rows(self) -> set[int]:
        return {row for row, text in enumerate(self.texts) if _is_missing(text)}

    def without(self, rows: set[int]) -> "Cells":
        kept = [row for row in range(len(self.texts)) if row not in rows]
        return Cells(
            self.name, [self.texts[row] for row in kept], [self.lines[row] for row in kept]
        )

    def mostly(self, test: Callable[[str], object]) -> bool:
        return sum(bool(test(text)) for text in self.sample) > len(self.sample) / 2

    def row_at(self, offset: int) -> int:
        """Of an offset into `joined`."""
        return self.joined.count("\n", 0, offset)

    def error(self, row: int, problem: str) -> BadInputError:
        text = self.texts[row].strip()
        shown = text if len(text) <= 40 else f"{text[:40]}..."
        return BadInputError(f"line {self.lines[row]}, column {self.name!r}: {shown!r} {problem}")


def _is_missing(text: str) -> bool:
    return text.strip().lower() in MISSING
