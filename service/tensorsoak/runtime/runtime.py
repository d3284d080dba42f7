"""The one class that a program starts from."""

from contextlib import AbstractContextManager
from typing import Self

from numpy.typing import ArrayLike, DTypeLike

from tensorsoak.runtime.backend import Backend, Counts
from tensorsoak.runtime.policy import MAX_ID_BITS, Policy
from tensorsoak.runtime.scopes import Scopes
from tensorsoak.runtime.tensor import Tensor, Variable, host_array
from tensorsoak.runtime.threads import exclusive


class Runtime:
    """A handle table and the tensors in it. Only one thread at a time may use it."""

    def __init__(
        self,
        policy: Policy | str = Policy.LEGACY,
        *,
        id_bits: int = MAX_ID_BITS,
        memory_limit: int | None = None,
    ) -> None:
        if policy not in list(Policy):
            raise ValueError(f"policy must be one of {', '.join(Policy)}, not {policy!r}")
        self._backend = Backend(Policy(policy), id_bits, memory_limit)
        self._locks = self._backend.locks
        self._scopes = Scopes()

    @property
    def policy(self) -> Policy:
        return self._backend.counter.policy

    @property
    def next_id(self) -> int | None:
        """Where the counter stands. None under `pool`."""
        return self._backend.counter.next_id

    @property
    def native_bytes(self) -> int:
        return self._backend.native_bytes

    def counts(self) -> Counts:
        return self._backend.counts()

    @exclusive
    def jump(self, next_id: int) -> None:
        """Sets the counter, and leaves the table as it is."""
        self._backend.counter.jump(next_id)

    def tensor(self, values: ArrayLike, dtype: DTypeLike = "float32") -> Tensor:
        """A tensor of these values. It takes no ID until a kernel first uses it."""
        return Tensor(self._backend, self._scopes, self._backend.write(host_array(values, dtype)))

    @exclusive
    def variable(self, initial: Tensor | ArrayLike) -> Variable:
        """A variable that shares a tensor's handle, or holds float32 values of its own."""
        if not isinstance(initial, Tensor):
            buffer = self._backend.write(host_array(initial, "float32"))
        elif initial._backend is self._backend:
            buffer = initial._share()
        else:
            raise ValueError("the tensor belongs to another runtime")
        return Variable(self._backend, self._scopes, buffer).keep()

    def tidy(self) -> AbstractContextManager[None]:
        """A scope that disposes every tensor made inside it, except variables and kept ones."""
        return self._scopes

    @exclusive
    def close(self) -> None:
        """Frees all native memory, leaked and orphaned tensors too."""
        self._backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def backend_of(runtime: Runtime) -> Backend:
    """For the simulator's own parts, which reach below the public library."""
    return runtime._backend
