"""Tensors whose native handles live, leak and collide as they do in tfjs-node.

The names here are the public library. Subpackages are internal and may change.
"""

from importlib.metadata import version

from tensorsoak.runtime.backend import Counts
from tensorsoak.runtime.errors import (
    DisposedError,
    IdsExhaustedError,
    KernelError,
    OutOfMemoryError,
    TensorsoakError,
    UnknownIdError,
    UnsupportedError,
)
from tensorsoak.runtime.policy import Policy
from tensorsoak.runtime.runtime import Runtime
from tensorsoak.runtime.tensor import Tensor, Variable

__version__ = version("tensorsoak")

__all__ = [
    "Counts",
    "DisposedError",
    "IdsExhaustedError",
    "KernelError",
    "OutOfMemoryError",
    "Policy",
    "Runtime",
    "Tensor",
    "TensorsoakError",
    "UnknownIdError",
    "UnsupportedError",
    "Variable",
]
