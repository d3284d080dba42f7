"""Adds what the tracers reported to the recording of their tree."""

import linecache
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tensorsoak_judge.model.labels import join_name
from tensorsoak_judge.model.recording import Floats, Recording, Role, Series, Unit
from tensorsoak_judge.model.tracing import AllocationSite, Frame, Pool, Traced
from tensorsoak_judge.sources.process.allocations.coverage import Coverage, coverage_of
from tensorsoak_judge.sources.process.allocations.site_table import RawFrame
from tensorsoak_judge.sources.process.allocations.trace import (
    BYTES,
    TENSORS,
    TOTALS,
    SiteKey,
    Trace,
)
from tensorsoak_judge.sources.process.curve import growth_of
from tensorsoak_judge.sources.process.member import Measure

# Every site that gains this much is judged. Of the others, only those that gained most are.
LARGE_GAIN_BYTES = 256 << 10
SMALL_SITES_PER_PROCESS, SMALL_SITES_PER_RUN = 12, 60
# So that the two units can be ranked together.
BYTES_PER_TENSOR = 16 << 10
LONGEST_SOURCE = 200
# A sample of the tree may be read this many seconds after its time.
CLOCK_TOLERANCE = 0.1

_SITES = {BYTES: ("site_bytes", Unit.BYTES), TENSORS: ("site_tensors", Unit.COUNT)}
METRICS = [row[0] for row in (*_SITES.values(), *TOTALS.values())]
_SUPERSEDED = "--where judges Node by its heap after collection, and its memory outside the heap"
_ROLLED_OVER = "every tensor leaks once the IDs have rolled over"


def with_allocations(
    recording: Recording,
    traces: Sequence[Trace],
    executables: Mapping[int, str],
    earlier: Sequence[Series],
) -> Recording:
    """Each site among the `earlier` run's leaks gets a series, even if nothing of it is live."""
    # A process that execs has a trace for each program.
    longest = {one.pid: one for one in sorted(traces, key=lambda one: len(one.times))}
    measured = [_before_exit(one, longest) for one in recording.series]
    memories = (one for one in measured if one.metric == Measure.MEMORY and one.target)
    residents = {int(one.labels["pid"]): one for one in memories}
    known = (_Process(longest[pid], one) for pid, one in residents.items() if pid in longest)
    processes = {one.resident.target: one for one in known if len(one.times)}
    coverage = coverage_of(residents, longest, executables)

    sites = [process.site(key) for process, key in _growing_sites([*processes.values()])]
    sites += [one for process in processes.values() for one in process.sites_like(earlier)]
    added = [one for process in processes.values() for one in process.totals()]
    added += {one.name: one for one in sites}.values()
    kept = [_revised(series, processes, coverage) for series in measured]
    return replace(
        recording,
        series=[*kept, *added],
        notes=[*recording.notes, *coverage.notes],
        warnings=[*recording.warnings, *coverage.warnings],
        is_traced=True,
    )


class _Process:
    def __init__(self, trace: Trace, resident: Series) -> None:
        self.trace, self.resident = trace, resident
        times = np.array(trace.times)
        self.times: Floats = times[times <= resident.times[-1]]
        self.worker = f"worker {trace.worker}" if trace.worker else resident.worker

    def totals(self) -> Iterator[Series]:
        for key, (metric, pool, role, unit) in TOTALS.items():
            if curve := self.trace.totals.get(key):
                name = join_name(metric, self.resident.labels)
                is_partial = self.trace.is_partial and key == BYTES
                traced = Traced(pool, None, is_partial, self.trace.has_rolled_over)
                series = self._series(name, curve.values(self.times), role, unit, traced)
                yield series.between(min(curve.since, self.times[-1]))

    def gain(self, key: SiteKey) -> float:
        if key in self.trace.pile_times:
            return np.inf
        gain = growth_of(self.trace.sites[key].values(self.times))
        return gain * BYTES_PER_TENSOR if key[0] == TENSORS else gain

    def sites_like(self, earlier: Sequence[Series]) -> Iterator[Series]:
        """A function with nothing live is taken to be fixed only if the same program ran."""
        program = self.resident.labels["program"]
        for unit, (metric, _) in _SITES.items():
            for old in (one for one in earlier if one.metric == metric):
                file, function = old.labels.get("file", ""), old.labels.get("function", "")
                alike = [
                    key
                    for key in self.trace.sites
                    if (key[0], _shown(key[1][0]), key[1][2]) == (unit, file, function)
                ]
                is_same_program = old.site and old.site.program == program
                if not alike and is_same_program and unit in self.trace.totals:
                    alike = [(unit, (file, 0, function))]
                yield from map(self.site, alike)

    def site(self, key: SiteKey) -> Series:
        trace, frame, (metric, unit) = self.trace, _frame(key[1]), _SITES[key[0]]
        labels = {"file": frame.file, "line": str(frame.line), "function": frame.function}
        site = AllocationSite(
            frame,
            _source(key[1]),
            tuple(map(_frame, trace.stacks.get(key, ()))),
            self.resident.labels["program"],
            trace.steps.get(key[0], 0),
            tuple(trace.pile_times.get(key, ())),
            key in trace.garbage_sites,
        )
        curve = trace.sites.get(key)
        values = curve.values(self.times) if curve else np.zeros(len(self.times))
        name = join_name(metric, labels | {"pid": str(trace.pid)})
        series = self._series(name, values, Role.SITE, unit, Traced(Pool.SITE, site))
        return replace(series, left_out=_ROLLED_OVER * trace.has_rolled_over)

    def _series(self, name: str, values: Floats, role: Role, unit: Unit, traced: Traced) -> Series:
        return replace(
            self.resident,
            name=name,
            times=self.times,
            values=values,
            role=role,
            unit=unit,
            is_collected=False,
            heap_sizing=self.trace.heap_sizing * (traced.pool is Pool.OUTSIDE_HEAP),
            worker=self.worker,
            traced=traced,
        )


def _growing_sites(processes: Sequence[_Process]) -> Iterator[tuple[_Process, SiteKey]]:
    gains = {(one, key): one.gain(key) for one in processes for key in one.trace.sites}
    most = min(SMALL_SITES_PER_RUN, SMALL_SITES_PER_PROCESS * len(processes))
    for rank, site in enumerate(sorted(gains, key=gains.__getitem__, reverse=True)):
        if gains[site] >= LARGE_GAIN_BYTES or (gains[site] > 0 and rank < most):
            yield site


def _before_exit(series: Series, traces: Mapping[int, Trace]) -> Series:
    """As Python exits, the tracer closes its own descriptors and threads, which is no release."""
    trace = traces.get(int(series.labels["pid"])) if series.target else None
    before = series.between(0, trace.exited_at - CLOCK_TOLERANCE) if trace else series
    return before if len(before.times) else series


def _revised(series: Series, processes: Mapping[str, _Process], coverage: Coverage) -> Series:
    if series.heap_sizing and coverage.has_v8_heap(series):
        return replace(series, left_out=_SUPERSEDED)
    process = processes.get(series.target)
    return replace(series, worker=process.worker) if process else series


def _source(frame: RawFrame) -> str:
    file, line, _ = frame
    # A script may have come from a pipe, which would block.
    text = linecache.getline(file, line) if os.path.isfile(file) else ""  # noqa: PTH113 (it never raises)
    return text.strip()[:LONGEST_SOURCE]


def _frame(frame: RawFrame) -> Frame:
    # A file's name need not be text, and a saved recording must be.
    file, function = (text.encode(errors="replace").decode() for text in (frame[0], frame[2]))
    return Frame(_shown(file), frame[1], function)


def _shown(file: str) -> str:
    """From the working directory, so that runs in two checkouts can be compared."""
    return file.removeprefix(f"{Path.cwd()}/").removeprefix("./")
