"""memory_profiler's mprofile_*.dat: a line for the process, and one for each child, in MiB."""

import re
from collections.abc import Iterator

from tensorsoak_judge.sources.files.cells import Row, TextTable, head_of, numbered_lines
from tensorsoak_judge.sources.files.formats.logs import MEBIBYTES, log_columns
from tensorsoak_judge.support.printing import Note

_SAMPLE = re.compile(
    r"^[ \t]*(?:MEM|CHLD[ \t]+(\d+))[ \t]+(-?\d+\.\d+)[ \t]+(\d{9,}\.\d{4,})\b", re.M
)


def recognises(text: str) -> bool:
    return bool(_SAMPLE.search(head_of(text)))


def read(text: str, note: Note) -> TextTable:
    keys = ["run"] * (len(re.findall(r"^CMDLINE ", text, re.M)) > 1)
    keys += ["process"] * ("\nCHLD" in text)
    columns = log_columns(["time", "run", "process", "memory (MiB)"], _rows(text), note)
    kept = [cells for cells in columns if cells.name not in {"run", "process"} - {*keys}]
    return TextTable(kept, clock="time", keys=keys, known=lambda _: MEBIBYTES)


def _rows(text: str) -> Iterator[Row]:
    """mprof appends to its file, so one file may hold several runs."""
    run = 0
    for line, words in numbered_lines(text):
        run += words.startswith("CMDLINE ")
        if sample := _SAMPLE.match(words):
            child, size, time = sample.groups()
            if float(size) > 0:  # A process that has just exited is written as 0 or -1.
                yield line, [time, str(run), f"child {child}" if child else "main", size]
        elif words.startswith(("MEM", "CHLD")):
            yield line, []
