"""The `tensorsoak` command."""

import io
import os
import sys
from typing import Annotated

import typer

from tensorsoak import __version__
from tensorsoak.cli.dashboards import dashboards
from tensorsoak.cli.errors import BAD_INPUT, complain
from tensorsoak.cli.judge import JudgeCommand, judge
from tensorsoak.cli.replay import replay
from tensorsoak.cli.repro import repro
from tensorsoak.cli.serve import serve
from tensorsoak.cli.soak import soak
from tensorsoak_judge.errors import JudgeError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="markdown")
for command in (serve, soak, judge, repro, replay, dashboards):
    app.command(cls=JudgeCommand if command is judge else None)(command)


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A training service that fails the way real ones do on their second day, in seconds."""
    if version:
        print(f"tensorsoak {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())
        raise typer.Exit(BAD_INPUT)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may not fit the locale
    try:
        sys.exit(app(standalone_mode=False))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (JudgeError, OSError) as error:
        complain(str(error))
        sys.exit(BAD_INPUT)
    except Exception as error:
        # Typer would draw a box of several lines, and does not export its usage error's class.
        if getattr(error, "exit_code", None) != BAD_INPUT or not hasattr(error, "format_message"):
            raise
        complain(error.format_message().replace("Value error, ", ""))
        sys.exit(BAD_INPUT)
