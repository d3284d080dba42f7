"""`tensorsoak soak`"""

import json
import os
import sys
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import typer

from tensorsoak.cli.errors import EXIT_STATUSES, log
from tensorsoak.cli.options import command_of, span
from tensorsoak.runtime.policy import Policy
from tensorsoak_judge.support import BadInputError, HttpAuth, aligned
from tensorsoak_loadgen.target.program import NodeProgram

SERVE = [sys.executable, "-m", "tensorsoak", "serve"]
MAX_HTTP_RATE = 2000


def flag(metavar: str, help: str, **more: Any) -> Any:
    return typer.Option(help=help, metavar=metavar, **more)


def program_of(words: list[str] | None) -> NodeProgram | None:
    return NodeProgram(words, str(files("tensorsoak.tfjs"))) if words else None


def soak(
    context: typer.Context,
    scenarios: Annotated[
        list[str] | None,
        typer.Argument(metavar="SCENARIO...", help="Built-in names, or TOML files."),
    ] = None,
    policy: Annotated[list[str] | None, flag("P", "May be repeated, or all.")] = None,
    variant: Annotated[
        str | None, flag("V", "Of the scenario's faults; fixed is the cure.")
    ] = None,
    duration: Annotated[
        float | None, flag("TIME", "Action times scale with it.", parser=span)
    ] = None,
    url: Annotated[str | None, flag("HTTP", "Reset and drive this service.")] = None,
    prometheus: Annotated[str | None, flag("HTTP", "Check its alerts too. Needs --url.")] = None,
    header: Annotated[
        list[str] | None, flag("'NAME: VALUE'", "For --prometheus. May be repeated.")
    ] = None,
    ca_file: Annotated[Path | None, flag("PEM", "A private CA, for --prometheus.")] = None,
    http_rate: Annotated[
        int | None, flag("N", "Requests a second on the read routes.", min=0, max=MAX_HTTP_RATE)
    ] = None,
    out: Annotated[Path | None, flag("DIR", "Gets the samples, results and report.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="An earlier run's files.")] = False,
    repeat_for: Annotated[
        float | None, flag("TIME", "Run the scenarios in turn for this long.", parser=span)
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from what --out holds.")] = False,
    metrics_port: Annotated[
        int | None, flag("N", "Serve the runner's own metrics.", min=0, max=65535)
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="For machines.")] = False,
    list_all: Annotated[bool, typer.Option("--list", help="The built-in scenarios.")] = False,
) -> None:
    """Rehearse a failure, judge it blind, and hold the verdict against what is expected.

    With `-- node app.js` it is rehearsed on your own tfjs-node program.

    Several scenarios, or --repeat-for, run as rounds on one service.

    Exits with 0 if the run went as expected, 1 if not, 2 for bad input, 3 if inconclusive.
    """
    from tensorsoak_loadgen.scenario.loader import load_scenarios
    from tensorsoak_loadgen.soak.config import SoakConfig
    from tensorsoak_loadgen.soak.runner import run_soak

    words = command_of(context)
    if not scenarios and words and len(words) == 1:  # `--` may only be there to end the flags
        scenarios, words = words, None
    if words and (url or variant or http_rate):
        raise BadInputError("--url, --variant and --http-rate are for the simulator, not a command")
    if list_all:
        _print_scenarios(as_json)
        return
    if not scenarios:
        raise BadInputError("give a scenario; --list shows the built-in ones")
    if prometheus and not url:
        raise BadInputError("--prometheus needs --url: the service that this Prometheus scrapes")
    if (header or ca_file) and not prometheus:
        raise BadInputError(f"{'--header' if header else '--ca-file'} is for --prometheus")
    if (overwrite or resume) and not out:
        raise BadInputError(f"{'--overwrite' if overwrite else '--resume'} is for --out")
    if overwrite and resume:
        raise BadInputError("--resume keeps what --overwrite would remove: give one of them")
    repeated = {
        "--duration": duration and f"{duration:.10g}s",
        "--url": url,
        "--prometheus": prometheus,
        "--ca-file": ca_file,
        "--http-rate": http_rate,
    }
    flags = [word for name, value in repeated.items() if value for word in (name, str(value))]
    flags += [word for given in header or () for word in ("--header", given)]

    host = os.environ.get("TENSORSOAK_HOST") or "127.0.0.1"
    config = SoakConfig(
        policies=_policies(policy or []),
        prometheus_auth=HttpAuth.from_flags(header, ca_file),
        scenarios=load_scenarios(scenarios, duration, variant),
        serve_command=SERVE,
        program=program_of(words),
        url=url,
        token=os.environ.get("TENSORSOAK_TOKEN", "").strip() or None,
        prometheus=prometheus,
        http_rate=http_rate,
        repeat_for=repeat_for,
        out=out,
        overwrite=overwrite,
        resume=resume,
        metrics_address=None if metrics_port is None else (host, metrics_port),
        shown_flags=flags,
    )

    def show(text: str) -> None:
        if not as_json:
            print(text, flush=True)

    result = run_soak(config, log, show)
    if as_json:
        print(result.to_json(), end="")
    raise typer.Exit(EXIT_STATUSES[result.outcome])


def _policies(given: list[str]) -> list[Any]:
    known = [policy.value for policy in Policy]
    names = [name.strip() for words in given for name in words.split(",")]
    if unknown := [name for name in names if name not in (*known, "all")]:
        raise BadInputError(f"--policy {unknown[0]!r} is not one of {', '.join(known)} or all")
    return known if "all" in names else list(dict.fromkeys(names))


def _print_scenarios(as_json: bool) -> None:
    from tensorsoak_loadgen.scenario.loader import built_in_names, load_scenario

    described = {name: load_scenario(name).description for name in built_in_names()}
    print(json.dumps(described, indent=2) if as_json else "\n".join(aligned([*described.items()])))
