"""`tensorsoak replay`"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from tensorsoak.cli.errors import BAD_INPUT, FAILED, log
from tensorsoak.fidelity.errors import MalformedTraceError
from tensorsoak.fidelity.replay import replay as replay_trace


def replay(
    traces: Annotated[list[Path], typer.Argument(metavar="TRACE...", help=".jsonl or .jsonl.gz")],
    as_json: Annotated[bool, typer.Option("--json", help="One object a trace.")] = False,
) -> None:
    """Check the runtime against recordings of real tfjs-node, handle by handle."""
    statuses = [_replay_one(path, as_json) for path in traces]
    if len(traces) > 1 and not as_json:
        print(f"{statuses.count(0)} of {len(traces)} traces match")
    raise typer.Exit(max(statuses))


def _replay_one(path: Path, as_json: bool) -> int:
    try:
        outcome = replay_trace(path)
    except MalformedTraceError as error:
        log(f"{path}: {error}")
        return BAD_INPUT
    if as_json:
        print(json.dumps({"trace": str(path), **asdict(outcome)}))
    elif outcome.difference:
        print(f"{path}: {outcome.difference}")
    else:
        print(f"{path}: all {outcome.events} events match{_assumed(outcome.unexplained_refusals)}")
    return FAILED if outcome.difference else 0


def _assumed(lines: list[int]) -> str:
    if not lines:
        return ""
    more = f" and {len(lines) - 1} more" if len(lines) > 1 else ""
    return f", taking as recorded the kernel's refusal of unaliased inputs on line {lines[0]}{more}"
