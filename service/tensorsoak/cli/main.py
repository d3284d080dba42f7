"""The `tensorsoak` command. __main__.py prepares the process for it."""

import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated

import typer

import tensorsoak
from tensorsoak.cli.errors import BAD_INPUT, log
from tensorsoak.cli.options import TakesCommand
from tensorsoak_judge.support import JudgeError

# Each is a function in the module of the same name.
COMMANDS = ("serve", "soak", "backtest", "judge", "repro", "replay", "dashboards", "tfjs")


def root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A training service that fails the way real ones do on their second day, in seconds."""
    if version:
        print(f"tensorsoak {tensorsoak.__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())
        raise typer.Exit(BAD_INPUT)


def create_app(commands: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="markdown"
    )
    app.callback(invoke_without_command=True)(root)
    for name in commands:
        module = import_module(f"tensorsoak.cli.{name}")
        kind = TakesCommand if name in ("judge", "soak", "backtest") else None
        app.command(cls=kind)(getattr(module, name))
    return app


def main() -> None:
    try:
        status = _invoke(sys.argv[1:])
    except (JudgeError, OSError) as error:
        log(str(error))
        status = BAD_INPUT
    except Exception as error:
        # Typer would draw a box of several lines, and does not export its usage error's class.
        if not hasattr(error, "format_message"):
            raise
        log(error.format_message().replace("Value error, ", ""))
        status = BAD_INPUT
    sys.exit(status)


def _invoke(arguments: list[str]) -> int:
    app = create_app(_commands_needed(arguments))
    try:
        return app(arguments, standalone_mode=False) or 0
    except SystemExit as ended:
        # Commands end with typer.Exit. This is a library's exit, such as Typer's 1 for any EPIPE.
        raise ended.__context__ or RuntimeError(f"a library exited with {ended.code}") from None


def _commands_needed(arguments: list[str]) -> Iterable[str]:
    """Importing a command can load the C core, so only the help and a mistake import them all."""
    if arguments == ["--version"]:
        return ()
    return [name for name in arguments[:1] if name in COMMANDS] or COMMANDS
