"""One step of acting, as one call into C.

Its eight kernels still find their inputs by ID, and its five outputs take IDs from the policy and
are released through the guard. Called one by one from Python, they cost three times as much.
"""

from collections.abc import Sequence

from tensorsoak.runtime._native import ffi, lib
from tensorsoak.runtime.tensor import Tensor

_run = lib.ts_kernel_rollout


class Rollout:
    """It reads the IDs of its tensors once, so they must not be assigned to."""

    def __init__(
        self,
        states: Tensor,
        lengths: Tensor,
        scale: Tensor,
        layers: Sequence[Tensor],
        observations: Tensor,
        actions: Tensor,
    ) -> None:
        self._backend = states._backend
        ids = [each._input() for each in (states, lengths, scale, observations, actions)]
        self._tensors = ffi.new("ts_rollout *", (*ids, [each._input() for each in layers]))
        self._outputs = ffi.new("ts_outputs *")

    def step(self, row: int, key: int) -> int:
        """Records from `row` on what it saw and did. Returns how many poles still stand."""
        backend = self._backend
        status = _run(backend.store, self._outputs, self._tensors, row, key)
        # As in a tidy scope: the outputs go whatever happened, and the first error is the cause.
        failure = backend.error(status, "rollout") if status else None
        try:
            backend.release_outputs(self._outputs)
        finally:
            if failure:
                raise failure
        running: int = self._tensors.running
        return running
