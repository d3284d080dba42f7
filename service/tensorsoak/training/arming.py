"""The faults of one run. The trainer knows them only by the protocol here."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import monotonic
from typing import Any, Protocol

from tensorsoak.runtime.runtime import Runtime
from tensorsoak.training.snapshot import FaultState, Holding


class Fault(Protocol):
    fired: int

    def on_step(self, step: int) -> bool:
        """Runs before the agent's step. False withholds the step, and it is asked again."""

    def uncollected(self) -> tuple[int, int, int]:
        """The tensors, native bytes and host bytes that its next collection will free."""

    def close(self) -> None:
        """Stops the damage. What has leaked stays."""


# From the runtime, the seed, and a dict for what must outlive a disarm but not a reset.
FaultBuilder = Callable[[Runtime, int, dict[str, Any]], Fault]


@dataclass
class _Armed:
    fault: Fault
    parameters: Mapping[str, object]
    last_step: int = 0
    expires_at: float | None = None

    @property
    def has_fired_broken(self) -> bool:
        return self.fault.fired > 0 and self.parameters["variant"] == "broken"


class ArmedFaults:
    def __init__(self, runtime: Runtime, seed: int, fired_before: Mapping[str, int]) -> None:
        self.armed: dict[str, _Armed] = {}
        self._runtime = runtime
        self._seed = seed
        self._leftovers: dict[str, dict[str, Any]] = {}
        self._fired_before = fired_before
        self._fired_until_disarmed: Counter[str] = Counter()
        self._fired_broken_until_disarmed: set[str] = set()

    def arm(self, name: str, parameters: Mapping[str, object], build: FaultBuilder) -> None:
        fault = build(self._runtime, self._seed, self._leftovers.setdefault(name, {}))
        self.armed[name] = _Armed(fault, parameters)

    def is_armed_with(self, name: str, parameters: Mapping[str, object]) -> bool:
        return name in self.armed and self.armed[name].parameters == parameters

    def expire_in(self, name: str, seconds: float | None) -> None:
        self.armed[name].expires_at = None if seconds is None else monotonic() + seconds

    def expired(self) -> list[str]:
        return [name for name in self.armed if self._seconds_left(name) == 0]

    def disarm(self, name: str) -> None:
        armed = self.armed.pop(name)
        self._fired_until_disarmed[name] += armed.fault.fired
        if armed.has_fired_broken:
            self._fired_broken_until_disarmed.add(name)
        armed.fault.close()

    def on_step(self, step: int) -> bool:
        for armed in self.armed.values():
            # While one fault withholds a step, the others must not run for it again.
            if armed.last_step != step:
                if not armed.fault.on_step(step):
                    return False
                armed.last_step = step
        return True

    def states(self) -> dict[str, FaultState]:
        return {name: self._state(name) for name in {*self._leftovers, *self._fired_before}}

    def uncollected(self) -> Holding:
        by_fault = [armed.fault.uncollected() for armed in self.armed.values()]
        return Holding(*map(sum, zip(*by_fault, strict=True)))

    def fired_ever(self) -> dict[str, int]:
        return {name: state.fired_ever for name, state in self.states().items()}

    def forget(self) -> bool:
        """Drops every fault and all that it holds. Returns whether there was any."""
        used = bool(self._leftovers)
        self.armed.clear()
        self._leftovers.clear()
        return used

    def _state(self, name: str) -> FaultState:
        armed = self.armed.get(name)
        fired = self._fired_until_disarmed[name] + (armed.fault.fired if armed else 0)
        ever = self._fired_before.get(name, 0) + fired
        broken = name in self._fired_broken_until_disarmed
        if not armed:
            return FaultState(None, fired, ever, None, broken)
        broken |= armed.has_fired_broken
        return FaultState(armed.parameters, fired, ever, self._seconds_left(name), broken)

    def _seconds_left(self, name: str) -> float | None:
        expires_at = self.armed[name].expires_at
        return None if expires_at is None else max(0.0, expires_at - monotonic())
