"""Why the trainer refuses a setting or a command."""

from tensorsoak.runtime.errors import TensorsoakError


class BadValueError(TensorsoakError):
    """A field has a value that it does not accept."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(f"{field}: {problem}")
        self.field = field
        self.problem = problem


class BusyError(TensorsoakError):
    """The trainer cannot take a command now. Nothing changed."""
