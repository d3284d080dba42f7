"""Parsers for the values that flags take."""

from collections.abc import Callable
from typing import TypeVar

import typer

from tensorsoak_judge.units import parse_duration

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
def span(text: str) -> float:
    if not 0.01 <= (seconds := parse_duration(text)) <= parse_duration("520w"):
        raise ValueError(f"{text!r} is not a duration from 10ms to 520w")
    return seconds
