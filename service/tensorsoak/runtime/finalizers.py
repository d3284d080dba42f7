"""Tensors that Python's collector frees.

A collection may run on any thread, so a finalizer only posts its buffer, and the thread that owns
the runtime releases it.
"""

import gc
import time
from collections import deque

from tensorsoak.runtime.backend import Backend, Buffer
from tensorsoak.runtime.tensor import Tensor

_MAX_COLLECTIONS = 200


class CollectableTensor(Tensor):
    """Sits in a cycle, because CPython would free it at once otherwise."""

    __slots__ = ("_cycle", "_mailbox")

    def __init__(self, source: Tensor, mailbox: deque[Buffer]) -> None:
        self._buffer, self._mailbox, self._cycle = None, mailbox, self
        super().__init__(source._backend, source._scopes, source._share())
        self.keep()

    def __del__(self) -> None:
        if self._buffer is not None:  # not disposed already
            self._mailbox.append(self._buffer)


class Finalizers:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._mailbox: deque[Buffer] = deque()

    def watch(self, tensor: Tensor) -> CollectableTensor:
        """A clone that is disposed when it is collected."""
        return CollectableTensor(tensor, self._mailbox)

    def collect(self, dropped: int) -> None:
        """Collects until `dropped` undisposed tensors are finalized, then releases them."""
        for _ in range(_MAX_COLLECTIONS):
            gc.collect()  # does nothing while another thread is collecting
            if len(self._mailbox) >= dropped:
                break
            time.sleep(0.001)
        posted = [self._mailbox.popleft() for _ in range(len(self._mailbox))]
        # The collector's order is its own, and would make runs differ.
        for buffer in sorted(posted, key=lambda buffer: buffer.serial):
            if not self._backend.is_owner(buffer):
                buffer.id = self._backend.counter.no_handle  # its ID may be another's by now
            self._backend.release(buffer)
