"""Notices that the runner itself stood still: stopped, frozen, or on a machine that slept.

A late sample proves nothing, since the target may be what was slow. So a thread that does nothing
else keeps the time. A busy machine delays such a thread by a fraction of a second.
"""

import signal
import threading
import time
from typing import Self

BEAT_SECONDS = 0.2
SUSPENDED_SECONDS = 5.0
STOPPED_SECONDS = 1.0
"""The shorter threshold that applies once SIGCONT shows that the process was stopped."""
# Linux's monotonic clock leaves out the time that the machine slept.
_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


class SuspensionWatch:
    def __enter__(self) -> Self:
        self._last_beat, self._longest = time.clock_gettime(_CLOCK), 0.0
        self._was_stopped = False
        self._over = threading.Event()
        self._previous = signal.signal(signal.SIGCONT, self._on_continue)
        threading.Thread(target=self._beat, name="heartbeat", daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._over.set()
        signal.signal(signal.SIGCONT, self._previous)

    def seconds(self) -> float | None:
        """How long the longest suspension lasted, if there was one."""
        # Read the last beat before the clock and `_longest`, since the thread may run in between.
        silent = -self._last_beat + time.clock_gettime(_CLOCK)
        longest = max(silent, self._longest)
        enough = STOPPED_SECONDS if self._was_stopped else SUSPENDED_SECONDS
        return longest if longest >= enough else None

    def _on_continue(self, *_: object) -> None:
        self._was_stopped = True

    def _beat(self) -> None:
        while not self._over.wait(BEAT_SECONDS):
            now = time.clock_gettime(_CLOCK)
            self._longest = max(self._longest, now - self._last_beat)
            self._last_beat = now
