"""psrecord's --log, plain or as CSV. What it calls MB is MiB."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tensorsoak_judge.model.recording import Series
from tensorsoak_judge.sources.classify.columns import MEASURE
from tensorsoak_judge.sources.files.cells import Row, TextTable, head_of, numbered_lines
from tensorsoak_judge.sources.files.formats.logs import MEBIBYTES, log_columns
from tensorsoak_judge.support.printing import Note

_HEADER = re.compile(r"^\s*#\s*Elapsed\stime\s+CPU\s\(%\)\s+Real\s\(MB\)\s+Virtual\s\(MB\)", re.M)
_NAMES = ["Elapsed time (s)", "CPU (%)", "Real (MB)", "Virtual (MB)"]
_MEMORY = (*_NAMES[2:], "mem_real", "mem_virtual")


def recognises(text: str) -> bool:
    return bool(_HEADER.search(head_of(text)))


def read(text: str, note: Note) -> TextTable:
    return TextTable(log_columns(_NAMES, _rows(text), note), clock=_NAMES[0], keys=(), known=_known)


def refine(table: TextTable) -> TextTable | None:
    is_its_csv = table.names[:5] == ["elapsed_time", "nproc", "cpu", "mem_real", "mem_virtual"]
    return replace(table, clock="elapsed_time", keys=(), known=_known) if is_its_csv else None


def _known(name: str) -> Series:
    return MEBIBYTES if name in _MEMORY else Series(name, left_out=MEASURE)


def _rows(text: str) -> Iterator[Row]:
    for line, words in numbered_lines(text):
        cells = words.split()[: len(_NAMES)]
        if len(cells) == len(_NAMES) and all(re.fullmatch(r"\d+\.\d+", cell) for cell in cells):
            if float(cells[2]):  # A process that has just exited has no memory.
                yield line, cells
        elif cells and not cells[0].startswith("#"):
            yield line, []
