"""What `--where` knows of a series."""

from dataclasses import dataclass
from enum import StrEnum


class Pool(StrEnum):
    """What a tracer counted."""

    SITE = "site"
    ALLOCATIONS = "allocations"
    """All that memray sees, or V8's heap after collection."""
    MALLOC = "malloc"
    """What glibc has handed out, whether or not memray saw it."""
    BUFFERS = "buffers"
    OUTSIDE_HEAP = "outside_heap"
    TENSORS = "tensors"


@dataclass(frozen=True)
class Frame:
    file: str
    line: int
    function: str

    def __str__(self) -> str:
        return f"{self.file.rpartition('/site-packages/')[2]}:{self.line} in {self.function}"


@dataclass(frozen=True)
class AllocationSite:
    frame: Frame
    source: str = ""
    """The text of its line."""
    stack: tuple[Frame, ...] = ()
    """The innermost frame comes first."""
    program: str = ""
    """That of its process."""
    step: float = 0.0
    """How much one sampled allocation stands for. 0 where all are counted."""
    pile_times: tuple[float, ...] = ()
    """When a collection showed that it had piled up as garbage."""
    leaves_garbage: bool = False
    """Its amounts include garbage, which was left to Python's collector to see if it piles up."""


@dataclass(frozen=True)
class Traced:
    pool: Pool
    site: AllocationSite | None = None
    is_partial: bool = False
    """Tracing began late or paused, so older allocations are not seen being freed."""
    has_rolled_over: bool = False
    """The process's tensor IDs turned negative, and nothing cures that."""
