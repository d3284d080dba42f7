"""The trainer's algorithm in plain numpy, with no handles: the yardstick for its speed."""

from collections import deque

import numpy as np

from tensorsoak.runtime.backend import Array
from tensorsoak.training import agent
from tensorsoak.training.cartpole import ACTIONS, ENVIRONMENTS, MAX_EPISODE_STEPS, STATE_WIDTH
from tensorsoak.training.network import HIDDEN_UNITS

SCALE = np.array(agent.OBSERVATION_SCALE, np.float32)
PUSHES = np.array([-10, 10], np.float32)
MAX_ANGLE = np.float32(np.radians(12))


class NumpyAgent:
    def __init__(self, seed: int) -> None:
        random = self._random = np.random.default_rng(seed)
        self._weights = [
            random.normal(0, 0.5, (STATE_WIDTH, HIDDEN_UNITS)).astype(np.float32),
            np.zeros(HIDDEN_UNITS, np.float32),
            random.normal(0, 0.01, (HIDDEN_UNITS, ACTIONS)).astype(np.float32),
            np.zeros(ACTIONS, np.float32),
        ]
        self._moments = [np.zeros((2, *weights.shape), np.float32) for weights in self._weights]
        self._observations = np.zeros((MAX_EPISODE_STEPS, ENVIRONMENTS, STATE_WIDTH), np.float32)
        self._actions = np.zeros((MAX_EPISODE_STEPS, ENVIRONMENTS), np.intp)
        self._returns: deque[int] = deque(maxlen=agent.RETURN_WINDOW)
        self._updates = 0
        self.mean_return = 0.0
        self._restart()

    def step(self) -> None:
        observations = self._observations[self._steps] = self._states / SCALE
        left = self._forward(observations)[1][:, 0]
        actions = self._actions[self._steps] = self._random.random(ENVIRONMENTS) >= left
        self._move(PUSHES[actions.view(np.int8)])
        self._steps += 1
        if self._steps == MAX_EPISODE_STEPS or not self._standing.any():
            self._learn()
            self._restart()

    def _restart(self) -> None:
        shape = (ENVIRONMENTS, STATE_WIDTH)
        self._states = self._random.uniform(-0.05, 0.05, shape).astype(np.float32)
        self._change = np.empty(shape, np.float32)
        self._standing = np.ones(ENVIRONMENTS, bool)
        self._lengths = np.zeros(ENVIRONMENTS, int)
        self._steps = 0

    def _forward(self, observations: Array) -> tuple[Array, Array]:
        hidden = np.tanh(observations @ self._weights[0] + self._weights[1])
        logits = hidden @ self._weights[2] + self._weights[3]
        # With two actions, these beat a reduction along the short axis.
        odds = np.exp(logits - np.maximum(logits[:, :1], logits[:, 1:]))
        return hidden, odds / (odds[:, :1] + odds[:, 1:])

    def _move(self, force: Array) -> None:
        position, velocity, angle, spin = self._states.T
        sine, cosine, change = np.sin(angle), np.cos(angle), self._change
        drive = (force + 0.05 * spin * spin * sine) / 1.1
        change[:, 3] = (9.8 * sine - cosine * drive) / (2 / 3 - 0.05 / 1.1 * cosine * cosine)
        change[:, 1] = drive - 0.05 / 1.1 * change[:, 3] * cosine
        change[:, 0], change[:, 2] = velocity, spin
        np.add(self._states, 0.02 * change, out=self._states, where=self._standing[:, None])
        self._lengths += self._standing
        self._standing = (np.abs(position) <= 2.4) & (np.abs(angle) <= MAX_ANGLE)

    def _learn(self) -> None:
        left = self._lengths - np.arange(self._steps)[:, None]
        running = left > 0
        returns = (1 - agent.DISCOUNT**left) * running
        baseline = returns.sum(1, keepdims=True) / running.sum(1, keepdims=True)
        advantages = ((returns - baseline) * running / running.sum()).astype(np.float32)
        observations = self._observations[: self._steps].reshape(-1, STATE_WIDTH)
        hidden, by_logits = self._forward(observations)
        by_logits[np.arange(len(by_logits)), self._actions[: self._steps].ravel()] -= 1
        by_logits *= advantages.reshape(-1, 1)
        by_hidden = by_logits @ self._weights[2].T * (1 - hidden * hidden)
        first_layer = [observations.T @ by_hidden, by_hidden.sum(0)]
        self._adam([*first_layer, hidden.T @ by_logits, by_logits.sum(0)])
        self._returns.extend(self._lengths.tolist())
        self.mean_return = sum(self._returns) / len(self._returns)

    def _adam(self, gradients: list[Array]) -> None:
        self._updates += 1
        for weights, (mean, variance), g in zip(
            self._weights, self._moments, gradients, strict=True
        ):
            mean += 0.1 * (g - mean)
            variance += 0.001 * (g * g - variance)
            spread = np.sqrt(variance / (1 - 0.999**self._updates)) + agent.ADAM_EPSILON
            weights -= agent.LEARNING_RATE * mean / (1 - 0.9**self._updates) / spread
