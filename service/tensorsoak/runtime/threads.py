"""Keeps a second thread out of a runtime. Calls into C release the GIL, and C takes no lock.

Using a runtime that another thread is using is the program's mistake, and raises. Disposing waits
for its turn instead: a finalizer cannot choose its thread, and a refusal there would be a leak.
"""

import threading
from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from tensorsoak.runtime.errors import UnsupportedError


class Locks:
    def __init__(self) -> None:
        self.user = threading.RLock()
        """Held by the thread that is using the runtime. Nobody waits for it."""
        self.store = threading.RLock()
        """Held by that thread too, or by one that is disposing."""


class _Locked(Protocol):
    @property
    def _locks(self) -> Locks: ...


Owner = TypeVar("Owner", bound=_Locked)
Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def exclusive(
    method: Callable[Concatenate[Owner, Parameters], Result],
) -> Callable[Concatenate[Owner, Parameters], Result]:
    """The method raises UnsupportedError while another thread is in such a method."""

    @wraps(method)
    def guarded(self: Owner, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        locks = self._locks
        if not locks.user.acquire(False):
            raise UnsupportedError(
                "another thread is using this runtime; take turns, or give each thread its own"
            )
        try:
            with locks.store:
                return method(self, *args, **kwargs)
        finally:
            locks.user.release()

    return guarded
