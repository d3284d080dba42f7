"""Output that never holds up its writer, for a service whose log nobody may be reading."""

import io
import threading
import time
from collections import deque
from typing import Any

MAX_WAITING_BYTES = 256 * 1024
PATIENCE_SECONDS = 1.0


class BackgroundStream(io.TextIOBase):
    """A thread writes the text out. What does not fit in the queue is dropped, and counted."""

    def __init__(self, stream: Any) -> None:
        stream.flush()
        # Beneath the buffer, whose lock a blocked thread would hold against the flush at exit.
        self._raw, self._encoding = stream.buffer.raw, stream.encoding
        self._waiting: deque[tuple[float, bytes]] = deque()  # the first is being written
        self._waiting_bytes = 0
        self._dropped_lines = 0
        self._failure: Exception | None = None
        self._changed = threading.Condition()
        threading.Thread(target=self._write_out, name="output", daemon=True).start()

    def write(self, text: str) -> int:
        with self._changed:
            # Dropping goes on until the queue is empty, so that there is one gap and one note.
            if self._dropped_lines or self._waiting_bytes >= MAX_WAITING_BYTES:
                self._dropped_lines += text.count("\n")
            else:
                self._enqueue(text)
        return len(text)

    def drain(self) -> None:
        """Waits for the text to be written, unless it is stuck. Raises what a write raised."""
        with self._changed:
            if self._waiting:
                patience = self._waiting[0][0] + PATIENCE_SECONDS - time.monotonic()
                self._changed.wait_for(lambda: not self._waiting, patience)
        if self._failure:
            raise self._failure

    def _enqueue(self, text: str) -> None:
        data = text.encode(self._encoding, "backslashreplace")
        self._waiting.append((time.monotonic(), data))
        self._waiting_bytes += len(data)
        self._changed.notify_all()

    def _write_out(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                _, data = self._waiting[0]
            try:
                while data:
                    data = data[self._raw.write(data) :]
            except Exception as error:
                self._failure = error
            with self._changed:
                self._waiting_bytes -= len(self._waiting.popleft()[1])
                if self._dropped_lines and not self._waiting:
                    lines, self._dropped_lines = self._dropped_lines, 0
                    self._enqueue(
                        f"tensorsoak: dropped {lines} log lines that nobody was reading\n"
                    )
                self._changed.notify_all()
