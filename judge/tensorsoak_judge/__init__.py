"""Does it leak? The judge knows nothing of the simulator, so it can judge any service.

The names here are the public library. The modules are internal and may change.
"""

from tensorsoak_judge.errors import JudgeError
from tensorsoak_judge.library import judge, read
from tensorsoak_judge.probes.watch import watch
from tensorsoak_judge.recording import Recording
from tensorsoak_judge.verdict.findings import Judgement

__all__ = ["JudgeError", "Judgement", "Recording", "judge", "read", "watch"]
