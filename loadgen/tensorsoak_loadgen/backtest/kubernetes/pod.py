"""A pod's state over time, from which every exporter's series are read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tensorsoak_judge.model import Floats

Flags = NDArray[np.bool_]
RESTART_SECONDS = 10.0
"""From a crash until the service answers again, unless the kubelet backs off."""
# The kubelet restarts a container at once, and then backs off, until one has run for ten minutes.
_FIRST_BACK_OFF, _LONGEST_BACK_OFF, _BACK_OFF_RESET = 10, 300, 600
_CONTAINER_START_SECONDS = 2


@dataclass(frozen=True)
class Pod:
    """Each property has a value for each of `times`."""

    times: Floats
    limit: float
    held: Callable[["Pod"], Floats | float]
    """The working set, as cAdvisor has it."""
    lifetime: float = np.inf
    """How long the service runs before it crashes."""
    crashes_until: float = 0
    """A run that would crash after this goes on instead."""
    was_oom_killed: bool = True
    page_cache: float = 0

    @cached_property
    def starts(self) -> Floats:
        """When each run of the service first answers."""
        starts = [0.0]
        while starts[-1] + self.lifetime <= self.crashes_until:
            doublings = min(len(starts) - 2, 10)
            backs_off = doublings >= 0 and self.lifetime < _BACK_OFF_RESET
            back_off = min(_FIRST_BACK_OFF * 2**doublings, _LONGEST_BACK_OFF) if backs_off else 0
            starts.append(starts[-1] + self.lifetime + back_off + RESTART_SECONDS)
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
        return np.asarray((self.age < self.lifetime) | (self.started == self.starts[-1]))

    @property
    def is_ready(self) -> Flags:
        return self.is_running & (self.age >= 0)

    @property
    def is_backing_off(self) -> Flags:
        return ~self.is_running & (self.age >= self.lifetime + _CONTAINER_START_SECONDS)

    @property
    def oom_kills(self) -> Floats:
        return (self.restarts + ~self.is_running) * self.was_oom_killed

    @cached_property
    def memory(self) -> Floats:
        """0 while no container runs."""
        return np.where(self.is_running, self.held(self), 0)
