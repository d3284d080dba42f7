"""`tensorsoak serve`"""

import atexit
import logging
import math
import os
import sys
from enum import StrEnum
from typing import Annotated, Any

import typer

from tensorsoak.api.errors import CannotListenError, UnknownNameError
from tensorsoak.cli.background_stream import BackgroundStream
from tensorsoak.cli.errors import BAD_INPUT, FAILED, log
from tensorsoak.cli.options import parser
from tensorsoak.runtime.errors import ErrorKind, UnsupportedError
from tensorsoak.runtime.policy import MAX_ID_BITS, MIN_ID_BITS, Policy
from tensorsoak.training.errors import BadValueError
from tensorsoak.training.settings import MAX_RATE, MAX_SEED, MIN_MEMORY_LIMIT, MIN_RATE, Settings
from tensorsoak.training.trainer import Command, Trainer
from tensorsoak_judge.support import BadInputError, parse_size

DEFAULTS = Settings()


class OnFailure(StrEnum):
    STAY = "stay"
    EXIT = "exit"


@parser
def parse_rate(text: str) -> float:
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
def parse_limit(text: str) -> int:
    if not MIN_MEMORY_LIMIT <= (size := parse_size(text)) <= 2**60:
        raise ValueError(f"{text!r} is not a size from 1MiB to 1024PiB")
    return size


def flag(name: str, help: str, **more: Any) -> Any:
    variable = f"TENSORSOAK_{name.upper().replace('-', '_')}"
    return typer.Option(f"--{name}", envvar=variable, help=help, **more)


def serve(
    policy: Annotated[Policy, flag("policy", "ID allocator and dispose guard.")] = DEFAULTS.policy,
    rate: Annotated[
        float, flag("rate", "Handles a second, or max.", parser=parse_rate, metavar="N|max")
    ] = DEFAULTS.rate or math.inf,
    seed: Annotated[
        int, flag("seed", "Same seed, same run.", min=0, max=MAX_SEED, metavar="N")
    ] = DEFAULTS.seed,
    start_id: Annotated[
        int | None, flag("start-id", "Jump the counter here before the first step.", metavar="ID")
    ] = None,
    id_bits: Annotated[
        int, flag("id-bits", "Width of an ID.", min=MIN_ID_BITS, max=MAX_ID_BITS, metavar="N")
    ] = DEFAULTS.id_bits,
    memory_limit: Annotated[
        int,
        flag(
            "memory-limit",
            "The run fails rather than hold more.",
            parser=parse_limit,
            metavar="SIZE",
            show_default="1GiB",
        ),
    ] = DEFAULTS.memory_limit,
    faults: Annotated[
        list[str] | None,
        flag("fault", "Arm a fault at the start; repeatable.", metavar="NAME[:KEY=VALUE]..."),
    ] = None,
    on_failure: Annotated[
        OnFailure, flag("on-failure", "Stay up for a reset, or exit with status 1.")
    ] = OnFailure.STAY,
    host: Annotated[str, flag("host", "Any but loopback needs TENSORSOAK_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, flag("port", "0 picks a free one.", min=0, max=65535, metavar="N")] = 8731,
) -> None:
    """Train an agent, export metrics, and take fault injection over HTTP."""
    from tensorsoak.api import server

    # For good, since an error on the way out must not block the exit either.
    sys.stderr = stderr = BackgroundStream(sys.stderr)
    atexit.register(stderr.drain)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    token = _token()
    settings = Settings(
        policy, None if math.isinf(rate) else rate, seed, start_id, id_bits, memory_limit
    )
    opening = [_arming(spec) for given in faults or () for spec in given.split(",") if spec]
    try:
        listener = server.listen(host, port, token)
        trainer = Trainer(settings, opening)
    except CannotListenError as error:
        raise BadInputError(str(error)) from None
    except BadValueError as error:
        raise BadInputError(f"--start-id (TENSORSOAK_START_ID) {error.problem}") from None
    except UnsupportedError as error:
        raise BadInputError(f"--start-id (TENSORSOAK_START_ID): {error}") from None

    def announce() -> None:
        stdout = BackgroundStream(sys.stdout)
        stdout.write(_greeting(server.url_of(listener), settings, token) + "\n")
        stdout.drain()

    failure = server.serve(trainer, listener, token, on_failure is OnFailure.EXIT, announce)
    stderr.drain()  # so that a write that fails still decides the exit status
    if failure:
        log(f"failed at step {failure.step} ({failure.kind}): {failure.message}")
        # A bug in the service is no finding.
        raise typer.Exit(BAD_INPUT if failure.kind is ErrorKind.INTERNAL else FAILED)


def _arming(spec: str) -> Command[None]:
    from tensorsoak.api.fault_routes import arming

    name, *pairs = spec.split(":")
    texts = {key: value for key, _, value in (pair.partition("=") for pair in pairs)}
    try:
        return arming(name, texts, strict=False)
    except (UnknownNameError, BadValueError) as error:
        raise BadInputError(f"--fault (TENSORSOAK_FAULT) {spec}: {error}") from None


def _token() -> str | None:
    token = os.environ.get("TENSORSOAK_TOKEN", "").strip()
    if not (token.isascii() and token.isprintable()):
        raise BadInputError("TENSORSOAK_TOKEN must be printable ASCII, to fit in an HTTP header")
    return token or None


def _greeting(url: str, settings: Settings, token: str | None) -> str:
    lines = [f"tensorsoak is serving on {url} (policy {settings.policy}; API at {url}/docs)"]
    if settings.policy is Policy.POOL:
        return "\n".join([*lines, "Try:", f"  curl {url}/v1/status"])
    narrow = settings.id_bits < MAX_ID_BITS and settings.policy is not Policy.WIDE
    body = '{"ids_left": 13}' if narrow else '{"seconds_left": 3}'
    headers = "-H 'content-type: application/json'"
    if token:
        headers += ' -H "authorization: Bearer $TENSORSOAK_TOKEN"'
    curl = f"  curl -X POST {url}/v1/counter {headers} -d '{body}'"
    return "\n".join([*lines, "Bring on the rollover:", curl])
