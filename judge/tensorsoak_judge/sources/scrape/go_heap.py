"""Go's heap climbs until it is collected, and in a short watch that looks like a leak."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tensorsoak_judge.model.recording import DEFAULT_MIN_BYTES, Recording, Series

GOAL = "go_memstats_next_gc_bytes"
"""The size at which the heap is next collected. Each collection sets it anew."""
_HEAPS = ("go_memstats_heap_alloc_bytes", "go_memstats_heap_inuse_bytes")
MIN_COLLECTIONS = 3


class GoHeap:
    def __init__(self) -> None:
        self._goals: set[float] = set()

    def observe(self, values: Mapping[str, float]) -> None:
        if len(self._goals) <= MIN_COLLECTIONS:
            self._goals |= {value for name, value in values.items() if name.startswith(GOAL)}

    def without_garbage(self, recording: Recording) -> Recording:
        """A rise that may all be garbage is neither a leak nor clean."""
        heaps = [s for s in recording.series if s.metric in _HEAPS and len(s.values)]
        if not (0 < len(self._goals) <= MIN_COLLECTIONS and any(map(_has_risen, heaps))):
            return recording
        if min(heap.values.max() for heap in heaps) > max(self._goals):
            return recording
        warning = (
            f"Go's heap rose, but was collected fewer than {MIN_COLLECTIONS} times, so the rise"
            " may be garbage: watch for 10 minutes or more"
        )
        series = [
            replace(s, left_out="it may be garbage") if s.metric in _HEAPS else s
            for s in recording.series
        ]
        return replace(recording, series=series, warnings=[*recording.warnings, warning])


def _has_risen(heap: Series) -> bool:
    quarter = max(1, len(heap.values) // 4)
    rise = np.min(heap.values[-quarter:]) - np.min(heap.values[:quarter])
    # The last quarter starts three quarters of the way up a steady climb.
    return bool(rise >= 0.75 * DEFAULT_MIN_BYTES)
