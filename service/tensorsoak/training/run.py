"""One runtime and one agent: everything that a reset throws away."""

import gc
from collections.abc import Mapping

from tensorsoak.runtime.runtime import Runtime, backend_of
from tensorsoak.training.agent import Agent
from tensorsoak.training.arming import ArmedFaults
from tensorsoak.training.errors import BadValueError
from tensorsoak.training.events import EventKind, EventLog
from tensorsoak.training.fast_forward import FastForward
from tensorsoak.training.settings import Settings
from tensorsoak.training.snapshot import Failure, Holding


class Run:
    def __init__(self, settings: Settings, fired_before: Mapping[str, int]) -> None:
        self.runtime = Runtime(
            settings.policy, id_bits=settings.id_bits, memory_limit=settings.memory_limit
        )
        self.backend = backend_of(self.runtime)
        self.agent = Agent(self.runtime, settings.seed)
        self.held_at_start = Holding(self.backend.logical, self.backend.native_bytes)
        self.faults = ArmedFaults(self.runtime, settings.seed, fired_before)
        self.fast_forward: FastForward | None = None
        self.steps = 0
        self.failure: Failure | None = None
        self._wraps_logged = self._collisions_logged = 0
        if settings.start_id is not None:
            try:
                self.runtime.jump(settings.start_id)
            except ValueError as error:
                raise BadValueError("start_id", str(error)) from None

    def step(self) -> bool:
        """Returns False if a fault withheld the step."""
        step = self.backend.store.step = self.steps + 1
        if self.faults.armed and not self.faults.on_step(step):
            return False
        self.agent.step()
        self.steps = step
        return True

    def log_incidents(self, events: EventLog) -> None:
        """Reports the wraps and collisions that the C core has counted since the last call."""
        store, wraps = self.backend.store, self.backend.counter.wraps
        if wraps > self._wraps_logged:
            message = "the counter passed its maximum and turned negative"
            events.add(EventKind.WRAP, store.wrap_step, message, wraps - self._wraps_logged)
            self._wraps_logged = wraps
        if fresh := store.collisions - self._collisions_logged:
            message = f"ID {store.collision_id} was handed out while in use, orphaning a tensor"
            events.add(EventKind.COLLISION, store.collision_step, message, fresh)
            self._collisions_logged += fresh

    def close(self) -> None:
        if self.faults.forget():
            gc.collect()  # what faults leave on the host may sit in cycles
        self.runtime.close()
