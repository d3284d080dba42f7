"""The host's half of a binding: buffers, their reference counts, and the calls into C.

It follows tfjs-node's backend step by step, mistakes included, which `tensorsoak replay` checks.
"""

import operator
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tensorsoak.runtime._native import ffi, lib
from tensorsoak.runtime.counter import Counter
from tensorsoak.runtime.errors import DisposedError, ErrorKind, OutOfMemoryError, TensorsoakError
from tensorsoak.runtime.headers import DTYPE_CODES, Sites, shape_and_dtype
from tensorsoak.runtime.policy import MAX_ID_BITS, MIN_ID_BITS, Policy, native_policy
from tensorsoak.runtime.statuses import error_for
from tensorsoak.runtime.threads import Locks

Array = NDArray[Any]

MAX_RANK: int = lib.TS_MAX_RANK
_release, _release_outputs = lib.ts_store_release, lib.ts_store_release_outputs


class Counts(NamedTuple):
    logical: int
    """Tensors that the host believes exist."""
    native: int
    """Entries in the C table."""
    live: int
    """C tensor objects not yet freed."""


class Collision(NamedTuple):
    id: int
    ids_before: int
    """How many IDs the counter hands out before this one."""
    owned: bool
    """False for a leaked tensor."""


class Buffer:
    """One tensor's data, shared by its clones: host `values` until upload, then a native ID."""

    __slots__ = ("id", "references", "serial", "values")

    def __init__(self, id: int, serial: int, values: Array | None) -> None:
        self.id = id
        self.serial = serial
        self.values = values
        self.references = 1


class Backend:
    def __init__(self, policy: Policy, id_bits: int, memory_limit: int | None) -> None:
        if not MIN_ID_BITS <= id_bits <= MAX_ID_BITS:
            raise ValueError(f"id_bits must be from {MIN_ID_BITS} to {MAX_ID_BITS}, not {id_bits}")
        if memory_limit is not None and memory_limit <= 0:
            raise ValueError(f"memory_limit must be positive, not {memory_limit}")
        limit = min(operator.index(memory_limit or sys.maxsize), sys.maxsize)
        created = ffi.new("ts_store **")
        if lib.ts_store_create(native_policy(policy), id_bits, limit, created):
            raise OutOfMemoryError("the system has no memory for a handle table")
        self.store = ffi.gc(created[0], lib.ts_store_destroy)
        self.out = ffi.new("ts_handle *")
        self.counter = Counter(self.store, policy)
        self.sites = Sites()
        self.locks = Locks()
        self.logical = 0
        self.closed = False

    def counts(self) -> Counts:
        return Counts(self.logical, self.store.table.count, self.store.live)

    @property
    def native_bytes(self) -> int:
        return int(lib.ts_store_bytes(self.store))

    @property
    def handles_allocated(self) -> int:
        """Without those of a fast-forward."""
        return int(self.store.allocated - self.store.forwarded)

    def write(self, values: Array) -> Buffer:
        """Keeps contiguous float32 or int32 values on the host. They take no ID yet."""
        self._require_open()
        self.logical += 1
        return Buffer(self.counter.no_handle, 0, values)

    def input_id(self, buffer: Buffer) -> int:
        """The ID to give a kernel, after an upload if this is the buffer's first use."""
        values = buffer.values
        if values is not None:
            shape = ffi.new("ts_shape *", (values.ndim, values.shape))
            data, dtype = ffi.from_buffer(values), DTYPE_CODES[values.dtype]
            status = lib.ts_store_upload(self.store, dtype, shape, data, values.nbytes, self.out)
            self.check(status, "upload")
            buffer.id, buffer.serial, buffer.values = self.out.id, self.out.serial, None
        return buffer.id

    def require_inputs(self, ids: Sequence[int]) -> None:
        """The look-up that precedes a kernel, without the kernel."""
        for id in ids:
            self._find(id, ErrorKind.INPUT_UNKNOWN_ID)

    def retain(self, buffer: Buffer) -> None:
        buffer.references += 1
        self.logical += 1

    def release(self, buffer: Buffer) -> None:
        # The counts fall first, so a failed delete lowers them too.
        self.logical -= 1
        buffer.references -= 1
        if buffer.references <= 0:
            self.delete_handle(buffer)

    def release_outputs(self, outputs: Any) -> None:
        """For the temporaries of one call, which never become tensors."""
        if status := _release_outputs(self.store, outputs):
            raise self.error(status, "delete", ErrorKind.DELETE_UNKNOWN_ID)

    def is_owner(self, buffer: Buffer) -> bool:
        """Whether the buffer's ID still leads to its own data."""
        tensor = lib.ts_store_find(self.store, buffer.id)
        return bool(tensor) and tensor.serial == buffer.serial

    def next_collision(self, horizon: int) -> Collision | None:
        """The first of the next `horizon` IDs that would be handed out while it is in the table."""
        ids, found = self.store.ids, ffi.new("int64_t *")
        table = ffi.addressof(self.store, "table")
        if not lib.ts_ids_find_collision(ffi.addressof(ids), table, horizon, found):
            return None
        ids_before = (found[0] - ids.next) % (ids.max - ids.min + 1)
        return Collision(found[0], ids_before, lib.ts_store_find(self.store, found[0]).owned)

    def create_internal(self, values: Array) -> Buffer:
        """A handle that the binding makes for itself. No tensor owns or counts it."""
        buffer = Buffer(self.counter.no_handle, 0, values)
        self.input_id(buffer)
        if self.is_owner(buffer):
            lib.ts_store_find(self.store, buffer.id).owned = False
        return buffer

    def delete_handle(self, buffer: Buffer) -> None:
        if status := _release(self.store, buffer.id, buffer.serial):
            raise self.error(status, "delete", ErrorKind.DELETE_UNKNOWN_ID)

    def fast_forward(self, count: int) -> None:
        self.store.site = self.sites.code("fast-forward")
        self.check(lib.ts_store_fast_forward(self.store, count), "the fast-forward")

    def hold_on_host(self, change: int, action: str) -> None:
        """Counts host memory toward the limit, or with a negative change stops counting it."""
        if change > 0 and not lib.ts_store_has_room(self.store, change):
            raise self.error(lib.TS_OVER_LIMIT, action)
        self.store.host_bytes += change

    def read(self, buffer: Buffer) -> Array:
        """A copy of what the buffer's ID leads to, which after a collision is another tensor."""
        if buffer.values is not None:
            return buffer.values.copy()
        values = np.empty(*self.describe(buffer))
        data = ffi.from_buffer(values, require_writable=True)
        self.check(lib.ts_store_read(self.store, buffer.id, data, values.nbytes), "read")
        return values

    def describe(self, buffer: Buffer) -> tuple[tuple[int, ...], np.dtype[Any]]:
        if buffer.values is not None:
            return buffer.values.shape, buffer.values.dtype
        return shape_and_dtype(self._find(buffer.id, ErrorKind.READ_UNKNOWN_ID))

    def close(self) -> None:
        lib.ts_store_close(self.store)
        self.logical = 0
        self.closed = True

    def check(self, status: int, action: str) -> None:
        if status:
            raise self.error(status, action)

    def error(
        self, status: int, action: str, unknown: ErrorKind = ErrorKind.INPUT_UNKNOWN_ID
    ) -> TensorsoakError:
        """What a C status stands for. Ask before the next call, which may change the details."""
        self._require_open()
        return error_for(status, self.store, self.sites, action, unknown)

    def _find(self, id: int, kind: ErrorKind) -> Any:
        tensor = lib.ts_store_find(self.store, id)
        if not tensor:
            raise self.error(lib.TS_UNKNOWN_ID, "find", kind)
        return tensor

    def _require_open(self) -> None:
        if self.closed:
            raise DisposedError("the runtime is closed")
