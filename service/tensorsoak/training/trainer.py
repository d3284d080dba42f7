"""The one thread that owns the runtime.

cffi releases the GIL, so no other thread may call into C. Others send commands, which run between
steps, and read `snapshot`, which is replaced after every slice of steps and every command.
"""

import queue
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Any, TypeVar

from tensorsoak.runtime.errors import ErrorKind
from tensorsoak.training.errors import BusyError
from tensorsoak.training.settings import Settings
from tensorsoak.training.simulation import IDLE_SECONDS, Simulation
from tensorsoak.training.snapshot import Failure, Snapshot, State

MAX_WAITING_COMMANDS = 32

Result = TypeVar("Result")
Command = Callable[[Simulation], Result]


class Trainer:
    def __init__(self, settings: Settings, opening: Iterable[Command[object]] = ()) -> None:
        """The `opening` commands run before the first step."""
        self._simulation = Simulation(settings)
        for command in opening:
            command(self._simulation)
        self.snapshot: Snapshot = self._simulation.snapshot()
        self._commands: queue.SimpleQueue[tuple[Command[Any], Future[Any], str | None] | None]
        self._commands = queue.SimpleQueue()
        self._stopping = False
        self._on_event: Callable[[], object] | None = None
        self._admission = threading.Lock()
        self._thread = threading.Thread(target=self._serve, name="trainer", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Ends the thread, and frees all that the run holds."""
        with self._admission:
            self._stopping = True
            self._commands.put(None)
        if self._thread.is_alive():
            self._thread.join()
        while not self._commands.empty():
            if (waiting := self._commands.get()) and waiting[1].set_running_or_notify_cancel():
                waiting[1].set_exception(BusyError("the service is stopping"))
        self._simulation.close()

    def submit(self, command: Command[Result], client: str | None = None) -> Future[Result]:
        """The future resolves once `snapshot` shows the command's effect."""
        future: Future[Result] = Future()
        with self._admission:
            if self._stopping:
                raise BusyError("the service is stopping")
            if self._commands.qsize() >= MAX_WAITING_COMMANDS:
                raise BusyError(f"{MAX_WAITING_COMMANDS} commands are already waiting")
            self._commands.put((command, future, client))
        return future

    def on_event(self, notify: Callable[[], object] | None) -> None:
        """The trainer's thread calls `notify` whenever `snapshot` has gained an event."""
        with self._admission:
            self._on_event = notify

    def mark_events_read(self, sequence: int) -> None:
        """A reader wants what follows this event, so its next repeat needs an entry of its own."""
        if sequence == self.snapshot.last_sequence:
            self._simulation.events.read_through = sequence

    def _serve(self) -> None:
        while not self._stopping:
            rest = self._simulation.advance()
            if not self._publish():
                rest = IDLE_SECONDS
            try:
                waiting = self._commands.get(timeout=rest)
            except queue.Empty:
                continue
            if waiting:
                self._execute(*waiting)

    def _execute(
        self, command: Command[Result], future: Future[Result], client: str | None
    ) -> None:
        if not future.set_running_or_notify_cancel():
            return
        self._simulation.client = client
        try:
            result = command(self._simulation)
        except Exception as error:
            self._publish()
            future.set_exception(error)
        else:
            self._publish()
            future.set_result(result)
        finally:
            self._simulation.client = None

    def _publish(self) -> bool:
        last_sequence = self.snapshot.last_sequence
        try:
            self.snapshot = self._simulation.snapshot()
        except Exception as error:
            # Readers must never go on seeing a stale `running`.
            self._simulation.fail(error)
            failure = Failure(ErrorKind.INTERNAL, repr(error), self.snapshot.step)
            self.snapshot = self.snapshot._replace(state=State.FAILED, failure=failure)
            return False
        if self.snapshot.last_sequence != last_sequence:
            with self._admission:
                if self._on_event:
                    self._on_event()
        return True
