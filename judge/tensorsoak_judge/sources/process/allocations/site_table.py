"""Adds up the live amounts of stacks by site. memray_reader.py loads it in other interpreters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache
from heapq import nlargest
from typing import Any

RawFrame = tuple[str, int, str]
"""Its file, line and function."""
Stack = Sequence[RawFrame]
"""The innermost frame comes first."""

MOST_SITES, MOST_STACKS = 1000, 16
# A stack keeps this many frames on each side of its site.
CONTEXT_FRAMES = 24
_PACKAGE_FOLDERS = ("/site-packages/", "/dist-packages/", "/node_modules/")


class Owner(IntEnum):
    """A stack's site is its innermost frame of the lowest rank."""

    USER = 0
    PACKAGE = 1
    RUNTIME = 2
    TRACER = 3


class SiteTable:
    def __init__(self, tracer: tuple[str, ...], runtime: tuple[str, ...]) -> None:
        """Each gives the ways in which the paths of that owner's files start."""

        @lru_cache(maxsize=4096)
        def owner_of(file: str) -> Owner:
            if file.startswith(tracer):
                return Owner.TRACER
            if any(folder in file for folder in _PACKAGE_FOLDERS):
                return Owner.PACKAGE
            return Owner.RUNTIME if file.startswith(runtime) else Owner.USER

        self._owner_of = owner_of
        self._sites: dict[int, RawFrame | Owner] = {}
        self._described: set[RawFrame] = set()
        self._snapshots = 0
        self._baseline: Mapping[int, float] = {}
        self._next_baseline: Mapping[int, float] = {}

    def summarize(
        self, amounts: Mapping[int, float], stack_of: Callable[[int], Stack]
    ) -> dict[str, Any]:
        """`amounts` are by stack ID. New and growing sites get the stack that has gained most."""
        self._snapshots += 1
        if self._snapshots & (self._snapshots - 1) == 0:
            self._baseline, self._next_baseline = self._next_baseline, amounts
        self._sites = {key: self._sites.get(key) or self._site(stack_of(key)) for key in amounts}
        sums: dict[RawFrame, float] = defaultdict(float)
        gains: dict[RawFrame, tuple[float, int]] = {}
        total = 0.0
        for key, amount in amounts.items():
            site = self._sites[key]
            total += amount * (site is not Owner.TRACER)
            if not isinstance(site, Owner):
                sums[site] += amount
                gain = amount - self._baseline.get(key, 0), key
                gains[site] = max(gains.get(site, gain), gain)
        largest = nlargest(MOST_SITES, sums, key=sums.__getitem__)
        growing = nlargest(MOST_STACKS, largest, key=gains.__getitem__)
        described = {*largest} - self._described | {one for one in growing if gains[one][0] > 0}
        self._described = {*largest}
        return {
            "total": total,
            "amounts": [(site, sums[site]) for site in largest],
            "stacks": [(site, _around(site, stack_of(gains[site][1]))) for site in described],
        }

    def _site(self, stack: Stack) -> RawFrame | Owner:
        """An owner, for a stack that has no site."""
        best: tuple[Owner, RawFrame | Owner] = Owner.TRACER, Owner.RUNTIME
        for frame in stack:
            owner = self._owner_of(frame[0])
            if owner is Owner.USER:
                return frame
            if owner is Owner.TRACER:
                return owner
            if owner < best[0]:
                best = owner, frame
        return best[1]


def _around(site: RawFrame, stack: Stack) -> Stack:
    at = stack.index(site)
    return [*stack[: min(at, CONTEXT_FRAMES)], *stack[at : at + CONTEXT_FRAMES]]
