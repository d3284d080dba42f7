"""The pod's state over time, from which every exporter's series are read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tensorsoak_judge.model import Floats
from tensorsoak_loadgen.backtest.incident import OUT_OF_MEMORY, RESTART_SECONDS
from tensorsoak_loadgen.backtest.simulate.projection import Projection

Flags = NDArray[np.bool_]
# The kubelet restarts a container at once, and then backs off, until one has run for ten minutes.
_FIRST_BACK_OFF, _LONGEST_BACK_OFF, _BACK_OFF_RESET = 10, 300, 600
_CONTAINER_START_SECONDS = 2
_CADVISOR_LAG_SECONDS = 12.5


@dataclass(frozen=True)
class Pod:
    """Each property has a value for each of `times`. Every restart repeats the first run."""

    projection: Projection
    times: Floats
    end: float

    @cached_property
    def starts(self) -> Floats:
        """When each run of the service first answers."""
        starts, crash = [0.0], self.projection.crash
        while crash is not None and starts[-1] + crash < self.end:
            doublings = min(len(starts) - 2, 10)
            backs_off = doublings >= 0 and crash < _BACK_OFF_RESET
            back_off = min(_FIRST_BACK_OFF * 2**doublings, _LONGEST_BACK_OFF) if backs_off else 0
            starts.append(starts[-1] + crash + back_off + RESTART_SECONDS)
        return np.array(starts)

    @cached_property
    def restarts(self) -> Floats:
        container_starts = self.starts[1:] - RESTART_SECONDS + _CONTAINER_START_SECONDS
        return container_starts.searchsorted(self.times, "right").astype(float)

    @cached_property
    def started(self) -> Floats:
        return np.asarray(self.starts[self.restarts.astype(int)])

    @cached_property
    def age(self) -> Floats:
        """Of the service. It is negative while a new container gets ready."""
        return self.times - self.started

    @cached_property
    def is_running(self) -> Flags:
        return self.age < (self.projection.crash or np.inf)

    @property
    def is_ready(self) -> Flags:
        return self.is_running & (self.age >= 0)

    @property
    def is_backing_off(self) -> Flags:
        return self.age >= (self.projection.crash or np.inf) + _CONTAINER_START_SECONDS

    @property
    def was_oom_killed(self) -> bool:
        return self.projection.failure == OUT_OF_MEMORY

    @property
    def oom_kills(self) -> Floats:
        return (self.restarts + ~self.is_running) * self.was_oom_killed

    @cached_property
    def memory(self) -> Floats:
        """The working set as cAdvisor has it, which lags. 0 while no container runs."""
        held = self.projection.held(np.maximum(self.age - _CADVISOR_LAG_SECONDS, 0))
        return np.where(self.is_running, held, 0)

    @property
    def limit(self) -> float:
        return float(self.projection.memory_limit)

    def of_service(self, values: Callable[[Floats], Floats]) -> Floats:
        """`values` takes the service's age. The result is stale while it does not answer."""
        return np.where(self.is_ready, values(np.maximum(self.age, 0)), np.nan)
