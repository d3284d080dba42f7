"""What reading a trace raises."""

from tensorsoak.runtime.errors import TensorsoakError


class MalformedTraceError(TensorsoakError):
    """The file cannot be read, or is not a whole trace."""

    def __init__(self, line: int | None, problem: str) -> None:
        super().__init__(f"line {line}: {problem}" if line else problem)
