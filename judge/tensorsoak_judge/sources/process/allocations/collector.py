"""Loads the tracers into a command, and gathers what they report."""

import json
import math
import os
import secrets
import shlex
import socket
import struct
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from tensorsoak_judge.sources.process.allocations.site_table import SiteTable, Stack
from tensorsoak_judge.sources.process.allocations.trace import BYTES, TENSORS, Message, Trace

_HERE = Path(__file__).parent
# Some Node releases pad an abstract socket's name to the full length, and others do not.
_ADDRESS_LENGTH = 107
# Each Python process has a reader process beside it.
MOST_AT_ONCE = 64
MOST_DEPARTED = 64
# After this long, a run is worth more than the one process that cannot be traced.
REFUSAL_SECONDS = 30.0


class Collector:
    """It listens on a socket that has no file, and that only this user's processes may use."""

    def __init__(self, npm_package: Path) -> None:
        self.traces: list[Trace] = []
        self.refusal = ""
        """Why the run cannot go on, if it cannot."""
        self.start = time.monotonic()
        """When the traces' clock reads 0."""
        self._npm_package = npm_package
        self._address = f"tensorsoak-{os.getpid()}-{secrets.token_hex(64)}"[:_ADDRESS_LENGTH]
        self._serving: dict[threading.Thread, socket.socket] = {}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self._listener = socket.create_server(f"\0{self._address}", family=socket.AF_UNIX)
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()
        return self

    def __exit__(self, *exception: object) -> None:
        with self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)
            self._accepting.join()
        for thread, connection in list(self._serving.items()):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            thread.join()

    @property
    def environment(self) -> dict[str, str]:
        preloads = _HERE / "node" / "preload.js", self._npm_package
        options = [f"--require {json.dumps(str(path), ensure_ascii=False)}" for path in preloads]
        python_path = filter(None, (str(_HERE / "python"), os.environ.get("PYTHONPATH")))
        # The npm package's metrics need no fixed port, for which processes would compete.
        return (
            {"TENSORSOAK_PORT": "0"}
            | os.environ
            | {
                "TENSORSOAK_WHERE": self._address,
                "PYTHONPATH": os.pathsep.join(python_path),
                "NODE_OPTIONS": " ".join((*options, os.environ.get("NODE_OPTIONS", ""))).strip(),
            }
        )

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                connection = self._listener.accept()[0]
                credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
                pid, user, _ = struct.unpack("iII", credentials)
                if user != os.geteuid() or len(self._serving) >= MOST_AT_ONCE:
                    connection.close()
                    continue
                thread = threading.Thread(target=self._serve, args=(connection, pid), daemon=True)
                self._serving[thread] = connection
                thread.start()

    def _serve(self, connection: socket.socket, pid: int) -> None:
        # A process that is killed may leave half a line.
        with ExitStack() as stack, suppress(OSError, json.JSONDecodeError):
            stack.callback(self._serving.pop, threading.current_thread())
            lines = stack.enter_context(stack.enter_context(connection).makefile("rb"))
            greeting = json.loads(lines.readline())
            self.traces.append(trace := Trace(pid))
            stack.callback(self._retire, trace)
            if greeting["runtime"] == "node":
                messages = self._with_sites(map(json.loads, lines))
            elif greeting["memray"]:
                messages = _read_memray(connection, greeting, trace)
            else:
                self._lacks_memray(connection, greeting["executable"], trace)
                return
            for message in messages:
                trace.add(round(time.monotonic() - self.start, 3), message)

    def _lacks_memray(self, connection: socket.socket, executable: str, trace: Trace) -> None:
        python = shlex.quote(executable)
        trace.error = (
            f"--where needs memray in the program's own environment: {python} -m pip install memray"
            f" (or uv pip install --python {python} memray)"
        )
        is_early = time.monotonic() - self.start < REFUSAL_SECONDS
        if is_early or not any(one.times for one in self.traces):
            self.refusal = trace.error
            connection.recv(1)  # the program waits for an answer, and is stopped before it starts

    def _with_sites(self, messages: Iterator[Message]) -> Iterator[Message]:
        """Node sends amounts by stack, and each stack only when it is new."""
        tracers = f"{_HERE}/", f"{self._npm_package}/lib/", f"{self._npm_package}/index.js"
        tables = {unit: SiteTable(tracers, runtime=("node:",)) for unit in (BYTES, TENSORS)}
        stacks: dict[str, dict[int, Stack]] = {unit: {} for unit in tables}
        for message in messages:
            for unit in message.keys() & tables.keys():
                sent = message[unit]
                amounts = dict(sent["amounts"])
                known = stacks[unit] | {key: [*map(tuple, one)] for key, one in sent["stacks"]}
                stacks[unit] = {key: known[key] for key in amounts}
                summary = tables[unit].summarize(amounts, known.__getitem__)
                message[unit] = summary | {"total": sent["total"], "step": sent["step"]}
            yield message

    def _retire(self, trace: Trace) -> None:
        """A day of short jobs must not fill the memory, so only those that grew most are kept."""
        with self._lock:
            trace.closed_at = time.monotonic() - self.start
            departed = [one for one in self.traces[:] if one.closed_at < math.inf]
            if len(departed) > MOST_DEPARTED:
                self.traces.remove(min(departed, key=lambda one: one.growth))


def _read_memray(tracer: socket.socket, greeting: Message, trace: Trace) -> Iterator[Message]:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(greeting["path"])}
    with subprocess.Popen(
        [greeting["executable"], "-S", _HERE / "memray_reader.py"],
        stdin=tracer.fileno(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=environment,
        start_new_session=True,
    ) as reader:
        assert reader.stdout
        complaint = b""
        for line in reader.stdout:
            if line.startswith(b"{"):
                yield json.loads(line)
            else:
                complaint = line
    if reader.returncode:
        trace.error = f"its reader failed: {complaint.decode(errors='replace').strip()}"
