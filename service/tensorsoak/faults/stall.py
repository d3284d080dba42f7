"""After NVIDIA/nccl pull 898."""

from ctypes import c_uint32

from pydantic import Field

from tensorsoak.faults.base import Fault, Steps, Variant
from tensorsoak.strict_model import StrictModel

BOUNDARY = 2**32


class StallParameters(StrictModel):
    variant: Variant = "broken"
    steps_left: Steps = Field(4000, description="Steps before the sequence number reaches 2^32")


class Stall(Fault[StallParameters]):
    """A 64-bit sequence number is compared in 32 bits, so one acknowledgement never counts."""

    name = "stall"
    parameters_type = StallParameters

    def prepare(self) -> None:
        self.sent = self._acknowledged = BOUNDARY - self.parameters.steps_left

    def on_step(self, step: int) -> bool:
        """A step waits for the last message to be acknowledged, then sends the next."""
        if not self._is_acknowledged():
            return False
        self.sent += 1
        self._acknowledged = self.sent  # the peer is quick, and always right
        self.fired += self.sent == BOUNDARY
        return True

    def _is_acknowledged(self) -> bool:
        if self.parameters.variant == "fixed":
            return self._acknowledged >= self.sent
        return c_uint32(self._acknowledged).value >= self.sent
