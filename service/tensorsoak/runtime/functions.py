"""The native function runtime. native/functions.h defines each call."""

from tensorsoak.runtime._native import ffi, lib
from tensorsoak.runtime.backend import Backend
from tensorsoak.runtime.tensor import Tensor


def instantiate(backend: Backend, key: int, seed: int, state_bytes: int) -> int:
    handle, words = ffi.new("int64_t *"), state_bytes // ffi.sizeof("uint64_t")
    status = lib.ts_function_instantiate(backend.store, key, seed, words, handle)
    backend.check(status, "instantiating a function")
    return int(handle[0])


def run(handle: int, x: Tensor) -> Tensor:
    return x._apply("run_function", lib.ts_function_run, (x._input(),), handle)


def invalidate(backend: Backend, handle: int) -> None:
    backend.check(lib.ts_function_invalidate(backend.store, handle), "invalidating a function")


def release(backend: Backend, handle: int) -> None:
    backend.check(lib.ts_function_release(backend.store, handle), "releasing a function")


def count_instances(backend: Backend) -> int:
    return int(backend.store.functions.by_handle.count)
