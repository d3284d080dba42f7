"""After tensorflow/tfjs issue 7432."""

import zlib

import numpy as np
from pydantic import Field

from tensorsoak.faults.base import Bytes, Fault, Steps, Variant
from tensorsoak.runtime.backend import Array
from tensorsoak.strict_model import StrictModel


class OwnerlessHandlesParameters(StrictModel):
    variant: Variant = "broken"
    every_steps: Steps = Field(5, description="Steps from one summary to the next")
    summary_bytes: Bytes = Field(4096, description="Size of a summary")


class OwnerlessHandles(Fault[OwnerlessHandlesParameters]):
    """A summary writer makes an internal handle that no tensor owns."""

    name = "ownerless_handles"
    parameters_type = OwnerlessHandlesParameters

    def prepare(self) -> None:
        self.checksum = 0  # of all that was written; it stands in for the event file

    def on_step(self, step: int) -> bool:
        if self.is_due(step, self.parameters.every_steps):
            # The scope cannot help: it knows only tensors, and the record never becomes one.
            with self.runtime.tidy():
                self._write(self.runtime.tensor(step).square().read())
        return True

    def _write(self, value: Array) -> None:
        values = np.full(self.parameters.summary_bytes // 4, value.flat[0], np.float32)
        record = self.backend.create_internal(values)
        self.checksum = zlib.crc32(self.backend.read(record).data, self.checksum)
        if self.parameters.variant == "fixed":
            self.backend.delete_handle(record)
