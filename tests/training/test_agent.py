import numpy as np
import pytest

from tensorsoak import Runtime, TensorsoakError
from tensorsoak.runtime.runtime import backend_of
from tensorsoak.training.agent import Agent
from tensorsoak.training.network import PolicyNetwork

HANDLES_IN_TEN_SECONDS = 200_000


def train(agent, steps):
    for _ in range(steps):
        agent.step()


def test_gradients_match_finite_differences(runtime):
    random = np.random.default_rng(1)
    network = PolicyNetwork(runtime, random)
    for parameter in network.parameters:
        parameter.assign(runtime.tensor(random.normal(0, 0.5, parameter.shape)))
    x, actions, advantages = (
        random.normal(size=(9, 4)),
        random.integers(2, size=9),
        random.random(9),
    )
    weights = [parameter.read().astype(float) for parameter in network.parameters]

    def loss():
        logits = np.tanh(x @ weights[0] + weights[1]) @ weights[2] + weights[3]
        log_p = logits - np.log(np.exp(logits).sum(1, keepdims=True))
        return -0.25 * (advantages * log_p[np.arange(9), actions]).sum()

    inputs = runtime.tensor(x), runtime.tensor(actions, "int32"), runtime.tensor(advantages)
    for values, gradient in zip(weights, network.gradients(*inputs, 0.25), strict=True):
        for index in np.ndindex(values.shape):
            values[index] += 1e-5
            above = loss()
            values[index] -= 2e-5
            slope = (above - loss()) / 2e-5
            values[index] += 1e-5
            assert gradient.read()[index] == pytest.approx(slope, abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_the_agent_learns_within_ten_seconds_of_handles_and_stays(runtime, seed):
    agent, store = Agent(runtime, seed), backend_of(runtime).store
    counts = runtime.counts()
    while agent.mean_return <= 475:
        agent.step()
        assert store.allocated < HANDLES_IN_TEN_SECONDS
    while store.allocated < 1.5 * HANDLES_IN_TEN_SECONDS:
        agent.step()
        assert agent.mean_return > 475
    assert runtime.counts() == counts


@pytest.mark.parametrize("policy", ["legacy", "workaround"])
@pytest.mark.parametrize("next_id", range(-8, 1))
def test_a_second_lap_wrecks_the_run(policy, next_id):
    with Runtime(policy) as runtime:
        agent = Agent(runtime, 0)
        runtime.jump(next_id)
        with pytest.raises(TensorsoakError, match="ID "):
            train(agent, 5)


@pytest.mark.parametrize(
    ("policy", "id_bits", "jumps"),
    [
        ("fixed", 32, [2**31 - 9, -5]),
        ("wide", 32, [2**31 - 9, -5]),
        ("fixed", 8, []),
        ("pool", 8, []),
    ],
)
def test_a_cure_learns_the_same_weights_through_every_boundary(runtime, policy, id_bits, jumps):
    control = Agent(runtime, 0)
    train(control, 3000)
    with Runtime(policy, id_bits=id_bits) as cured:
        agent = Agent(cured, 0)
        for next_id in jumps:
            cured.jump(next_id)
            train(agent, 1000)
        train(agent, 3000 - 1000 * len(jumps))
        assert cured.counts() == runtime.counts()
        for ours, theirs in zip(agent.network.parameters, control.network.parameters, strict=True):
            assert (ours.read() == theirs.read()).all()
