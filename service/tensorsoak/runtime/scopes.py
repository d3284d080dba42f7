"""Tidy scopes: each disposes the tensors made inside it, oldest first."""

from types import TracebackType
from typing import Protocol

from tensorsoak.runtime.errors import TensorsoakError


class Disposable(Protocol):
    def dispose(self) -> None: ...


class Scopes:
    """The stack of open scopes. Entering it opens one more, so a tidy costs no new object."""

    __slots__ = ("_outer", "current")

    def __init__(self) -> None:
        self.current: list[Disposable] | None = None
        self._outer: list[list[Disposable] | None] = []

    def __enter__(self) -> None:
        self._outer.append(self.current)
        self.current = []

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        made, self.current = self.current, self._outer.pop()
        first_failure = None
        for tensor in made or ():
            try:
                tensor.dispose()
            except TensorsoakError as failure:
                first_failure = first_failure or failure
        # An error that is already on its way out is the cause, and must not be masked.
        if first_failure and error is None:
            raise first_failure

    def keep(self, tensor: Disposable) -> None:
        for scope in (self.current, *self._outer):
            if scope and scope[-1] is tensor:  # the usual case, and no search
                scope.pop()
                return
            if scope and tensor in scope:
                scope.remove(tensor)
                return
