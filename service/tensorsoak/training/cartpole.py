"""A batch of CartPole environments, whose state lives in native tensors."""

import numpy as np

from tensorsoak.runtime import ops
from tensorsoak.runtime.backend import Array
from tensorsoak.runtime.runtime import Runtime

ENVIRONMENTS = 16
MAX_EPISODE_STEPS = 500
STATE_WIDTH = 4
ACTIONS = 2


class CartPoles:
    """Episodes start together. A cart whose pole has fallen waits for the others."""

    def __init__(self, runtime: Runtime, random: np.random.Generator) -> None:
        self._runtime = runtime
        self._random = random
        self.states = ops.upload(runtime.tensor(self._initial_states()))
        self.lengths = ops.upload(runtime.tensor(np.zeros(ENVIRONMENTS), "int32"))
        self.steps = 0

    def restart(self) -> None:
        with self._runtime.tidy():
            ops.put_rows(self.states, self._runtime.tensor(self._initial_states()), 0)
            ops.put_rows(self.lengths, self._runtime.tensor(np.zeros(ENVIRONMENTS), "int32"), 0)
        self.steps = 0

    def _initial_states(self) -> Array:
        return self._random.uniform(-0.05, 0.05, (ENVIRONMENTS, STATE_WIDTH))
