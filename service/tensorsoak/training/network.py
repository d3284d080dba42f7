"""The policy network, 4-16-2 with tanh, and its gradients."""

import math

import numpy as np

from tensorsoak.runtime import ops
from tensorsoak.runtime.runtime import Runtime
from tensorsoak.runtime.tensor import Tensor
from tensorsoak.training.cartpole import ACTIONS, STATE_WIDTH

HIDDEN_UNITS = 16


class PolicyNetwork:
    def __init__(self, runtime: Runtime, random: np.random.Generator) -> None:
        initial = (
            random.normal(0, 0.5, (STATE_WIDTH, HIDDEN_UNITS)),
            np.zeros(HIDDEN_UNITS),
            random.normal(0, 0.01, (HIDDEN_UNITS, ACTIONS)),
            np.zeros(ACTIONS),
        )
        self.parameters = [ops.upload(runtime.variable(values)) for values in initial]

    def weight_norm(self) -> float:
        return math.hypot(*(x for each in self.parameters for x in each.read().ravel().tolist()))

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The hidden activations and the action probabilities."""
        hidden_weights, hidden_bias, output_weights, output_bias = self.parameters
        hidden = ops.dense(observations, hidden_weights, hidden_bias, tanh=True)
        return hidden, ops.softmax(ops.dense(hidden, output_weights, output_bias, tanh=False))

    def gradients(
        self, observations: Tensor, actions: Tensor, advantages: Tensor, scale: float
    ) -> list[Tensor]:
        """Of the loss -scale * sum(advantage * log p(action)), in the order of `parameters`."""
        hidden, probabilities = self.forward(observations)
        by_logits = ops.policy_gradient(probabilities, actions, advantages, scale)
        by_hidden_input = ops.tanh_backward(by_logits, self.parameters[2], hidden)
        return [
            ops.transposed_matmul(observations, by_hidden_input),
            by_hidden_input.sum(0),
            ops.transposed_matmul(hidden, by_logits),
            by_logits.sum(0),
        ]
