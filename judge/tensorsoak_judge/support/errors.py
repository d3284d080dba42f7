"""What the judge raises."""


class JudgeError(Exception):
    """The root of them all."""


class BadInputError(JudgeError):
    """A source, a flag or a scenario cannot be used. The message names the place and the cause."""


class FormError(BadInputError):
    """A file is in none of the forms that can be read without a pattern."""


class FetchError(JudgeError):
    """A server gave no usable answer. The message says why."""
