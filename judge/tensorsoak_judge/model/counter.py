"""The type of a counter, which says where it overflows."""

from dataclasses import dataclass

from tensorsoak_judge.support.errors import BadInputError

_LIMITS = {"int32": 2.0**31, "uint32": 2.0**32, "float32": 2.0**24}


@dataclass(frozen=True)
class CounterType:
    name: str
    limit: float
    """The first value that it cannot hold. A float32 holds it, but adding 1 no longer moves it."""

    @property
    def freezes(self) -> bool:
        return self.name == "float32"


def parse_counter(text: str) -> tuple[str, CounterType]:
    """`NAME=TYPE`, where the name may be a selector."""
    selector, _, kind = (part.strip() for part in text.rpartition("="))
    try:
        limit = _LIMITS.get(kind.lower()) or float(kind)
    except ValueError:
        limit = 0.0
    if not (selector and 1 <= limit < 1e30):
        raise BadInputError(
            f"--counter {text}: write NAME=TYPE, where the type is {', '.join(_LIMITS)}"
            " or the number at which it overflows"
        )
    return selector, CounterType(kind.lower(), limit)
