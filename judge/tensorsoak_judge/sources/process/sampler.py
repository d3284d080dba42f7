"""The process that samples for `watch()`. It says when it is ready, and ends on a line of input."""

import os
import pickle
import select
import sys

from tensorsoak_judge.sources.process.tree import Tree
from tensorsoak_judge.sources.process.tree_probe import TreeProbe
from tensorsoak_judge.sources.sampling import SHORTEST_INTERVAL


def sample_parent(pid: int, interval: float | None) -> None:
    def is_over(seconds: float) -> bool:
        return bool(select.select([sys.stdin], [], [], seconds)[0]) or os.getppid() != pid

    probe = TreeProbe(Tree(pid), None, interval)
    # A block has no interpreter to start, and is often only seconds long.
    for taken, _ in enumerate(probe.samples(wait=is_over, shortest=SHORTEST_INTERVAL)):
        if not taken:
            print("ready", flush=True)
    if os.getppid() == pid and (word := sys.stdin.readline()):
        pickle.dump(probe.recording(word == "ended\n"), sys.stdout.buffer)


if __name__ == "__main__":
    sample_parent(int(sys.argv[1]), float(sys.argv[2]) or None)
