"""Reads one process's memray stream, and prints a snapshot of its sites at each of its ticks.

It runs as a script in the program's own interpreter, because memray reads only streams of its own
version. Its stdin is the socket to the tracer, and it ends when that or its stdout closes.
"""

from __future__ import annotations

import json
import os
import select
import signal
import sys
import sysconfig
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import memray

if TYPE_CHECKING:
    from tensorsoak_judge.sources.process.allocations.site_table import SiteTable, Stack
else:
    from site_table import SiteTable

SNAPSHOT_SHARE = 0.15
CONNECT_TIMEOUT = 20
# Time for the tracer to listen, and for what a collection freed to come down the stream.
SETTLE_SECONDS = 0.03
# A call that holds the GIL stops the ticks, but not the stream.
LONGEST_SILENCE = 1.0
# With no limit, memray leaves out as many frames as were running when it started.
DEEPEST_STACK = 2000

_TRACER = (str(Path(__file__).parent / "python" / "sitecustomize.py"),)
# The scripts of installed packages, such as pytest, stand beside the interpreter.
_RUNTIME = ("<", f"{sysconfig.get_path('stdlib')}/", f"{Path(sys.executable).parent}/")


def snapshot(reader: memray.SocketReader, table: SiteTable) -> dict[str, Any]:
    amounts: dict[int, float] = defaultdict(float)
    records = {}
    for record in reader.get_current_snapshot(merge_threads=True):
        amounts[record.stack_id] += record.size
        records[record.stack_id] = record

    def stack_of(key: int) -> Stack:
        frames = records[key].stack_trace(DEEPEST_STACK)
        return [(file, line, function) for function, file, line in frames]

    return table.summarize(amounts, stack_of)


def messages() -> Iterator[dict[str, Any]]:
    """The tracer's, and an empty one when it is silent for longer than it was last time."""
    pending, last, silence = b"", time.monotonic(), LONGEST_SILENCE
    while True:
        if not select.select([0], [], [], silence)[0]:
            yield {}
            continue
        if not (received := os.read(0, 65536)):
            return
        now = time.monotonic()
        silence, last = max(LONGEST_SILENCE, 1.5 * (now - last)), now
        *lines, pending = (pending + received).split(b"\n")
        yield from map(json.loads, lines)


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.write(0, b"\n")
    reader, due = None, 0.0
    with ExitStack() as stream:
        for message in messages():
            if "exited_at" in message:
                message = {"seconds_since_exit": time.monotonic() - message["exited_at"]}
            elif "port" in message:
                stream.close()
                time.sleep(SETTLE_SECONDS)
                signal.alarm(CONNECT_TIMEOUT)  # memray would try for ever
                reader = stream.enter_context(memray.SocketReader(message["port"]))
                signal.alarm(0)
                table, due = SiteTable(_TRACER, _RUNTIME), 0.0
            elif (
                reader
                and reader.is_active
                and (time.monotonic() >= due or message.get("had_waited"))
            ):
                time.sleep(SETTLE_SECONDS)
                before = time.thread_time()
                message["bytes"] = snapshot(reader, table)
                due = time.monotonic() + (time.thread_time() - before) / SNAPSHOT_SHARE
            print(json.dumps(message), flush=True)
        os._exit(0)  # freeing a large table only takes time


if __name__ == "__main__":
    main()
