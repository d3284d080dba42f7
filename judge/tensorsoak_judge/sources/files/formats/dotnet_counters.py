"""`dotnet-counters collect --format csv`: a row for each counter and time."""

import re
from dataclasses import replace

from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.sources.classify.columns import MEASURE
from tensorsoak_judge.sources.classify.name_patterns import bytes_per_unit
from tensorsoak_judge.sources.files.cells import TextTable

_HEADER = ["timestamp", "provider", "counter name", "counter type", "mean/increment"]
# The names up to .NET 8, then those from .NET 9 on. The young generations hold garbage.
_MEMORY = re.compile(
    r"Working Set|GC Heap Size|GC Committed Bytes|(Gen 2|LOH|POH.*) Size"
    r"|working_set|committed_size|last_collection\.heap\.size(?!.*gen[01])"
)
_RESOURCES = re.compile(
    r"Thread Count|Queue Length|Active Timers|Assemblies Loaded|Current .*Connections"
    r"|(thread|timer|assembly)\.count(?!.* / )|queue\.length(?!.* / )|(active|open)_connections"
)


def refine(table: TextTable) -> TextTable | None:
    by_name = {cells.name.lower(): cells for cells in table.columns}
    if not by_name.keys() >= set(_HEADER):
        return None
    time, provider, counter, kind, value = (by_name[name] for name in _HEADER)
    # Braces would be read as labels, and only say what is counted, as in `({thread})`.
    counter = replace(counter, name="metric", joined=re.sub(r"[{}]", "", counter.joined))
    # A program's own gauges are classified by their names, as a CSV's columns are.
    own = {
        name.strip()
        for source, name, its_kind in zip(provider, counter, kind, strict=True)
        if its_kind.strip() == "Metric" and not source.strip().startswith(("System.", "Microsoft"))
    }
    return replace(
        table,
        columns=[time, counter, replace(value, name="value")],
        clock=time.name,
        keys=["metric"],
        known=lambda name: None if name in own else _known(name),
    )


def _known(name: str) -> Series:
    if _MEMORY.search(name) and (scale := bytes_per_unit(name)):
        return Series(name, role=Role.MEMORY, unit=Unit.BYTES, scale=scale)
    if _RESOURCES.search(name):
        return Series(name, role=Role.RESOURCE, unit=Unit.COUNT)
    return Series(name, left_out=MEASURE)
