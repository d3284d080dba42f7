"""After tensorflow/tfjs-node pull 236, a draft that frees handles from the collector."""

import sys
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from tensorsoak.faults.base import Bytes, Fault, Steps
from tensorsoak.runtime.backend import Buffer
from tensorsoak.runtime.finalizers import CollectableTensor, Finalizers
from tensorsoak.strict_model import StrictModel

GC_HEADER_BYTES = 16
# A pointer each in the list of dropped tensors, the mailbox, and the lists that sort the mailbox.
LIST_BYTES_EACH = 6 * 8


def _allocated(size: int) -> int:
    """Python's allocator rounds up to 16 bytes."""
    return -(-size // 16) * 16


# The tensor, its buffer, and the buffer's two numbers. Beside 8 bytes of data they are most of it.
HOST_BYTES_EACH = (
    _allocated(GC_HEADER_BYTES + CollectableTensor.__basicsize__)
    + _allocated(GC_HEADER_BYTES + Buffer.__basicsize__)
    + 2 * _allocated(sys.getsizeof(2**31))
    + LIST_BYTES_EACH
)


class DroppedTensorsParameters(StrictModel):
    variant: Literal["broken", "fixed", "finalizer"] = Field(
        "broken", description="finalizer is fixed, but with a collector blind to native bytes"
    )
    every_steps: Steps = Field(5, description="Steps from one dropped tensor to the next")
    tensor_bytes: Bytes = Field(8192, description="Size of a dropped tensor")
    collect_every_steps: Steps = Field(8000, description="Steps between collections")
    collect_at_bytes: Annotated[int, Field(ge=1, le=2**40)] = Field(
        2**18, description="Under fixed, the dropped native bytes that also bring a collection"
    )


class DroppedTensors(Fault[DroppedTensorsParameters]):
    """Steps forget to dispose a tensor."""

    name = "dropped_tensors"
    parameters_type = DroppedTensorsParameters

    def prepare(self) -> None:
        self._finalizers = Finalizers(self.backend)
        self._values = np.ones(self.parameters.tensor_bytes // 4, np.float32)
        # Reachable until a collection is due, or Python's own would free them at no fixed step.
        self._dropped: list[CollectableTensor] = []
        self._steps_since_collection = 0

    def on_step(self, step: int) -> bool:
        if self.is_due(step, self.parameters.every_steps):
            self._drop_one()
        self._steps_since_collection += 1
        if self._dropped and self._collection_is_due():
            self._collect()
        return True

    def uncollected(self) -> tuple[int, int, int]:
        dropped = len(self._dropped)
        return dropped, dropped * self._values.nbytes, dropped * HOST_BYTES_EACH

    def close(self) -> None:
        if self.parameters.variant == "fixed":
            self._collect()
        else:
            self.leftovers.setdefault("uncollected", []).extend(self._dropped)

    def _drop_one(self) -> None:
        with self.runtime.tidy():
            result = self.runtime.tensor(self._values).square()
            if self.parameters.variant == "broken":
                result.keep()
            else:
                self.backend.hold_on_host(HOST_BYTES_EACH, "a dropped tensor")
                self._dropped.append(self._finalizers.watch(result))

    def _collection_is_due(self) -> bool:
        parameters = self.parameters
        native_bytes = len(self._dropped) * self._values.nbytes
        pressed = parameters.variant == "fixed" and native_bytes >= parameters.collect_at_bytes
        return pressed or self._steps_since_collection >= parameters.collect_every_steps

    def _collect(self) -> None:
        dropped = len(self._dropped)
        self._dropped.clear()
        self._steps_since_collection = 0
        self.backend.hold_on_host(-dropped * HOST_BYTES_EACH, "a collection")
        self._finalizers.collect(dropped)
