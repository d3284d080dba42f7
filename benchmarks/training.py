"""The training loop flat out, beside the same algorithm in numpy. The two take turns."""

import statistics
import time

from benchmarks.numpy_agent import NumpyAgent
from tensorsoak import Runtime
from tensorsoak.training.agent import Agent

ROUNDS = 9
STEPS = 10_000


def seconds_a_step(agent: Agent | NumpyAgent) -> float:
    step, start = agent.step, time.thread_time()
    for _ in range(STEPS):
        step()
    return (time.thread_time() - start) / STEPS


def main() -> None:
    with Runtime("fixed") as runtime:
        agents: list[Agent | NumpyAgent] = [Agent(runtime, 0), NumpyAgent(0)]
        rounds = [[seconds_a_step(agent) for agent in agents] for _ in range(ROUNDS)]
    ours, numpy = map(statistics.median, zip(*rounds, strict=True))
    for name, agent, seconds in zip(("handles", "numpy"), agents, (ours, numpy), strict=True):
        print(f"{name}: {seconds * 1e6:.1f} µs a step, mean return {agent.mean_return:.0f}")
    print(f"{numpy / ours:.2f} times numpy's steps a second")


if __name__ == "__main__":
    main()
