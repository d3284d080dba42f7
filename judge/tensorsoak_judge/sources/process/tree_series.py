"""The series by which a tree is judged, chosen once every process's life is known.

A tree's totals move whenever a worker starts or ends, so they are recorded but not judged. Judged
are each lasting process, the sum of those processes, and how many of them there are.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tensorsoak_judge.model.labels import join_name
from tensorsoak_judge.model.recording import DEFAULT_MIN_BYTES, Role, Series, Unit
from tensorsoak_judge.sources.process.teardown import climbs, samples_before_teardown
from tensorsoak_judge.sources.process.tree import BRIEF_LIFE, Measure, Member, Tree
from tensorsoak_judge.support.units import format_duration, format_size


def _bytes(name: str) -> Series:
    return Series(name, role=Role.MEMORY, unit=Unit.BYTES)


def _count(name: str) -> Series:
    return Series(name, role=Role.RESOURCE, unit=Unit.COUNT)


MEASURED = {
    Measure.MEMORY: _bytes("memory_bytes"),
    Measure.SHARED_MEMORY: _bytes("shared_memory_bytes"),
    Measure.DESCRIPTORS: _count("descriptors"),
    Measure.THREADS: _count("threads"),
}
PROCESSES = _count("processes")
TREE_MEMORY = _bytes("tree_memory_bytes")
TOTALS = (TREE_MEMORY, _count("tree_descriptors"), _count("tree_threads"), _count("tree_processes"))

# Shares of the run. A process with a long life is always judged. One with a shorter life is judged
# if it keeps growing, and one that ended early has given its memory back, so it must live longer.
LONG_LIFE = 0.55
SHORTEST_LIFE, SHORTEST_ENDED_LIFE = 0.1, 1 / 3
ENDED_EARLY = 0.85
# The share of a life that is its start-up, and the most seconds that this may come to.
START_UP = (0.1, 2.0)
# With this many more processes, added all through the run, they are no pool that is starting.
SMALLEST_PILE = 8
MAX_SERIES_PER_MEASURE = 32
MIN_SAMPLES = 20
_SLACK = {Unit.BYTES: 2.0**20, Unit.COUNT: 4.0}


@dataclass(frozen=True)
class _Life:
    member: Member
    series: Series
    """Without its start-up and its teardown."""

    @property
    def growth(self) -> float:
        return float(np.ptp(self.series.values))

    @property
    def late_gain(self) -> float:
        fifths = np.array_split(self.series.values, min(5, len(self.series.values)))
        return float(fifths[-1].min() - fifths[len(fifths) // 2].min())

    def is_like(self, other: "_Life") -> bool:
        """Whether the other did the same job before or after it, and grew much as it did."""
        one, two = self.member, other.member
        overlap = min(one.last_seen, two.last_seen) - max(one.first_seen, two.first_seen)
        in_turn = one.program == two.program and overlap < min(one.life, two.life) / 4
        return in_turn and two.life >= one.life / 2 and other.growth >= self.growth / 2


class TreeSeries:
    """`series` has the fastest growing process first, so that it is the one in the headline."""

    def __init__(
        self,
        tree: Tree,
        totals: Sequence[Series],
        ended_normally: bool,
        is_ignored: Callable[[str], bool],
    ) -> None:
        self._tree, self._ended_normally, self._is_ignored = tree, ended_normally, is_ignored
        self._memory = next(total for total in totals if total.name == TREE_MEMORY.name)
        self._times = self._memory.times
        self._run = float(self._times[-1])
        self.notes: list[str] = []
        self.series = [one for measure in Measure for one in self._of_measure(measure)]
        self.series.sort(key=lambda series: not series.target)
        processes = self._lasting_processes()
        self.series.append(processes)
        piles_up = climbs(processes.values, 5) and np.ptp(processes.values) >= SMALLEST_PILE
        for total in totals:
            if total is self._memory and piles_up:
                self.series.append(self._working(total, ended_normally))
            else:
                self.series.append(replace(total, left_out="it moves as workers come and go"))
        self._note_teardown()

    def _of_measure(self, measure: Measure) -> list[Series]:
        lives = list(self._lives(measure))
        judged: list[_Life] = []
        passing: list[_Life] = []
        for life in lives:
            (judged if self._is_judged(life, lives) else passing).append(life)
        if measure is Measure.MEMORY:
            self._note_passing(passing)
        judged.sort(key=lambda life: life.late_gain, reverse=True)
        if len(judged) > MAX_SERIES_PER_MEASURE:
            self.notes.append(
                f"of {len(judged):,} processes, the {MAX_SERIES_PER_MEASURE} that grew most have a"
                f" {MEASURED[measure].name} series of their own"
            )
        return [life.series for life in judged[:MAX_SERIES_PER_MEASURE]] + self._sum(
            measure, judged
        )

    def _lives(self, measure: Measure) -> Iterator[_Life]:
        for member in self._tree.members:
            times = self._times[
                (self._times >= member.first_seen) & (self._times <= member.last_seen)
            ]
            if not (member.latest and len(times)):
                continue
            values = member.values(measure, times)
            if not (known := np.isfinite(values)).any():
                self._note_once("this user may not count the descriptors of some processes")
            elif values[known].any():
                labels = {"pid": str(member.pid), "program": member.program}
                series = replace(
                    MEASURED[measure],
                    name=join_name(MEASURED[measure].name, labels),
                    times=times[known],
                    values=values[known],
                    target=f"pid {member.pid}",
                )
                # If the command itself has failed, how it went is the evidence.
                is_worker = member.pid != self._tree.root
                has_teardown = self._ended_normally or (is_worker and member.last_seen < self._run)
                yield _Life(member, self._working(series, has_teardown))

    def _working(self, series: Series, has_teardown: bool) -> Series:
        share, most = START_UP
        start_up = min(share * float(np.ptp(series.times)), most)
        series = series.between(series.times[0] + start_up)
        if not has_teardown or len(series.times) < MIN_SAMPLES:
            return series
        end = samples_before_teardown(series.times, series.values, _SLACK[series.unit])
        return replace(series, times=series.times[:end], values=series.values[:end])

    def _is_judged(self, life: _Life, lives: Sequence[_Life]) -> bool:
        member, values = life.member, life.series.values
        if member.pid == self._tree.root:
            return True
        if not life.growth:
            return False
        if member.life >= LONG_LIFE * self._run:
            return True
        ended_early = member.last_seen < ENDED_EARLY * self._run
        return (
            member.life >= (SHORTEST_ENDED_LIFE if ended_early else SHORTEST_LIFE) * self._run
            and len(values) >= MIN_SAMPLES
            and (climbs(values) or climbs(values[len(values) // 2 :], parts=3))
            and not any(life.is_like(other) for other in lives)
        )

    def _sum(self, measure: Measure, judged: Sequence[_Life]) -> list[Series]:
        """It shows a leak that is spread too thinly to show in any one process."""
        parts = [
            life.series
            for life in judged
            if life.growth and life.member.life >= LONG_LIFE * self._run
            if not self._is_ignored(life.series.name)
        ]
        if len(parts) < 2 or measure is Measure.SHARED_MEMORY:
            return []
        ends = [part.times[-1] for part in parts]
        shared = self._memory.between(min(part.times[0] for part in parts), float(np.median(ends)))
        # Each counts at its first level before it starts, so that starting is no growth.
        values = np.sum([np.interp(shared.times, part.times, part.values) for part in parts], 0)
        if measure is Measure.MEMORY:
            # It ends at the tree's own level, where a shared page counts once.
            values += shared.values[-1] - values[-1]
        name = join_name(MEASURED[measure].name, {"pid": "all"})
        return [replace(MEASURED[measure], name=name, times=shared.times, values=values)]

    def _lasting_processes(self) -> Series:
        lasting = [member for member in self._tree.members if member.lasts(self._run)]
        # Of one that starts at the very end, it is not known whether it would have lasted.
        times = self._times[self._times <= max((1 - BRIEF_LIFE) * self._run, self._times[0])]
        started = np.sort([member.first_seen for member in lasting]).searchsorted(times, "right")
        left = np.sort([member.last_listed for member in lasting]).searchsorted(times)
        series = replace(PROCESSES, times=times, values=(started - left).astype(float))
        return self._working(series, self._ended_normally)

    def _note_passing(self, passing: Sequence[_Life]) -> None:
        short = [life for life in passing if life.member.life < LONG_LIFE * self._run]
        if count := len(short) + self._tree.brief_lives:
            note = f"short-lived processes are not judged one by one ({count:,} seen)"
            most = max(short, key=lambda life: life.growth, default=None)
            if most and most.growth >= DEFAULT_MIN_BYTES:
                note += (
                    f"; the memory of pid {most.member.pid} ({most.member.program}) moved by"
                    f" {format_size(most.growth)} in {format_duration(most.member.life)}"
                )
            self.notes.append(note)

    def _note_teardown(self) -> None:
        if not self._ended_normally:
            return
        end = self._working(self._memory, has_teardown=True).times[-1]
        after = self._memory.between(end).values
        if (rise := float(after.max() - after[0])) >= DEFAULT_MIN_BYTES:
            self.notes.append(
                f"the last {format_duration(self._run - end)} are taken as teardown and not judged;"
                f" memory rose by {format_size(rise)} in them"
            )

    def _note_once(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)
