"""What the npm package costs, beside bare tfjs-node: python -m benchmarks.tfjs NODE_MODULES

The processes take turns in a shuffled order, on one core. Two processes of the same program differ
by a little for as long as they live, so there are several sets, and a second bare one as a control.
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
WARM_UP_ROUNDS = 25
ROUNDS = 50
WORKLOADS = {"four-element tensors": "s", "model.fit, 41 weights": "f"}
# TENSORSOAK_TFJS, or None for no package.
VARIANTS = {"bare": None, "control": None, "watch": "", "cure": "cure", "rehearse": "rehearse"}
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


def batch_seconds(process: "subprocess.Popen[str]", workload: str) -> float:
    assert process.stdin and process.stdout
    print(WORKLOADS[workload], end="", file=process.stdin, flush=True)
    return float(process.stdout.readline())


def measure_set(node_modules: Path) -> dict[tuple[str, str], float]:
    """By workload and variant, the median of its time over the bare one's in the same round."""
    ratios = {}
    with ExitStack() as stack:
        processes = {
            name: stack.enter_context(start(mode, node_modules)) for name, mode in VARIANTS.items()
        }
        for workload in WORKLOADS:
            rounds = [
                {
                    name: batch_seconds(processes[name], workload)
                    for name in random.sample(list(VARIANTS), len(VARIANTS))
                }
                for _ in range(WARM_UP_ROUNDS + ROUNDS)
            ][WARM_UP_ROUNDS:]
            for name in VARIANTS:
                ratios[workload, name] = statistics.median(r[name] / r["bare"] for r in rounds)
    return ratios


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    sets = [measure_set(Path(sys.argv[1]).resolve()) for _ in range(SETS)]
    checks = {}
    for workload, name in sets[0]:
        if name == "bare":
            continue
        ratios = [each[workload, name] for each in sets]
        ratio = statistics.median(ratios)
        print(f"{workload}, {name}: {ratio:.3f} (sets from {min(ratios):.3f} to {max(ratios):.3f})")
        if name in LIMITS:
            checks[f"{workload}, {name}: at most {LIMITS[name]:.2f}"] = ratio <= LIMITS[name]
    sys.exit(0 if conclude(checks) else 1)


if __name__ == "__main__":
    main()
