"""Parsers for the values that flags take."""

from collections.abc import Callable
from typing import TypeVar

import typer

from tensorsoak.training.settings import MAX_RATE, MIN_MEMORY_LIMIT, MIN_RATE
from tensorsoak_judge.units import parse_duration, parse_size

Value = TypeVar("Value")


def parser(parse: Callable[[str], Value]) -> Callable[[object], Value]:
    """Lets the parser's own message through, which Typer would replace."""

    def parse_flag(given: object) -> Value:
        try:
            return parse(str(given))
        except ValueError as error:
            raise typer.BadParameter(str(error)) from None

    return parse_flag


@parser
def rate(text: str) -> float:
    """`max` is infinity."""
    if text.strip().lower() == "max":
        return float("inf")
    try:
        if MIN_RATE <= float(text) <= MAX_RATE:
            return float(text)
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not a number from {MIN_RATE} to {MAX_RATE}, or max")


@parser
def memory_limit(text: str) -> int:
    if not MIN_MEMORY_LIMIT <= (size := parse_size(text)) <= 2**60:
        raise ValueError(f"{text!r} is not a size from 1MiB to 1024PiB")
    return size


@parser
def span(text: str) -> float:
    if not 0.01 <= (seconds := parse_duration(text)) <= parse_duration("520w"):
        raise ValueError(f"{text!r} is not a duration from 10ms to 520w")
    return seconds
