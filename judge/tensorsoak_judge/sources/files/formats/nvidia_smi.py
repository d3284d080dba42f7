"""`nvidia-smi --query-gpu` or `--query-compute-apps` with `--format=csv`: a row for each GPU."""

import re
from dataclasses import replace

from tensorsoak_judge.model.recording import Role, Series
from tensorsoak_judge.sources.classify.columns import MEASURE
from tensorsoak_judge.sources.files.cells import TextTable
from tensorsoak_judge.sources.files.formats.logs import MEBIBYTES

_MEMORY = re.compile(r"(memory\.(used|free)|used_(gpu_)?memory)( \[MiB\])?")
_GPUS = ("index", "uuid", "gpu_uuid", "pci.bus_id", "gpu_bus_id", "serial", "name", "gpu_name")


def refine(table: TextTable) -> TextTable | None:
    if not any(_MEMORY.fullmatch(name) and name != "used_memory" for name in table.names):
        return None
    varying = [
        cells.name for cells in table.columns if cells.name in _GPUS and len(cells.coded[0]) > 1
    ]
    keys = sorted(varying, key=_GPUS.index)[:1] + [name for name in table.names if name == "pid"]
    # Drop the fields in other units, such as `11.80 W`, and the GPU's other identifiers.
    columns = [
        cells
        for cells in table.columns
        if cells.name in keys
        or not re.search(r"\[(?!MiB|%).*\]|^(index|name|.*uuid|.*bus_id)$", cells.name)
    ]
    return replace(table, columns=columns, keys=keys, known=_known)


def _known(name: str) -> Series:
    if not (memory := _MEMORY.fullmatch(name)):
        return Series(name, left_out=MEASURE)
    return replace(MEBIBYTES, role=Role.FREE_MEMORY) if memory[2] == "free" else MEBIBYTES
