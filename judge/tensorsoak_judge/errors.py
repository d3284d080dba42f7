"""What the judge raises."""


class JudgeError(Exception):
    """The root of them all."""


class BadInputError(JudgeError):
    """A source, a flag or a scenario cannot be used. The message names the place and the cause."""


class FetchError(JudgeError):
    """A server gave no usable answer. The message says why."""
