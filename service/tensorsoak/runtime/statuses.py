"""Turns a C status, and the details that the store kept with it, into an error."""

from typing import Any

from tensorsoak.runtime import errors
from tensorsoak.runtime._native import ffi, lib
from tensorsoak.runtime.errors import ErrorKind
from tensorsoak.runtime.headers import Sites, shape_and_dtype

_UNKNOWN_ID_VERBS = {
    ErrorKind.READ_UNKNOWN_ID: "read",
    ErrorKind.DELETE_UNKNOWN_ID: "delete",
    ErrorKind.INPUT_UNKNOWN_ID: "use as an input",
}


def error_for(
    status: int, store: Any, sites: Sites, action: str, unknown: ErrorKind
) -> errors.TensorsoakError:
    match status:
        case lib.TS_UNKNOWN_ID:
            message = f"cannot {_UNKNOWN_ID_VERBS[unknown]} ID {store.culprit}: not in the table"
            return errors.UnknownIdError(message, unknown, store.culprit)
        case lib.TS_OVER_LIMIT:
            return errors.OutOfMemoryError(
                f"{action} would pass the memory limit of {store.limit:,} bytes:"
                f" {lib.ts_store_bytes(store):,} are native, with {store.live:,} live tensors,"
                f" and {store.host_bytes:,} are on the host"
            )
        case lib.TS_NO_MEMORY:
            return errors.OutOfMemoryError(f"the system has no memory for {action}")
        case lib.TS_IDS_EXHAUSTED:
            message = f"no ID for {action}: all {store.table.count:,} are in use"
            return errors.IdsExhaustedError(message)
        case lib.TS_NO_ROOM:
            return errors.NoRoomError(f"{action}: the text does not fit in ID {store.inputs[0]}")
        case lib.TS_OVERRUN:
            damaged = store.damaged
            return errors.OverrunError(
                f"the string tensor with ID {damaged.id}, made by {sites.names[damaged.site]} at"
                f" step {damaged.step}, was written {store.overrun_bytes} bytes past its end"
            )
        case lib.TS_NO_FUNCTION:
            return errors.FunctionNotFoundError(f"function handle {store.culprit} not found")
    inputs = tuple(store.inputs[0 : store.input_count])
    given = "; ".join(_describe(store, id) for id in inputs)
    message = f"{action}: {ffi.string(store.complaint).decode()}"
    return errors.KernelError(f"{message} ({given})" if given else message, inputs)


def _describe(store: Any, id: int) -> str:
    shape, dtype = shape_and_dtype(lib.ts_store_find(store, id))
    return f"ID {id} is {dtype}{list(shape)}"
