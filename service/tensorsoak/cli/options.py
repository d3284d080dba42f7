"""Parsers for the values that flags take."""

from collections.abc import Callable
from typing import Any, TypeVar

import typer
from typer.core import TyperCommand

from tensorsoak_judge.support import parse_duration

Value = TypeVar("Value")
_COMMAND = "tensorsoak.command"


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


class TakesCommand(TyperCommand):
    """Sets aside what follows `--`, which would otherwise be taken for an argument."""

    allow_extra_args = True

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--" in args:
            args, ctx.meta[_COMMAND] = args[: args.index("--")], args[args.index("--") + 1 :]
        if extra := super().parse_args(ctx, args):
            ctx.fail(f"{extra[0]} is one argument too many; a command to run goes after --")
        return []


def command_of(context: typer.Context) -> list[str] | None:
    return context.meta.get(_COMMAND) or None
