"""Does it leak? The judge knows nothing of the simulator, so it can judge any service.

The names here are the public library. The modules are internal and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["JudgeError", "Judgement", "Recording", "judge", "read", "watch"]

if TYPE_CHECKING:
    from tensorsoak_judge.context_manager import watch
    from tensorsoak_judge.library import judge, read
    from tensorsoak_judge.model.recording import Recording
    from tensorsoak_judge.support.errors import JudgeError
    from tensorsoak_judge.verdict.findings import Judgement
else:
    # Every command uses this package's units and errors, and most need none of its readers.
    _MODULES = {
        "JudgeError": "support.errors",
        "Judgement": "verdict.findings",
        "Recording": "model.recording",
        "judge": "library",
        "read": "library",
        "watch": "context_manager",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
