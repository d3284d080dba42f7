"""String tensors. native/string_tensor.h describes their cells and their guard."""

from tensorsoak.runtime._native import lib
from tensorsoak.runtime.backend import Buffer
from tensorsoak.runtime.runtime import Runtime
from tensorsoak.runtime.tensor import Tensor

CELL_BYTES: int = lib.TS_STRING_CELL_BYTES
GUARD_BYTES: int = lib.TS_STRING_GUARD_BYTES


def cells_for(text: str) -> int:
    return max(1, -(-len(text.encode()) // CELL_BYTES))


def create(runtime: Runtime, cells: int) -> Tensor:
    backend = runtime._backend
    backend.check(lib.ts_string_create(backend.store, backend.out, cells), "string")
    backend.logical += 1
    return Tensor(backend, runtime._scopes, Buffer(backend.out.id, backend.out.serial, None))


def write(tensor: Tensor, text: str, *, checked: bool) -> None:
    if "\0" in text:
        raise ValueError("a string tensor is padded with NUL, and cannot hold one")
    backend, id, data = tensor._backend, tensor._input(), text.encode()
    status = lib.ts_string_write(backend.store, id, data, len(data), checked)
    backend.check(status, "write_string")


def read(tensor: Tensor) -> str:
    return tensor.read().tobytes()[:-GUARD_BYTES].rstrip(b"\0").decode(errors="replace")
