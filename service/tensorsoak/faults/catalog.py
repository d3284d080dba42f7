"""Every fault, by name."""

from typing import Any

from tensorsoak.faults.base import Fault
from tensorsoak.faults.dropped_tensors import DroppedTensors
from tensorsoak.faults.function_cache import FunctionCache
from tensorsoak.faults.model_reload import ModelReload
from tensorsoak.faults.ownerless_handles import OwnerlessHandles
from tensorsoak.faults.stall import Stall
from tensorsoak.faults.string_overrun import StringOverrun

FAULTS: dict[str, type[Fault[Any]]] = {
    ModelReload.name: ModelReload,
    StringOverrun.name: StringOverrun,
    FunctionCache.name: FunctionCache,
    DroppedTensors.name: DroppedTensors,
    OwnerlessHandles.name: OwnerlessHandles,
    Stall.name: Stall,
}
