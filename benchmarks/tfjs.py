"""What the npm package costs, beside bare tfjs-node: python -m benchmarks.tfjs NODE_MODULES

The processes take turns in a shuffled order. Two processes of the same program differ by a little
for as long as they live, so there are several sets, each with a second bare one as a control.
"""

import os
import random
import statistics
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from benchmarks.harness import conclude

ROOT = Path(__file__).parents[1]
SETS = 9
ROUNDS = 100
# TENSORSOAK_TFJS, or None for no package.
VARIANTS = {"bare": None, "control": None, "watch": "", "cure": "cure"}
LIMITS = {"watch": 1.03, "cure": 1.10}


def start(mode: str | None, node_modules: Path) -> "subprocess.Popen[str]":
    preload = [] if mode is None else ["--require", str(ROOT / "tfjs")]
    variables = {
        "NODE_PATH": str(node_modules),
        "TENSORSOAK_TFJS": mode or "",
        "TENSORSOAK_PORT": "0",
    }
    return subprocess.Popen(
        ["node", *preload, str(ROOT / "benchmarks/tfjs_loop.js")],
        env=os.environ | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )


def batch_seconds(process: "subprocess.Popen[str]") -> float:
    assert process.stdin and process.stdout
    print(file=process.stdin, flush=True)
    return float(process.stdout.readline())


def measure_set(node_modules: Path) -> dict[str, float]:
    """For each variant, the median of its time over the bare one's in the same round."""
    with ExitStack() as stack:
        processes = [
            (name, stack.enter_context(start(mode, node_modules)))
            for name, mode in VARIANTS.items()
        ]
        rounds = []
        for _ in range(ROUNDS):
            random.shuffle(processes)
            rounds.append({name: batch_seconds(process) for name, process in processes})
    return {name: statistics.median(r[name] / r["bare"] for r in rounds) for name in VARIANTS}


def main() -> None:
    sets = [measure_set(Path(sys.argv[1]).resolve()) for _ in range(SETS)]
    checks = {}
    for name in list(VARIANTS)[1:]:
        ratios = [each[name] for each in sets]
        ratio = statistics.median(ratios)
        print(f"{name}: {ratio:.3f} times bare (sets from {min(ratios):.3f} to {max(ratios):.3f})")
        if name in LIMITS:
            checks[f"{name} takes at most {LIMITS[name]:.2f} times bare"] = ratio <= LIMITS[name]
    sys.exit(0 if conclude(checks) else 1)


if __name__ == "__main__":
    main()
