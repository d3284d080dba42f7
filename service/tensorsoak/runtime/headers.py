"""What the codes in a native tensor's header stand for."""

from typing import Any

import numpy as np

from tensorsoak.runtime._native import ffi, lib

DTYPES: dict[int, np.dtype[Any]] = {
    lib.TS_FLOAT32: np.dtype(np.float32),
    lib.TS_INT32: np.dtype(np.int32),
    lib.TS_STRING: np.dtype(np.uint8),  # the cells and the guard, byte by byte
}
DTYPE_CODES = {dtype: code for code, dtype in DTYPES.items()}
OP_NAMES: dict[int, str] = {
    code: name.removeprefix("TS_OP_").lower()
    for code, name in ffi.typeof("ts_op").elements.items()
    if code != lib.TS_OP_COUNT
}


class Sites:
    """The parts of a program that allocate. The store stamps each tensor with one's code."""

    def __init__(self) -> None:
        self.names = ["program"]

    def code(self, name: str) -> int:
        if name not in self.names:
            assert len(self.names) < lib.TS_MAX_SITES
            self.names.append(name)
        return self.names.index(name)


def shape_and_dtype(header: Any) -> tuple[tuple[int, ...], np.dtype[Any]]:
    shape = header.shape
    return tuple(shape.dims[0 : shape.rank]), DTYPES[header.dtype]
