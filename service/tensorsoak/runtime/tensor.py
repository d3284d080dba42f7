"""Tensors and variables: what a program holds."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tensorsoak.runtime._native import lib
from tensorsoak.runtime.backend import MAX_RANK, Array, Backend, Buffer
from tensorsoak.runtime.errors import DisposedError
from tensorsoak.runtime.scopes import Scopes
from tensorsoak.runtime.threads import Locks, exclusive

_BINARY_OPS = {name: getattr(lib, f"TS_OP_{name.upper()}") for name in ("add", "sub", "mul", "div")}


class Tensor:
    """Values behind a native handle. Nothing frees it but `dispose` or a tidy scope."""

    __slots__ = ("_backend", "_buffer", "_scopes")
    __array_ufunc__ = None  # makes `array + tensor` come to __radd__

    def __init__(self, backend: Backend, scopes: Scopes, buffer: Buffer) -> None:
        self._backend = backend
        self._scopes = scopes
        self._buffer: Buffer | None = buffer
        if scopes.current is not None:
            scopes.current.append(self)

    @property
    def id(self) -> int | None:
        """The native ID, or None until a kernel has used the tensor."""
        buffer = self._live_buffer()
        return buffer.id if buffer.values is None else None

    @property
    @exclusive
    def shape(self) -> tuple[int, ...]:
        return self._backend.describe(self._live_buffer())[0]

    @property
    @exclusive
    def dtype(self) -> np.dtype[Any]:
        return self._backend.describe(self._live_buffer())[1]

    @property
    def disposed(self) -> bool:
        return self._buffer is None or self._backend.closed

    @exclusive
    def read(self) -> Array:
        """A copy of the values. Reading does not upload."""
        return self._backend.read(self._live_buffer())

    @exclusive
    def clone(self) -> Tensor:
        """Another tensor on the same handle, which is freed when the last of them is disposed."""
        return Tensor(self._backend, self._scopes, self._share())

    def keep(self) -> Self:
        """Takes the tensor out of its tidy scope. Disposing it is then up to the caller."""
        with self._locks.store:
            self._scopes.keep(self)
        return self

    def dispose(self) -> None:
        """Lets go of the handle. After a dispose that succeeded, another does nothing."""
        with self._locks.store:
            buffer = self._buffer
            if buffer is not None and not self._backend.closed:
                self._backend.release(buffer)
                self._buffer = None

    @exclusive
    def square(self) -> Tensor:
        return self._apply("square", lib.ts_kernel_square, (self._input(),))

    @exclusive
    def sum(self, axis: int | Sequence[int] | None = None) -> Tensor:
        if axis is None:
            axis = range(len(self.shape))
        listed = [operator.index(each) for each in np.atleast_1d(np.array(axis, dtype=object))]
        axes = self._constant(listed, np.int32)
        try:
            return self._apply("sum", lib.ts_kernel_sum, (self._input(), axes._input()))
        finally:
            axes.dispose()

    @exclusive
    def __matmul__(self, other: Tensor) -> Tensor:
        if not isinstance(other, Tensor):
            return NotImplemented
        ids = (self._input(), self._peer(other)._input())
        return self._apply("matmul", lib.ts_kernel_matmul, ids, False)

    def __add__(self, other: Tensor | ArrayLike) -> Tensor:
        return self._combine("add", other)

    def __sub__(self, other: Tensor | ArrayLike) -> Tensor:
        return self._combine("sub", other)

    def __mul__(self, other: Tensor | ArrayLike) -> Tensor:
        return self._combine("mul", other)

    def __truediv__(self, other: Tensor | ArrayLike) -> Tensor:
        return self._combine("div", other)

    def __radd__(self, other: ArrayLike) -> Tensor:
        return self._combine("add", other, reflected=True)

    def __rsub__(self, other: ArrayLike) -> Tensor:
        return self._combine("sub", other, reflected=True)

    def __rmul__(self, other: ArrayLike) -> Tensor:
        return self._combine("mul", other, reflected=True)

    def __rtruediv__(self, other: ArrayLike) -> Tensor:
        return self._combine("div", other, reflected=True)

    def __repr__(self) -> str:
        place = "disposed" if self.disposed else "on host" if self.id is None else f"ID {self.id}"
        return f"<{type(self).__name__} {place}>"

    @property
    def _locks(self) -> Locks:
        return self._backend.locks

    @exclusive
    def _combine(self, name: str, other: Tensor | ArrayLike, reflected: bool = False) -> Tensor:
        if not isinstance(other, Tensor):
            constant = self._constant(other, np.float32)
            try:
                return self._combine(name, constant, reflected)
            finally:
                constant.dispose()
        a, b = (other, self) if reflected else (self, self._peer(other))
        return self._apply(name, lib.ts_kernel_binary, (a._input(), b._input()), _BINARY_OPS[name])

    def _apply(self, name: str, kernel: Any, ids: tuple[int, ...], *attributes: object) -> Tensor:
        """Runs a kernel that has one output."""
        backend = self._backend
        out = backend.out
        backend.check(kernel(backend.store, out, *ids, *attributes), name)
        backend.logical += 1
        return Tensor(backend, self._scopes, Buffer(out.id, out.serial, None))

    def _input(self) -> int:
        buffer = self._buffer
        if buffer is not None and buffer.values is None:
            return buffer.id
        return self._backend.input_id(self._live_buffer())

    def _live_buffer(self) -> Buffer:
        if self._buffer is None:
            raise DisposedError("the tensor is disposed")
        if self._backend.closed:
            raise DisposedError("the tensor's runtime is closed")
        return self._buffer

    def _share(self) -> Buffer:
        buffer = self._live_buffer()
        self._backend.retain(buffer)
        return buffer

    def _constant(self, values: ArrayLike, dtype: DTypeLike) -> Tensor:
        """An op's own operand, which the op disposes itself."""
        buffer = self._backend.write(host_array(values, dtype))
        return Tensor(self._backend, self._scopes, buffer).keep()

    def _peer(self, other: Tensor) -> Tensor:
        if not isinstance(other, Tensor):
            raise TypeError(f"a Tensor is needed, not {type(other).__name__}")
        if other._backend is not self._backend:
            raise ValueError("the tensors belong to different runtimes")
        return other


class Variable(Tensor):
    """A tensor that outlives tidy scopes, and can be pointed at new values."""

    __slots__ = ()

    @exclusive
    def assign(self, value: Tensor) -> None:
        """Shares the handle of `value`, and lets go of the old one."""
        previous = self._live_buffer()
        self._buffer = self._peer(value)._share()
        self._backend.release(previous)


def host_array(values: ArrayLike, dtype: DTypeLike) -> Array:
    """A private, contiguous copy that the C core can take."""
    wanted, given = np.dtype(dtype), np.asarray(values)
    if wanted not in (np.float32, np.int32):
        raise ValueError(f"dtype must be float32 or int32, not {wanted}")
    if given.dtype.kind not in "biuf":
        raise TypeError(f"a tensor holds real numbers, not {given.dtype}")
    if given.ndim > MAX_RANK:
        raise ValueError(f"a tensor has at most {MAX_RANK} axes, not {given.ndim}")
    with np.errstate(invalid="ignore"):
        array = given.astype(wanted, order="C")
    if wanted == np.int32 and not np.array_equal(array, given):
        raise ValueError("int32 cannot hold these values")
    return array
