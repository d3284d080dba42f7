"""The trainer's state and the commands that change it. Only the trainer's thread calls these."""

import logging
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import replace
from time import perf_counter

from tensorsoak.runtime.errors import ErrorKind, TensorsoakError, UnsupportedError
from tensorsoak.runtime.functions import count_instances
from tensorsoak.runtime.policy import Policy
from tensorsoak.training.arming import FaultBuilder
from tensorsoak.training.collision_warning import collision_warning
from tensorsoak.training.errors import BadValueError
from tensorsoak.training.events import EventKind, EventLog
from tensorsoak.training.fast_forward import FastForward
from tensorsoak.training.pacing import Pacer, RateMeter
from tensorsoak.training.run import Run
from tensorsoak.training.settings import Settings
from tensorsoak.training.snapshot import (
    STEP_SECONDS_BOUNDS,
    Failure,
    FastForwardProgress,
    Snapshot,
    State,
)
from tensorsoak.training.words import counted

SLICE_SECONDS = 0.005  # the longest that a command waits for steps
TICK_SECONDS = 0.01  # steps run in batches, because waking up costs more than a step does
IDLE_SECONDS = 0.1
LOOK_AHEAD_IDS = 2**24  # few enough to search for every snapshot

logger = logging.getLogger("tensorsoak")


class Simulation:
    def __init__(self, settings: Settings) -> None:
        self.settings = self._at_start = settings
        self.run = Run(settings, {})
        self.events = EventLog()
        self.client: str | None = None
        """Who sent the command that is running. None while the service acts by itself."""
        self._paused = False
        self._errors = dict.fromkeys(ErrorKind, 0)
        self._step_counts = [0] * (len(STEP_SECONDS_BOUNDS) + 1)
        self._step_seconds = 0.0
        self._handles_of_past_runs = 0
        self._begin()

    @property
    def state(self) -> State:
        return State.FAILED if self.run.failure else State.PAUSED if self._paused else State.RUNNING

    @property
    def handles_allocated(self) -> int:
        return self._handles_of_past_runs + self.run.backend.handles_allocated

    def advance(self) -> float:
        """Does the work that is due, for one slice at most. Returns how long to rest."""
        self._expire_faults()
        forwarding = self._forwarding()
        if self.run.failure or (self._paused and not forwarding):
            return IDLE_SECONDS
        try:
            behind = not self._paused and self._train()
            if forwarding:
                forwarding.advance(self.run.backend)
            self.run.log_incidents(self.events)
        except Exception as error:
            self.fail(error)
            return 0
        if forwarding and not self._forwarding():
            self._log(EventKind.FAST_FORWARD, f"finished {counted(forwarding.progress.done, 'ID')}")
        return 0 if behind or forwarding else TICK_SECONDS

    def fail(self, error: Exception) -> None:
        if self.run.failure:
            return
        step = self.run.steps + 1
        if isinstance(error, TensorsoakError):
            self.run.log_incidents(self.events)  # the collision comes before its damage
            failure = Failure(error.kind, str(error), step)
        else:
            logger.error("the trainer hit an unexpected error", exc_info=error)
            failure = Failure(ErrorKind.INTERNAL, f"{type(error).__name__}: {error}", step)
        self.run.failure = failure
        if forwarding := self._forwarding():
            forwarding.end("failed")
        self._errors[failure.kind] += 1
        self.events.add(EventKind.FAILURE, step, f"{failure.kind}: {failure.message}")

    def jump(
        self,
        next_id: int | None = None,
        ids_left: int | None = None,
        seconds_left: float | None = None,
    ) -> tuple[int, int]:
        """Takes one of its arguments. Returns the old and the new `next_id`."""
        self._require_alive()
        counter = self.run.backend.counter
        old, field = counter.next_id, "next_id"
        try:
            if next_id is None:
                field = "ids_left" if seconds_left is None else "seconds_left"
                left = self._ids_in(seconds_left) if seconds_left is not None else ids_left or 0
                next_id = counter.id_leaving(left)
            counter.jump(next_id)
        except ValueError as error:
            raise BadValueError(field, str(error)) from None
        assert old is not None  # pool has refused by now
        self._log(EventKind.JUMP, f"the counter was set from {old} to {next_id}")
        return old, next_id

    def collision_warning(self) -> str | None:
        return collision_warning(self.run.backend, self._rate())

    def start_fast_forward(self, ids: int) -> FastForwardProgress:
        self._require_alive()
        if self._forwarding():
            raise UnsupportedError("a fast-forward is already running; DELETE cancels it")
        self.run.fast_forward = FastForward(ids)
        self._log(EventKind.FAST_FORWARD, f"started on {counted(ids, 'ID')}")
        return self.run.fast_forward.progress

    def cancel_fast_forward(self) -> FastForwardProgress:
        if not (forwarding := self._forwarding()):
            raise UnsupportedError("no fast-forward is running")
        forwarding.end("cancelled")
        self._log(
            EventKind.FAST_FORWARD, f"cancelled after {counted(forwarding.progress.done, 'ID')}"
        )
        return forwarding.progress

    def arm(
        self,
        name: str,
        parameters: Mapping[str, object],
        build: FaultBuilder,
        expires_in_seconds: float | None = None,
    ) -> None:
        """With the parameters that it is armed with, this only sets or removes the expiry."""
        self._expire_faults()  # a renewal that comes too late must not hide the lapse
        faults = self.run.faults
        renewal = faults.is_armed_with(name, parameters)
        # A fault may be what failed the run, and whoever armed it goes on renewing it.
        if not (renewal and expires_in_seconds):
            self._require_alive()
        if not renewal:
            self.disarm(name)
            faults.arm(name, parameters, build)
            self._log(EventKind.FAULT, f"armed {name} ({parameters['variant']})")
        faults.expire_in(name, expires_in_seconds)

    def disarm(self, name: str) -> None:
        if name in self.run.faults.armed:
            self._log(EventKind.FAULT, f"disarmed {name}")
            self._stop_fault(name)

    def patch(self, changes: Settings, paused: bool | None) -> None:
        """Applies the policy and rate of `changes`: all of the patch, or none of it."""
        before = self.settings
        if changes.policy is not before.policy or paused is not None:
            self._require_alive()
        self.run.backend.counter.switch(changes.policy)
        self.settings = replace(before, policy=changes.policy, rate=changes.rate)
        if changes.policy is not before.policy:
            self._log(EventKind.PATCH, f"policy changed from {before.policy} to {changes.policy}")
        if changes.rate != before.rate:
            rate = "max" if changes.rate is None else f"{changes.rate:,.0f} handles a second"
            self._log(EventKind.PATCH, f"rate set to {rate}")
            self._restart_pacing()
        if paused is not None and paused != self._paused:
            self._paused = paused
            self._log(EventKind.PATCH, "paused" if paused else "resumed")
            self._restart_pacing()

    def reset(
        self,
        policy: Policy | None = None,
        seed: int | None = None,
        start_id: int | None = None,
        id_bits: int | None = None,
        memory_limit_bytes: int | None = None,
    ) -> None:
        ceiling = self._at_start.memory_limit  # it protects the machine, so HTTP cannot raise it
        if (memory_limit_bytes or 0) > ceiling:
            raise BadValueError("memory_limit_bytes", f"must be at most --memory-limit, {ceiling}")
        settings = replace(
            self.settings,
            policy=policy or self.settings.policy,
            seed=self.settings.seed if seed is None else seed,
            start_id=start_id,
            id_bits=id_bits or self._at_start.id_bits,
            memory_limit=memory_limit_bytes or ceiling,
        )
        # First, so that a refused reset changes nothing.
        fresh = Run(settings, self.run.faults.fired_ever())
        self._handles_of_past_runs = self.handles_allocated
        self._log(EventKind.RESET, f"a fresh run under {settings.policy}, seed {settings.seed}")
        finished, self.run, self.settings, self._paused = self.run, fresh, settings, False
        finished.close()
        self._begin()

    def snapshot(self) -> Snapshot:
        run, settings, backend = self.run, self.settings, self.run.backend
        handles = self.handles_allocated
        measured = self._meter.read(handles, perf_counter())
        ids_until_wrap, rate = backend.counter.ids_until_wrap, settings.rate or measured
        logical, native, live = backend.counts()
        collision = backend.next_collision(LOOK_AHEAD_IDS)
        return Snapshot(
            state=self.state,
            failure=run.failure,
            policy=settings.policy,
            rate=settings.rate,
            seed=settings.seed,
            id_bits=settings.id_bits,
            memory_limit_bytes=settings.memory_limit,
            step=run.steps,
            mean_return=run.agent.mean_return,
            weight_norm=run.agent.weight_norm,
            next_id=backend.counter.next_id,
            ids_until_wrap=ids_until_wrap,
            seconds_until_wrap=ids_until_wrap / rate if ids_until_wrap and rate else None,
            ids_until_collision=collision.ids_before if collision else None,
            wraps=backend.counter.wraps,
            handles_per_second=measured,
            logical=logical,
            native=native,
            live=live,
            native_bytes=backend.native_bytes,
            host_bytes=backend.store.host_bytes,
            function_instances=count_instances(backend),
            held_at_start=run.held_at_start,
            uncollected=run.faults.uncollected(),
            fast_forward=run.fast_forward.progress if run.fast_forward else None,
            faults=run.faults.states(),
            handles_allocated=handles,
            step_counts=tuple(self._step_counts),
            step_seconds=self._step_seconds,
            errors=self._errors.copy(),
            event_totals=self.events.totals.copy(),
            events=self.events.recent,
        )

    def close(self) -> None:
        self.run.close()

    def _train(self) -> bool:
        """Steps until the pace is met or the slice is over. Returns whether it is still behind."""
        store, step, step_counts = self.run.backend.store, self.run.step, self._step_counts
        started = now = perf_counter()
        first = store.allocated
        goal = first + self._pacer.owed(now)
        withheld = False
        while store.allocated < goal and now - started < SLICE_SECONDS:
            if withheld := not step():
                self._pacer.forgive(now)
                break
            before, now = now, perf_counter()
            step_counts[bisect_left(STEP_SECONDS_BOUNDS, now - before)] += 1
        self._step_seconds += now - started
        self._pacer.pay(store.allocated - first)
        return not withheld and store.allocated < goal

    def _expire_faults(self) -> None:
        for name in self.run.faults.expired():
            self.events.add(EventKind.FAULT, self.run.steps, f"disarmed {name}: it expired")
            self._stop_fault(name)

    def _stop_fault(self, name: str) -> None:
        try:
            self.run.faults.disarm(name)
        except Exception as error:
            self.fail(error)

    def _forwarding(self) -> FastForward | None:
        latest = self.run.fast_forward
        return latest if latest and latest.progress.state == "running" else None

    def _begin(self) -> None:
        if self.settings.start_id is not None:
            self._log(EventKind.JUMP, f"the counter starts at {self.settings.start_id}")
        self._restart_pacing()

    def _restart_pacing(self) -> None:
        now = perf_counter()
        self._pacer = Pacer(self.settings.rate, now)
        self._meter = RateMeter(self.handles_allocated, now)

    def _rate(self) -> float:
        return self.settings.rate or self._meter.read(self.handles_allocated, perf_counter())

    def _ids_in(self, seconds: float) -> int:
        if not (rate := self._rate()):
            raise UnsupportedError("no rate has been measured to convert seconds at; give ids_left")
        return round(seconds * rate)

    def _require_alive(self) -> None:
        if self.run.failure:
            raise UnsupportedError("the trainer has failed; POST /v1/reset starts a fresh run")

    def _log(self, kind: EventKind, message: str) -> None:
        self.events.add(kind, self.run.steps, message, client=self.client)
