"""Ages the allocator with real allocations, a slice at a time."""

from dataclasses import replace
from typing import Literal

from tensorsoak.runtime.backend import Backend
from tensorsoak.training.snapshot import FastForwardProgress

SLICE_IDS = 2**18  # a few milliseconds, so steps and commands get their turn


class FastForward:
    def __init__(self, ids: int) -> None:
        self.progress = FastForwardProgress(ids, 0, "running")

    def advance(self, backend: Backend) -> None:
        progress, before = self.progress, backend.store.forwarded
        try:
            backend.fast_forward(min(SLICE_IDS, progress.ids - progress.done))
        finally:
            self.progress = replace(progress, done=progress.done + backend.store.forwarded - before)
        if self.progress.done == progress.ids:
            self.end("finished")

    def end(self, state: Literal["finished", "cancelled", "failed"]) -> None:
        self.progress = replace(self.progress, state=state)
