"""Starts memray in a Python process of a judged command, and then the program's own sitecustomize.

It runs in the program's interpreter, which may be older than ours, and may lack tensorsoak.
"""

from __future__ import annotations

import _thread
import atexit
import contextlib
import ctypes
import gc
import importlib
import json
import os
import socket
import sys
from collections.abc import Callable
from operator import methodcaller

# Bound now, since a program's tests may replace them in `time`.
from time import monotonic, sleep, thread_time
from types import FrameType
from typing import Any

HERE = __file__.rpartition(os.sep)[0]
TIMEOUT = 60.0
# Most forks end or exec at once, and are not worth a reader.
FORK_DELAY = 0.5
SHORTEST_TICK, LONGEST_TICK, TICKS_PER_RUN = 0.25, 15.0, 500
COLLECTION_SHARE = 0.04
LARGE_HAUL_BYTES, PILE_BYTES = 8 << 20, 128 << 20
PILE_SECONDS, CHECK_SECONDS = 5.0, 10.0
# Importing torch leaves a million allocations, which every later snapshot would have to add up.
# So tracing pauses during a large import, and then starts afresh.
LARGE_IMPORT_MODULES = 200
LONGEST_MODULE_SECONDS = 5.0
# A fork must not copy a memray that is half started or half stopped.
SWITCHING = _thread.allocate_lock()


class MallocInfo(ctypes.Structure):
    """glibc's struct mallinfo2."""

    _fields_ = (
        ("before", ctypes.c_size_t * 4),
        ("mapped", ctypes.c_size_t),
        ("between", ctypes.c_size_t * 2),
        ("used", ctypes.c_size_t),
        ("after", ctypes.c_size_t * 2),
    )

    @property
    def in_use(self) -> int:
        return int(self.used + self.mapped)


class Heap:
    """Collects cycles as often as is cheap, so that what only waits for the collector is no site.

    Python times its collections by the number of objects, not by their size, so cycles that hold
    large buffers can fill a machine. Once such cycles show up, they are left to Python's own
    collector. They are collected here once more, to learn their sites, and then only to learn
    whether a large rise was a pile of them.
    """

    def __init__(self) -> None:
        self._large_hauls = self._lowest = 0
        self._due = self._check_due = 0.0
        self._mallinfo: Any = getattr(ctypes.PyDLL(None), "mallinfo2", None)
        if self._mallinfo:
            self._mallinfo.restype = MallocInfo

    def measure(self) -> dict[str, int]:
        """What malloc has in use, and what a collection freed, if one was due."""
        if not self._mallinfo:  # A collection that cannot be measured could hide a pile.
            return {}
        start = thread_time()
        in_use = self._mallinfo().in_use
        self._lowest = min(self._lowest, in_use)
        is_left_alone = self._large_hauls >= 2
        is_risen = in_use - self._lowest >= PILE_BYTES
        is_wanted = not is_left_alone or is_risen or monotonic() >= self._check_due
        if not (
            is_wanted and monotonic() >= self._due and gc.isenabled() and gc.get_threshold()[0]
        ):
            return {"malloc": in_use}
        # With no bytecode between the calls, no other thread runs between them.
        steps: Any = self._mallinfo, gc.collect, self._mallinfo
        before, _, after = map(methodcaller("__call__"), steps)
        self._lowest, freed = after.in_use, max(before.in_use - after.in_use, 0)
        self._large_hauls += freed >= LARGE_HAUL_BYTES
        pause = (thread_time() - start) / COLLECTION_SHARE
        self._due = monotonic() + max(pause, PILE_SECONDS * (self._large_hauls >= 2))
        self._check_due = float("inf") if is_left_alone else monotonic() + CHECK_SECONDS
        return {
            "malloc": after.in_use,
            "garbage": freed,
            "had_waited": is_left_alone and freed >= LARGE_HAUL_BYTES,
            "is_pile": is_left_alone and is_risen and freed > PILE_BYTES / 2,
        }


class Tracer:
    """Whatever goes wrong, the end of the watcher included, only stops the tracing."""

    def __init__(self, address: str, is_fork: bool) -> None:
        self._address, self._is_fork = address, is_fork
        self._control = socket.socket(socket.AF_UNIX)
        self._control.settimeout(TIMEOUT)
        self._tracking = contextlib.ExitStack()
        self._is_stopped = False
        # `threading` does not list these threads, so a program that waits for its own still ends.
        if is_fork:
            _thread.start_new_thread(self._attempt, (self._start,))
        else:
            self._attempt(self._start)

    def stop(self) -> None:
        self._is_stopped = True
        self._pause()
        self._control.close()

    def exit(self) -> None:
        with contextlib.suppress(OSError):
            self._send(exited_at=monotonic())
        self.stop()

    def _pause(self) -> None:
        with SWITCHING:
            self._tracking.close()

    def _attempt(self, step: Callable[[], None]) -> None:
        try:
            step()
        except Exception as error:
            with contextlib.suppress(OSError):
                self._send(error=repr(error))
            self.stop()

    def _start(self) -> None:
        sleep(FORK_DELAY * self._is_fork)
        if self._greet():
            self._track()
            _thread.start_new_thread(self._attempt, (self._tick,))

    def _greet(self) -> bool:
        """Whether a reader is ready."""
        try:
            importlib.import_module("memray")
            has_memray = True
        except ImportError:
            has_memray = False
        self._control.connect("\0" + self._address)
        self._send(runtime="python", executable=sys.executable, path=sys.path, memray=has_memray)
        return bool(self._control.recv(1))

    def _track(self, is_resumed: bool = False) -> None:
        import memray

        with socket.socket() as reservation:
            reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            reservation.bind(("127.0.0.1", 0))
            port = reservation.getsockname()[1]
            self._send(port=port, is_partial=self._is_fork or is_resumed)
            tracker = memray.Tracker(
                destination=memray.SocketDestination(port), trace_python_allocators=True
            )
        with SWITCHING:
            if not self._is_stopped:
                self._tracking.enter_context(tracker)

    def _tick(self) -> None:
        """Each message asks the reader for a snapshot."""
        start, modules, heap = monotonic(), len(sys.modules), Heap()
        if self._is_fork:
            gc.freeze()  # a collection would copy the pages that it shares with its parent
        while True:
            age = monotonic() - start
            # Even ticks would drift slowly through a periodic program's cycle, and show a trend.
            jitter = 0.5 + os.urandom(1)[0] / 255
            sleep(jitter * min(max(SHORTEST_TICK, age / TICKS_PER_RUN), LONGEST_TICK))
            if len(sys.modules) > modules + LARGE_IMPORT_MODULES:
                self._pause()
                _wait_for_imports()
                modules = len(sys.modules)
                self._track(is_resumed=True)
            self._send(worker=_worker_name(), **heap.measure())

    def _send(self, **message: object) -> None:
        self._control.sendall(json.dumps(message).encode() + b"\n", socket.MSG_NOSIGNAL)


def _wait_for_imports() -> None:
    """A program may do all of its work inside an import, so a slow module counts as done."""
    modules, deadline = 0, 0.0
    while any(map(_is_importing, sys._current_frames().values())):
        if modules != len(sys.modules):
            modules, deadline = len(sys.modules), monotonic() + LONGEST_MODULE_SECONDS
        if monotonic() > deadline:
            return
        sleep(0.05)


def _is_importing(frame: FrameType | None) -> bool:
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame is not None


def _worker_name() -> str:
    current = getattr(sys.modules.get("multiprocessing"), "current_process", None)
    return str(current().name).replace("MainProcess", "") if current else ""


def _run_the_programs_own() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != HERE]
    ours = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


def _trace(address: str) -> None:
    tracer = Tracer(address, is_fork=False)

    def trace_the_child() -> None:
        nonlocal tracer
        SWITCHING.release()
        tracer.stop()
        tracer = Tracer(address, is_fork=True)

    os.register_at_fork(
        before=SWITCHING.acquire, after_in_parent=SWITCHING.release, after_in_child=trace_the_child
    )
    atexit.register(lambda: tracer.exit())


if __name__ == "sitecustomize":
    try:
        _run_the_programs_own()
    finally:
        # The address holds the judge's pid. Its own child only starts the command.
        address = os.environ.get("TENSORSOAK_WHERE")
        if address and f"-{os.getppid()}-" not in address:
            _trace(address)
