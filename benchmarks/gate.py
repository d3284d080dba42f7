"""What watching a tree of 20 costs, as a share of one core: `python -m benchmarks.gate`."""

import subprocess
import sys
import time

import psutil

from benchmarks.harness import conclude

SETTLE_SECONDS, SECONDS = 6, 20
MOST = 0.02
# Each worker keeps changing its memory, so that no sample repeats the one before.
TREE = """
import mmap, os, sys, threading, time
private, shared, threads = map(int, sys.argv[1:])
kept = b"x" * (private << 20)
segment = mmap.mmap(-1, (shared << 20) + 1)
for _ in range(19):
    if not os.fork():
        break
for _ in range(threads):
    threading.Thread(target=time.sleep, args=[1000], daemon=True).start()
files = [open(os.devnull) for _ in range(5 * threads)]
for turn in range(10_000):
    scratch = b"x" * (turn % 7 << 17)
    segment[turn * 4096 % len(segment)] = bool(shared)
    time.sleep(0.1)
"""
TREES = {
    "small": (0, 0, 0),
    "2 GiB resident in each": (2048, 0, 0),
    "100 threads and 500 descriptors in each": (0, 0, 100),
    "shared memory that each keeps touching": (0, 256, 0),
}


def share_of_a_core(sizes: tuple[int, ...]) -> float:
    """Of the judge and its subreaper together, once both have started."""
    command = [sys.executable, "-c", TREE, *map(str, sizes)]
    judge = [sys.executable, "-m", "tensorsoak", "judge", "--", *command]
    with subprocess.Popen(judge, stdout=subprocess.DEVNULL) as process:
        try:
            time.sleep(SETTLE_SECONDS)
            root = psutil.Process(process.pid)
            while len(root.children(recursive=True)) < 1 + 20 and process.poll() is None:
                time.sleep(1)
            watchers = [root, *root.children()]
            before = sum(sum(one.cpu_times()[:2]) for one in watchers)
            time.sleep(SECONDS)
            return (sum(sum(one.cpu_times()[:2]) for one in watchers) - before) / SECONDS
        finally:
            process.terminate()


if __name__ == "__main__":
    shares = {name: share_of_a_core(sizes) for name, sizes in TREES.items()}
    checks = {f"{name}: {share:.1%} of a core": share < MOST for name, share in shares.items()}
    sys.exit(not conclude(checks))
