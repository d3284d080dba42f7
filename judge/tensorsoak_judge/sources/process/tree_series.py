"""The series of a tree: one for each process and measure, their sum, and how many there are."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorsoak_judge.model.labels import join_name, split_name
from tensorsoak_judge.model.recording import (
    BRIEF_SECONDS,
    Floats,
    Role,
    Series,
    Unit,
    end_of_start_up,
)
from tensorsoak_judge.sources.process.curve import lows_of
from tensorsoak_judge.sources.process.member import Measure, Member
from tensorsoak_judge.sources.process.tree import MAX_SERIES_PER_MEASURE, Tree

PROCESSES = "processes"
# A process that lives for this share of the run is part of the sum.
LONG_LIVED = 0.55
# With new processes in this many tenths of the run, and in its last two, they are no pool.
PILE_TENTHS = 4
# V8 enlarges its young generation to 48 MiB, and fills its old one before it first collects it.
V8_HEAP_SIZING_BYTES = 80 << 20
_V8_PROGRAMS = ("node", "deno", "npm", "MainThread", "node-MainThread")


def bytes_or_count(name: str, **fields: Any) -> Series:
    if split_name(name)[0].endswith("_bytes"):
        return Series(name, role=Role.MEMORY, unit=Unit.BYTES, **fields)
    return Series(name, role=Role.RESOURCE, unit=Unit.COUNT, **fields)


class TreeSeries:
    """`memory` is the tree's total, whose times are those of every sample."""

    def __init__(
        self, tree: Tree, memory: Series, ended_normally: bool, is_ignored: Callable[[str], bool]
    ) -> None:
        self._tree, self._memory = tree, memory
        self._ended_normally, self._is_ignored = ended_normally, is_ignored
        self._times, self._run = memory.times, float(memory.times[-1])
        self.notes: list[str] = []
        if tree.forgotten:
            self.notes.append(
                f"{tree.forgotten:,} short-lived processes have no series of their own: they lived"
                f" for under {BRIEF_SECONDS:g} s, or grew less than those that have"
            )
        self.series = [one for measure in Measure for one in self._of_measure(measure)]
        self.series.sort(key=lambda series: series.is_total)
        self.series.append(processes := self._lasting_processes())
        tenths = lows_of(processes.values, 10)
        rises = np.diff(np.minimum.accumulate([processes.values[-1], *tenths[::-1]])[::-1]) > 0
        self.piles_up = bool(rises.sum() >= PILE_TENTHS and rises[-2:].any())
        """Whether processes are added all through the run, and stay."""

    def _of_measure(self, measure: Measure) -> list[Series]:
        """The command's own comes first, and then the fastest growing."""
        members = sorted(
            self._tree.members,
            key=lambda one: (one.pid != self._tree.root, -one.growth(measure), -one.age),
        )
        series = [one for member in members if (one := self._of_member(member, measure))]
        if len(series) > MAX_SERIES_PER_MEASURE:
            self.notes.append(
                f"of {len(series):,} processes, the {MAX_SERIES_PER_MEASURE} that grew most have a"
                f" {measure} series of their own"
            )
        return series[:MAX_SERIES_PER_MEASURE] + self._sum(measure, series)

    def _of_member(self, member: Member, measure: Measure) -> Series | None:
        times = self._memory.between(member.first_seen, member.last_seen).times
        values = member.curves[measure].values(times)
        if np.isnan(values).all() and len(times):
            self.notes.append("this user may not count the descriptors of some processes")
        if not values[known := np.isfinite(values)].any():
            return None
        program, is_child = member.program.name, member.pid != self._tree.root
        is_v8 = measure is Measure.MEMORY and program.partition(" ")[0] in _V8_PROGRAMS
        return bytes_or_count(
            join_name(measure, {"pid": str(member.pid), "program": program}),
            times=times[known],
            values=values[known],
            target=f"pid {member.pid}",
            restarts=(),
            is_child=is_child,
            # How a child ended cannot be seen from outside.
            has_exited=self._ended_normally or (is_child and member.last_seen < self._run),
            is_collected=is_v8,
            heap_sizing=V8_HEAP_SIZING_BYTES * is_v8,
            worker=self._worker(member),
            breakdown=member.breakdown(measure),
        )

    def _worker(self, member: Member) -> str:
        """What tells it from the others that run the same program."""
        alike = [one for one in self._tree.members if one.program.name == member.program.name]
        parents = {one.lineage.parent for one in alike}
        workers = sorted((one.first_seen, one.pid) for one in alike if one.pid not in parents)
        if len(alike) < 2:
            return ""
        if member.pid in parents:
            return "the parent process"
        if member.program.rank and sum(one.program == member.program for one in alike) == 1:
            return f"rank {member.program.rank}"
        if len(workers) == 1:
            return "the child process"
        return f"worker {workers.index((member.first_seen, member.pid)) + 1} of {len(workers)}"

    def _sum(self, measure: Measure, series: Sequence[Series]) -> list[Series]:
        """It shows a leak that is spread too thinly to show in any one process."""
        parts = [
            one
            for one in series
            if np.ptp(one.times) >= LONG_LIVED * self._run and not self._is_ignored(one.name)
        ]
        if len(parts) < 2 or measure is Measure.SHARED_MEMORY:
            return []
        values = np.sum([self._once_started(part) for part in parts], 0)
        if measure is Measure.MEMORY:
            # The sum takes the tree's own level, where a shared page counts once.
            last = self._times.searchsorted(min(part.times[-1] for part in parts))
            values += self._memory.values[last] - values[last]
        return [
            bytes_or_count(
                join_name(measure, {"pid": "all"}),
                times=self._times,
                values=values,
                restarts=(),
                is_total=True,
                has_exited=self._ended_normally,
                is_collected=any(part.is_collected for part in parts),
                heap_sizing=sum(part.heap_sizing for part in parts),
            )
        ]

    def _once_started(self, series: Series) -> Floats:
        """Until its start-up is over, a process counts at the level that it then has."""
        started = end_of_start_up(series.times)
        return np.asarray(np.interp(np.maximum(self._times, started), series.times, series.values))

    def _lasting_processes(self) -> Series:
        lasting = [member for member in self._tree.members if member.lasts(self._run)]
        started = np.sort([one.first_seen for one in lasting]).searchsorted(self._times, "right")
        left = np.sort([one.last_listed for one in lasting]).searchsorted(self._times)
        values = (started - left).astype(float)
        return bytes_or_count(
            PROCESSES,
            times=self._times,
            values=values,
            has_exited=self._ended_normally,
            restarts=(),
        )
