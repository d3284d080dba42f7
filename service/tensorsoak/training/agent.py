"""REINFORCE on CartPole. Every number in it passes through a handle."""

from collections import deque

import numpy as np

from tensorsoak.runtime import ops
from tensorsoak.runtime.rollout import Rollout
from tensorsoak.runtime.runtime import Runtime, backend_of
from tensorsoak.runtime.tensor import Tensor
from tensorsoak.training.cartpole import ENVIRONMENTS, MAX_EPISODE_STEPS, STATE_WIDTH, CartPoles
from tensorsoak.training.network import PolicyNetwork

OBSERVATION_SCALE = (2.4, 2.0, 0.21, 2.0)
DISCOUNT = 0.99
LEARNING_RATE = 0.02
ADAM_EPSILON = 1e-4
RETURN_WINDOW = 100
# Gradients are summed over chunks, which keeps the temporaries in cache and the peak low.
CHUNK_ROWS = 100 * ENVIRONMENTS


class Agent:
    """Its long-lived tensors take the lowest IDs and keep them, so the counts are flat."""

    def __init__(self, runtime: Runtime, seed: int) -> None:
        random = np.random.default_rng(seed)
        self._runtime = runtime
        backend = backend_of(runtime)
        self._store = backend.store
        self._store.site, self._rollout_site, self._update_site = (
            backend.sites.code(f"trainer/{phase}") for phase in ("setup", "rollout", "update")
        )
        # ID 0, and used by every step: the first thing that a counter meets on its second lap.
        self._scale = ops.upload(runtime.tensor(OBSERVATION_SCALE))
        self.network = PolicyNetwork(runtime, random)
        self._moments = [
            (self._zeros(parameter.shape), self._zeros(parameter.shape))
            for parameter in self.network.parameters
        ]
        self._carts = CartPoles(runtime, random)
        rows = MAX_EPISODE_STEPS * ENVIRONMENTS
        self._observations = self._zeros((rows, STATE_WIDTH))
        self._actions = self._zeros((rows,), "int32")
        self._rollout = Rollout(
            self._carts.states,
            self._carts.lengths,
            self._scale,
            self.network.parameters,
            self._observations,
            self._actions,
        )
        self._sample_key = int(random.integers(2**62))
        self._updates = 0
        self._returns: deque[int] = deque(maxlen=RETURN_WINDOW)
        self.mean_return = 0.0
        self.weight_norm = self.network.weight_norm()

    def step(self) -> None:
        """One action in each environment, then an update if that ended the episodes."""
        carts = self._carts
        self._sample_key += 1
        self._store.site = self._rollout_site
        standing = self._rollout.step(carts.steps * ENVIRONMENTS, self._sample_key)
        carts.steps += 1
        if not standing or carts.steps == MAX_EPISODE_STEPS:
            self._learn()

    def _learn(self) -> None:
        lengths = self._carts.lengths.read()
        self._updates += 1
        self._store.site = self._update_site
        with self._runtime.tidy():
            gradients = self._gradients(scale=1 / max(1, int(lengths.sum())))
            for parameter, moments, gradient in zip(
                self.network.parameters, self._moments, gradients, strict=True
            ):
                ops.adam(parameter, moments, gradient, self._updates, LEARNING_RATE, ADAM_EPSILON)
        self._returns.extend(lengths.tolist())
        self.mean_return = sum(self._returns) / len(self._returns)
        self.weight_norm = self.network.weight_norm()
        self._carts.restart()

    def _gradients(self, scale: float) -> list[Tensor]:
        rows = self._carts.steps * ENVIRONMENTS
        advantages = ops.advantages(self._carts.lengths, self._carts.steps, DISCOUNT)
        totals = [self._zeros(parameter.shape) for parameter in self.network.parameters]
        for first in range(0, rows, CHUNK_ROWS):
            with self._runtime.tidy():
                observations, actions, weights = (
                    ops.take_rows(column, first, min(CHUNK_ROWS, rows - first))
                    for column in (self._observations, self._actions, advantages)
                )
                parts = self.network.gradients(observations, actions, weights, scale)
                for total, part in zip(totals, parts, strict=True):
                    ops.put_rows(total, total + part, 0)
        return totals

    def _zeros(self, shape: tuple[int, ...], dtype: str = "float32") -> Tensor:
        return ops.upload(self._runtime.tensor(np.zeros(shape, dtype), dtype))
