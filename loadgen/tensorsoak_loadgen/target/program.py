"""The user's own tfjs-node program as a target, with the npm package loaded into it."""

import json
import os
import secrets
import shlex
import socket
import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

from tensorsoak_judge.sources import RESIDENT, Command, MetricsPage
from tensorsoak_judge.support import BadInputError, FetchError, Note
from tensorsoak_loadgen.scenario.model import Expectation, Policy, Scenario
from tensorsoak_loadgen.target.client import Target

START_SECONDS, SETTLE_SECONDS = 120, 45
# Memory has settled once it has made no new high by this much for this long.
STILL_BYTES, STILL_SECONDS = 2**20, 10
_POLL_SECONDS = 0.25
_MODES: dict[Policy, str] = {"legacy": "rehearse", "fixed": "rehearse,cure"}


@dataclass(frozen=True)
class NodeProgram:
    command: Sequence[str]
    package: str
    """The folder that `node --require` loads."""


def own_policy(scenario: Scenario) -> Policy:
    """A real program has no `workaround`, and collides under `legacy` just as well."""
    policy = scenario.service.policy
    return "legacy" if policy in (None, "workaround") else policy


def observable(expectation: Expectation) -> Expectation:
    """A real process exports no count of orphans, and names no kind of failure."""
    also = [kind for kind in expectation.also if kind != "orphans"]
    return expectation.model_copy(update={"also": also, "failure": None})


@contextmanager
def started(program: NodeProgram, policy: Policy) -> Iterator[tuple[Target, Command]]:
    """Leaving the block stops every process that the program started."""
    if sys.platform != "linux":
        raise BadInputError("running a command needs Linux; leave it out to use the simulator")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    token = secrets.token_hex()
    # NODE_OPTIONS also reaches a node that is started by `npm start` or a shell script.
    require = f"--require {json.dumps(program.package, ensure_ascii=False)}"
    environment = os.environ | {
        "NODE_OPTIONS": f"{require} {os.environ.get('NODE_OPTIONS', '')}",
        "TENSORSOAK_TFJS": _MODES[policy],
        "TENSORSOAK_HOST": "127.0.0.1",
        "TENSORSOAK_PORT": str(port),
        "TENSORSOAK_TOKEN": token,
    }
    with (
        Command(program.command, environment) as command,
        closing(Target(f"http://127.0.0.1:{port}", token)) as target,
    ):
        yield target, command


def wait_until_settled(program: NodeProgram, target: Target, command: Command, log: Note) -> None:
    """Waits until the program makes handles, then up to SETTLE_SECONDS for stable memory."""
    name = shlex.quote(program.command[0])

    def pause(waiting_for: str) -> None:
        if command.wait(_POLL_SECONDS):
            raise BadInputError(
                f"{name} ended with status {command.returncode} before {waiting_for}"
            )

    deadline = time.monotonic() + START_SECONDS
    while not _handles_flow(target):
        pause("it made any tfjs-node handles")
        if time.monotonic() > deadline:
            raise BadInputError(f"{name} made no tfjs-node handles in {START_SECONDS} s")
    log(f"waiting up to {SETTLE_SECONDS} s for the program's memory to settle")
    highs: deque[float] = deque([0.0], maxlen=round(STILL_SECONDS / _POLL_SECONDS))
    deadline = time.monotonic() + SETTLE_SECONDS
    with closing(MetricsPage(target.metrics_url)) as page:
        while time.monotonic() < deadline:
            highs.append(max(highs[-1], page.sample().get(RESIDENT, 0)))
            if highs[0] and highs[-1] - highs[0] < STILL_BYTES:
                return
            pause("its memory had settled; it must run for a minute or more")


def _handles_flow(target: Target) -> bool:
    with suppress(FetchError):
        return bool(target.status().get("rate"))
    return False
