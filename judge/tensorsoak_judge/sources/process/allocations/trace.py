"""What one process's tracer has reported."""

import math
from array import array
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from tensorsoak_judge.model.recording import Role, Unit
from tensorsoak_judge.model.tracing import Pool
from tensorsoak_judge.sources.process.allocations.site_table import RawFrame, Stack
from tensorsoak_judge.sources.process.curve import Curve, growth_of

Message = dict[str, Any]
SiteKey = tuple[str, RawFrame]
"""Its unit, and its frame."""
BYTES, TENSORS = "bytes", "tensors"
# By its key in a snapshot. Those of the two units come with their sites.
TOTALS = {
    BYTES: ("live_bytes", Pool.ALLOCATIONS, Role.MEMORY, Unit.BYTES),
    "malloc": ("malloc_bytes", Pool.MALLOC, Role.MEMORY, Unit.BYTES),
    "buffers": ("buffer_bytes", Pool.BUFFERS, Role.MEMORY, Unit.BYTES),
    "outside_heap": ("outside_heap_bytes", Pool.OUTSIDE_HEAP, Role.MEMORY, Unit.BYTES),
    TENSORS: ("logical_tensors", Pool.TENSORS, Role.LOGICAL, Unit.COUNT),
    "native_tensors": ("native_tensors", Pool.TENSORS, Role.NATIVE, Unit.COUNT),
}
# Where the sites are past counting, as in generated code, only large ones are taken on.
MOST_SITES, LARGE_SITE_BYTES = 5000, 128 << 10
# A pile of garbage is put down to each site that gave up this share of it.
PILE_SHARE = 0.2


class Trace:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.worker = self.error = ""
        self.is_partial = self.has_rolled_over = self.had_pile = False
        self.closed_at = self.exited_at = math.inf
        self.heap_sizing = 0
        """The most that V8 had committed and did not count as resident, though it may be."""
        self.garbage = 0
        """The bytes that the tracer's own collections freed."""
        self.times = array("d")
        self.totals: dict[str, Curve] = defaultdict(Curve)
        self.sites: dict[SiteKey, Curve] = {}
        self.stacks: dict[SiteKey, Stack] = {}
        self.garbage_sites: set[SiteKey] = set()
        self.pile_times: dict[SiteKey, list[float]] = {}
        self.steps: dict[str, float] = {}
        """By unit: how much one sampled allocation stands for. 0 where all are counted."""
        self._carried: dict[Curve, float] = {}
        """What was live when the tracer last paused. It cannot see that being freed."""

    @cached_property
    def growth(self) -> float:
        """It is asked for only once the trace has closed."""
        return growth_of(self.totals[BYTES].values(np.array(self.times))) if self.times else -1.0

    def add(self, now: float, message: Message) -> None:
        self.worker = message.get("worker", self.worker)
        self.error = message.get("error", self.error)
        self.heap_sizing = max(self.heap_sizing, message.get("heap_sizing", 0))
        self.garbage += message.get("garbage", 0)
        self.has_rolled_over |= message.get("has_rolled_over", False)
        if "seconds_since_exit" in message:
            self.exited_at = now - message["seconds_since_exit"]
        self.had_pile |= message.get("is_pile", False)
        if message.get("is_partial"):
            self.is_partial = True
            self._carried = {one: one.latest for one in (self.totals[BYTES], *self.sites.values())}
        if BYTES not in message or (self.times and now <= self.times[-1]):
            return
        self.times.append(now)
        for name in message.keys() & (TOTALS.keys() - {BYTES, TENSORS}):
            self.totals[name].add(now, message[name])
        levels = {key: one.latest for key, one in self.sites.items() if message.get("had_waited")}
        for unit in message.keys() & {BYTES, TENSORS}:
            self._add_sites(now, unit, message[unit])
        for key, before in levels.items():
            if before - self.sites[key].latest > PILE_SHARE * message["garbage"]:
                self.garbage_sites.add(key)
                if message["is_pile"]:
                    self.pile_times.setdefault(key, []).append(now)

    def _add_sites(self, now: float, unit: str, summary: Mapping[str, Any]) -> None:
        self.totals[unit].add(now, summary["total"] + self._carried.get(self.totals[unit], 0))
        self.steps[unit] = summary.get("step", 0)
        amounts = {(unit, tuple(site)): amount for site, amount in summary["amounts"]}
        for key, amount in amounts.items():
            if key not in self.sites and (
                len(self.sites) < MOST_SITES or amount > LARGE_SITE_BYTES
            ):
                self.sites[key] = Curve()
        for key, curve in self.sites.items():
            if key[0] == unit:
                curve.add(now, amounts.get(key, 0) + self._carried.get(curve, 0))
        for site, stack in summary["stacks"]:
            if (key := (unit, tuple(site))) in self.sites:
                self.stacks[key] = list(map(tuple, stack))
