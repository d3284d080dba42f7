"""Tensors whose native handles live, leak and collide as they do in tfjs-node.

The names here are the public library. Subpackages are internal and may change.
"""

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

TYPE_CHECKING = False  # typing's own would cost an import before Ctrl-C is handled
if TYPE_CHECKING:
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

    __version__: str
else:
    # Names load at first use, so that a command that needs no C core does not pay for it.
    _MODULES = {
        **dict.fromkeys(__all__, "errors"),
        "Counts": "backend",
        "Policy": "policy",
        "Runtime": "runtime",
        "Tensor": "tensor",
        "Variable": "tensor",
    }

    def __getattr__(name: str) -> object:
        from importlib import import_module

        if name == "__version__":
            value = import_module("importlib.metadata").version(__name__)
        elif name in _MODULES:
            value = getattr(import_module(f"{__name__}.runtime.{_MODULES[name]}"), name)
        else:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__, "__version__"})
