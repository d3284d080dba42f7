"""What the server raises. problems.py turns errors into HTTP answers."""

from tensorsoak.runtime.errors import TensorsoakError


class UnknownNameError(TensorsoakError):
    """A request names something that does not exist, such as a fault."""


class CannotListenError(TensorsoakError):
    """The address cannot be bound, or may not be without a token."""
