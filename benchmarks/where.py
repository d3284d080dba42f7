"""What `judge --where` costs: python -m benchmarks.where TORCH_PYTHON NODE_MODULES [ROUNDS]

Each loop warms up, says `start`, runs on, and says `end` and its CPU seconds a step. The variants
of a loop run one after another, and are compared within a round.
"""

import os
import socket
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.harness import conclude

HERE = Path(__file__).parent
WARM_UP_SECONDS, MEASURED_SECONDS = "12", "15"
WHERE = [sys.executable, "-m", "tensorsoak", "judge", "--where", "--"]
# It only keeps up with the stream, and takes no snapshot.
IDLE_READER = """import memray, sys, time
with memray.SocketReader(int(sys.argv[1])) as reader:
    while reader.is_active: time.sleep(0.2)"""


class Cost(NamedTuple):
    step_seconds: float
    watcher_cores: float


def watcher_seconds(judge: psutil.Process) -> float:
    """The judge, its readers and the subreaper, whose child is the program."""
    return sum(sum(one.cpu_times()[:2]) for one in (judge, *judge.children()))


def measure(command: list[str]) -> Cost:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=subprocess.STDOUT, text=True) as process:
        assert process.stdout
        watcher, marks = psutil.Process(process.pid), []
        for line in process.stdout:
            if line.startswith(("start", "end ")):
                marks.append((time.monotonic(), watcher_seconds(watcher), line))
    (started, before, _), (ended, after, last) = marks
    return Cost(float(last.split()[1]), (after - before) / (ended - started))


def under_memray(python: str, loop: list[str]) -> Cost:
    with socket.create_server(("127.0.0.1", 0)) as reservation:
        port = str(reservation.getsockname()[1])
    with ExitStack() as stack:
        stack.callback(
            stack.enter_context(subprocess.Popen([python, "-c", IDLE_READER, port])).kill
        )
        return measure([*loop, port])


def one_round(python: str) -> dict[str, float]:
    seconds = [WARM_UP_SECONDS, MEASURED_SECONDS]
    loop = [python, str(HERE / "where_loop.py"), *seconds]
    bare, alone, where = measure(loop), under_memray(python, loop), measure([*WHERE, *loop])
    figures = {
        "torch: memray / bare": alone.step_seconds / bare.step_seconds,
        "torch: --where / bare": where.step_seconds / bare.step_seconds,
        "torch: --where / memray": where.step_seconds / alone.step_seconds,
        "torch: the watcher's cores": where.watcher_cores,
    }
    for name in ("node", "tfjs-node"):
        loop = ["node", str(HERE / "where_loop.js"), *seconds, name]
        bare, where = measure(loop), measure([*WHERE, *loop])
        figures[f"{name}: --where / bare"] = where.step_seconds / bare.step_seconds
        figures[f"{name}: the watcher's cores"] = where.watcher_cores
    return figures


LIMITS = {
    "torch: --where / memray": 1.1,
    "torch: the watcher's cores": 0.5,
    "node: --where / bare": 1.2,
    "tfjs-node: --where / bare": 1.2,
}


def main() -> None:
    os.environ["NODE_PATH"] = str(Path(sys.argv[2]).resolve())
    rounds = defaultdict(list)
    for _ in range(int(sys.argv[3]) if sys.argv[3:] else 3):
        for name, figure in one_round(sys.argv[1]).items():
            rounds[name].append(figure)
    medians = {name: statistics.median(figures) for name, figures in rounds.items()}
    for name, figures in rounds.items():
        print(f"{name}: {medians[name]:.2f} (rounds from {min(figures):.2f} to {max(figures):.2f})")
    checks = {
        f"{name} is at most {limit}": medians[name] <= limit for name, limit in LIMITS.items()
    }
    sys.exit(0 if conclude(checks) else 1)


if __name__ == "__main__":
    main()
