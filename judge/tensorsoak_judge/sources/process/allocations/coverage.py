"""What the tracers missed. A run is not clean if they missed what it is judged by."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from tensorsoak_judge.model.recording import BRIEF_SECONDS, Series
from tensorsoak_judge.sources.process.allocations.trace import Trace
from tensorsoak_judge.support.units import format_duration, format_size

# A gap in the snapshots counts if it is this long, and this share of its process's life.
LEAST_GAP_SECONDS, LEAST_GAP_SHARE = 5.0, 0.1
# A process whose resident memory gains less than this was only waiting.
IDLE_BYTES = 512 << 10
# Freeing less garbage than this is not worth a note.
NOTABLE_GARBAGE = 5 << 20

_PYTHON, _NODE = re.compile(r"python[\d.]*t?"), re.compile(r"node(js)?")
_LOADING = {
    _PYTHON: "run it without -I, -E or -S, and add to PYTHONPATH instead of replacing it",
    _NODE: "add to NODE_OPTIONS instead of replacing it",
}


@dataclass
class Coverage:
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    v8_heaps: dict[str, bool] = field(default_factory=dict)
    """By the target of each V8 process: whether its heap was traced to the end."""

    def has_v8_heap(self, resident: Series) -> bool:
        """For a total: whether all of its parts have."""
        if resident.is_total:
            return bool(self.v8_heaps) and all(self.v8_heaps.values())
        return self.v8_heaps.get(resident.target, False)


def coverage_of(
    residents: Mapping[int, Series], traces: Mapping[int, Trace], executables: Mapping[int, str]
) -> Coverage:
    """All three are by pid. `residents` are the series of resident memory."""
    coverage, others = Coverage(), []
    for pid, resident in residents.items():
        trace, name = traces.get(pid), f"{resident.labels['program']} ({resident.target})"
        lasts = not resident.is_child or np.ptp(resident.times) > BRIEF_SECONDS
        executable = executables.get(pid, "")
        loading = [advice for form, advice in _LOADING.items() if form.fullmatch(executable)]
        is_whole = False
        if trace and trace.error:
            coverage.warnings.append(f"the tracing of {name} failed: {trace.error}")
        elif trace and (loading or (trace.times[-1:] and _is_to_the_end(trace, resident))):
            is_whole = _note_gaps(coverage, name, trace, resident) and bool(trace.times)
        elif lasts and loading:
            coverage.warnings.append(f"{name} is not traced: {loading[0]}")
        elif lasts:
            others.append(resident.labels["program"])
        if trace:
            _note_findings(coverage, name, trace)
        if resident.heap_sizing and (lasts or is_whole):
            coverage.v8_heaps[resident.target] = is_whole
    if others:
        programs = ", ".join(dict.fromkeys(others))
        coverage.notes.append(f"not Python or Node, and so judged without sites: {programs}")
    return coverage


def _is_to_the_end(trace: Trace, resident: Series) -> bool:
    """It is not, if the interpreter made way for another program."""
    return bool(resident.times[-1] - trace.times[-1] < LEAST_GAP_SECONDS)


def _note_gaps(coverage: Coverage, name: str, trace: Trace, resident: Series) -> bool:
    """Whether the later half of its life, which shows a leak, has no gap in the snapshots."""
    born, ended = resident.times[0], resident.times[-1]
    times = np.clip([born, *trace.times, ended], born, ended)
    gaps = np.diff(times)
    usual = float(np.median(gaps)) if len(gaps) > 2 else 0.0
    least = max(LEAST_GAP_SECONDS, LEAST_GAP_SHARE * (ended - born), 3 * usual)
    is_whole = True
    for start, end in ((times[i], times[i + 1]) for i in np.flatnonzero(gaps > least)):
        text = f"{name} has no sites from {format_duration(start)} to {format_duration(end)}"
        is_late = end > (born + ended) / 2
        is_whole &= not is_late
        meanwhile = resident.between(start + BRIEF_SECONDS, end).values
        if not is_late:
            coverage.notes.append(f"{text}, as it was starting or importing")
        elif (
            len(meanwhile)
            and meanwhile.max() - meanwhile[0] < IDLE_BYTES
            and end < trace.closed_at + BRIEF_SECONDS
        ):
            coverage.notes.append(f"{text}, while it waited and its resident memory was level")
        else:
            coverage.warnings.append(f"{text}, so a leak may be missed: run it for longer")
    return is_whole


def _note_findings(coverage: Coverage, name: str, trace: Trace) -> None:
    if trace.has_rolled_over:
        coverage.warnings.append(f"the tensor IDs of {name} have rolled over")
    if trace.garbage >= NOTABLE_GARBAGE and not trace.pile_times:
        (coverage.warnings if trace.had_pile else coverage.notes).append(
            f"--where collected {format_size(trace.garbage)} of reference cycles in {name}."
            " Without it they wait for Python's own collector, and may look like a leak"
        )
