"""Records the memory of real processes, healthy and leaking, for `benchmarks.verdict`."""

import argparse
import asyncio
import lzma
import shutil
import signal
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.workloads.plan import MIB, draw_plan
from benchmarks.workloads.recorder import Recorder, RunError
from benchmarks.workloads.runs import Run, read_runs
from benchmarks.workloads.runtimes import Runtime, describe_runtimes

LABELS, SAMPLES = "labels.csv", "samples.csv.xz"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.workloads", description=__doc__)
    add = parser.add_argument
    add("runs", nargs="*", default=["*"], help="names from runs.csv, or patterns such as 'go-*'")
    add("--seed", type=int, required=True, help="draws each run's load, leak and jobs")
    add("--out", type=Path, required=True, metavar="DIR", help=f"takes {LABELS} and {SAMPLES}")
    add("--seconds", type=int, help="shorten each run, from 8 to 10 minutes, to this")
    add("--jobs", type=int, default=28, help="runs at once (default: %(default)s)")
    arguments = parser.parse_args()
    for flag, least in {"seed": 0, "seconds": 2, "jobs": 1}.items():
        if (value := getattr(arguments, flag)) is not None and value < least:
            parser.error(f"--{flag} must be at least {least}")
    for path in (arguments.out / LABELS, arguments.out / SAMPLES):
        if path.exists():
            parser.error(f"{path} exists; choose another --out")
    runs, chosen = read_runs(), dict[str, Run]()
    for pattern in arguments.runs:
        if not (matches := {run.name: run for run in runs if fnmatchcase(run.name, pattern)}):
            parser.error(f"no run in runs.csv matches {pattern!r}")
        chosen |= matches
    arguments.runs = list(chosen.values())
    return arguments


def build_installed(runs: list[Run], runtimes: dict[str, Runtime]) -> list[Run]:
    """Builds the programs of `runs`, and returns the runs whose runtime is installed."""
    for name in sorted({run.runtime for run in runs}):
        if missing := [tool for tool in runtimes[name].tools if not shutil.which(tool)]:
            print(f"Skipping the {name} runs: no {missing[0]} on the PATH", file=sys.stderr)
            runs = [run for run in runs if run.runtime != name]
        elif runtimes[name].build:
            subprocess.run(runtimes[name].build, check=True)
    return runs


def append_recording(out: Path, recorder: Recorder) -> None:
    run = recorder.run
    series = [(run.name, "rss_bytes", recorder.rss)]
    if recorder.heap:
        heap_name = run.name.replace(run.workload, f"{run.workload}heap")
        series.append((heap_name, "heap_used_bytes", recorder.heap))
    with (out / LABELS).open("a") as labels, lzma.open(out / SAMPLES, "at") as samples:
        for name, metric, points in series:
            labels.write(f"{name},{metric},{'yes' if run.leaks else 'no'},\n")
            samples.writelines(f"{name},{seconds},{size}\n" for seconds, size in points.items())


async def record_all(
    runs: list[Run], runtimes: dict[str, Runtime], arguments: argparse.Namespace
) -> bool:
    """Saves each run as it ends, so an interruption keeps those. Returns whether all succeeded."""
    slots, starting = asyncio.Semaphore(arguments.jobs), asyncio.Lock()

    async def record(run: Run) -> bool:
        plan = draw_plan(run, arguments.seed, arguments.seconds)
        async with slots:
            async with starting:  # Stagger the starts, which would compete for the CPU.
                await asyncio.sleep((2 if run.runtime == "java" else 0.7) * plan.time_scale)
            recorder = Recorder(run, plan, runtimes[run.runtime].command)
            try:
                await recorder.record()
            except RunError as error:
                print(f"{run.name} is left out: {error}", file=sys.stderr)
                return False
        append_recording(arguments.out, recorder)
        print(f"{run.name}: leaked {recorder.most_leaked_bytes / MIB:.0f} MiB", flush=True)
        return True

    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(record(run)) for run in runs]
    return all(task.result() for task in tasks)


def main() -> int:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    with TemporaryDirectory() as folder:
        runtimes = describe_runtimes(Path(folder))
        if not (runs := build_installed(arguments.runs, runtimes)):
            sys.exit("Nothing is left to record")
        out = arguments.out
        out.mkdir(parents=True, exist_ok=True)
        with (out / LABELS).open("x") as labels, lzma.open(out / SAMPLES, "xt") as samples:
            labels.write("name,series,leaks,plain\n")
            samples.write("name,seconds,bytes\n")
        return 0 if asyncio.run(record_all(runs, runtimes, arguments)) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted; the runs that had ended are saved")
