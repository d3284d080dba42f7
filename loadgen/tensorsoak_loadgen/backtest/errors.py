"""What a backtest raises, besides bad input."""

from tensorsoak_judge.support import JudgeError


class InconclusiveError(JudgeError):
    """The measured run cannot carry a projection."""


class PromtoolError(JudgeError):
    """promtool is missing, or answered in a way that cannot be read."""
