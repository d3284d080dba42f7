"""What the runtime raises. `kind` is the word that the API and the metrics use for each."""

from enum import StrEnum


class ErrorKind(StrEnum):
    OUT_OF_MEMORY = "out_of_memory"
    IDS_EXHAUSTED = "ids_exhausted"
    READ_UNKNOWN_ID = "read_unknown_id"
    DELETE_UNKNOWN_ID = "delete_unknown_id"
    INPUT_UNKNOWN_ID = "input_unknown_id"
    KERNEL = "kernel"
    BUFFER_OVERRUN = "buffer_overrun"
    FUNCTION_NOT_FOUND = "function_not_found"
    DISPOSED = "disposed"
    INTERNAL = "internal"


class TensorsoakError(Exception):
    """The root of every error that this package defines."""

    kind: ErrorKind = ErrorKind.INTERNAL


class OutOfMemoryError(TensorsoakError):
    """The memory limit, or the system, refused an allocation."""

    kind = ErrorKind.OUT_OF_MEMORY


class IdsExhaustedError(TensorsoakError):
    """Every ID is in use."""

    kind = ErrorKind.IDS_EXHAUSTED


class UnknownIdError(TensorsoakError):
    """A tensor holds an ID that the table does not."""

    def __init__(self, message: str, kind: ErrorKind, id: int) -> None:
        super().__init__(message)
        self.kind = kind
        self.id = id

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (str(self), self.kind, self.id)


class KernelError(TensorsoakError):
    """A kernel refused what its input IDs led to."""

    kind = ErrorKind.KERNEL

    def __init__(self, message: str, ids: tuple[int, ...]) -> None:
        super().__init__(message)
        self.ids = ids

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (str(self), self.ids)


class OverrunError(TensorsoakError):
    """A string tensor was freed, and found written past its end."""

    kind = ErrorKind.BUFFER_OVERRUN


class NoRoomError(TensorsoakError):
    """A checked write was refused, because it would have overrun."""

    kind = ErrorKind.BUFFER_OVERRUN


class FunctionNotFoundError(TensorsoakError):
    """A function handle was released, or never made."""

    kind = ErrorKind.FUNCTION_NOT_FOUND


class DisposedError(TensorsoakError):
    """A tensor was used after its dispose, or after its runtime closed."""

    kind = ErrorKind.DISPOSED


class UnsupportedError(TensorsoakError):
    """The request makes no sense now, such as a jump under `pool`. Nothing changed."""
