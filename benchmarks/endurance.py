"""Long runs, each with a verdict: `python -m benchmarks.endurance [NAME...]`, or all of them."""

import argparse
import itertools
import sys
import time
from collections.abc import Callable
from contextlib import closing

import numpy as np

from benchmarks.harness import FORWARD, Service, conclude, has_forwarded, serving
from benchmarks.storm import storm
from tensorsoak.faults.catalog import FAULTS
from tensorsoak_judge.model import Role
from tensorsoak_judge.sources import MetricsPage, Recorder, describe_metric, samples
from tensorsoak_judge.verdict import judge

AGENT_TENSORS = 17
WARM_UP_SHARE = 0.1
MAX_SECONDS = 4 * 3600
# A slower pace than the defaults, so that nearly all of the handles are training's.
FAULT_PACES = {"model_reload": 500, "string_overrun": 100, "stall": None}


def marathon(handles: int) -> bool:
    """`fixed` flat out, with scrapes, a page's polling, jumps and every cured fault going on."""
    with serving("--policy", "fixed", "--rate", "max") as service:
        for name in FAULTS:
            pace = FAULT_PACES.get(name, 50)
            paced = {"every_steps": pace} if pace else {}
            service.call("PUT", f"/v1/faults/{name}", variant="fixed", **paced)
        recorder, start = Recorder(describe_metric, None), time.monotonic()
        lowest_return = _train_under_watch(service, recorder, steps=handles // 5)
        minutes, status = (time.monotonic() - start) / 60, service.status()
    recording = recorder.recording()
    resident = next(each.values for each in recording.series if each.role is Role.MEMORY)
    warm = resident[int(len(resident) * WARM_UP_SHARE) :]
    growth, verdict = (warm.max() - warm[0]) / 1e6, judge(recording).verdict
    print(
        f"{status['handles_allocated']:,} handles and {status['wraps']} wraps in {minutes:.0f} min"
    )
    return conclude(
        {
            f"the state is {status['state']}": status["state"] == "running",
            f"judge says {verdict}": verdict == "clean",
            f"resident memory grew {growth:.2f} MB after warm-up": growth < 2,
            f"the weights have a norm of {status['weight_norm']}": status["weight_norm"]
            is not None,
            f"the mean return is {status['mean_return']:.0f}, and its lowest once learnt was"
            f" {lowest_return:.0f}": status["mean_return"] > 475,
        }
    )


def _train_under_watch(service: Service, recorder: Recorder, steps: int) -> float:
    """Every step makes at least five handles of training. Returns the lowest return once learnt."""
    jumps = itertools.cycle([{"ids_left": 1000}, {"next_id": -1000}])
    returns: list[float] = []
    since = 0
    with closing(MetricsPage(f"{service.url}/metrics")) as page:
        for second, _ in zip(range(MAX_SECONDS), samples(page.sample, recorder, 1), strict=False):
            status = service.status()
            if returns or status["mean_return"] > 475:
                returns.append(status["mean_return"])
            if status["failure"] or status["step"] >= steps:
                return float(min(returns, default=np.nan))
            since = _poll_as_the_page_does(service, since, second)
            if second % 10 == 0:
                service.call("POST", "/v1/counter", **next(jumps))
    raise TimeoutError(f"not done in {MAX_SECONDS} s")


def _poll_as_the_page_does(service: Service, since: int, second: int) -> int:
    for path in ("/v1/events", "/v1/faults", *["/v1/handles"] * (second % 5 == 0)):
        service.call("GET", path)
    fresh = service.call("GET", f"/v1/history?since={since}")["samples"]
    return int(fresh[-1]["sequence"]) if fresh else since


def laps() -> bool:
    return conclude(dict(map(_lap, ("fixed", "pool", "wide"))))


def _lap(policy: str) -> tuple[str, bool]:
    """2^32 real allocations, with the agent's tensors live, and then more training."""
    with serving("--policy", policy) as service:
        start = time.monotonic()
        service.call("POST", FORWARD, ids=2**32)
        step = service.wait(has_forwarded, 1800, every=1)["step"]
        seconds = time.monotonic() - start
        after = service.wait(lambda now: now["failure"] or now["step"] > step + 10_000, 60)
    done, mean_return = after["fast_forward"]["done"], after["mean_return"]
    claim = (
        f"{policy}: {done:,} IDs in {seconds:.0f} s; next_id {after['next_id']};"
        f" {after['live']} live; then a return of {mean_return:.0f}"
    )
    sound = after["state"] == "running" and after["live"] == AGENT_TENSORS
    return claim, sound and done == 2**32 and mean_return > 475


def resets(rounds: int = 200) -> bool:
    """Leaks by the rollover or by one of the faults, then resets, again and again."""
    leaks = itertools.cycle(
        [None, "model_reload", "function_cache", "dropped_tensors", "ownerless_handles"]
    )
    with serving("--rate", "max", "--memory-limit", "64MiB") as service:

        def holdings() -> tuple[int, int, int]:
            service.wait(lambda status: status["step"] > 5000, 60)
            return (
                service.resident_bytes(),
                service.process.num_fds(),
                service.process.num_threads(),
            )

        before = holdings()
        for fault in itertools.islice(leaks, rounds):
            if fault:
                service.call("PUT", f"/v1/faults/{fault}", every_steps=1)
            else:
                service.call("POST", "/v1/counter", ids_left=1)
            service.wait(lambda status: status["failure"], 60, every=0.02)
            service.call("POST", "/v1/reset")
        after = holdings()
    change = after[0] / before[0] - 1
    memory = f"memory is {change:+.1%} on {before[0] / 1e6:.0f} MB after {rounds} leaks of 64 MiB"
    others = f"descriptors and threads: {before[1:]}, then {after[1:]}"
    return conclude({memory: change < 0.1, others: before[1:] == after[1:]})


def command_storm(seconds: float = 60) -> bool:
    with serving("--memory-limit", "128MiB") as service:
        statuses, complaints = storm(service.url, seconds)
    print(f"{statuses.total():,} requests: {dict(sorted(statuses.items()))}")
    return conclude({f"no 500, hang or inconsistent snapshot {complaints[:3]}": not complaints})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="marathon, laps, resets or storm")
    parser.add_argument("--handles", type=int, default=500_000_000, help="of the marathon")
    given = parser.parse_args()
    runs: dict[str, Callable[[], bool]] = {
        "storm": command_storm,
        "resets": resets,
        "laps": laps,
        "marathon": lambda: marathon(given.handles),
    }
    if unknown := set(given.names) - set(runs):
        parser.error(f"no run is called {unknown.pop()!r}")
    passed = [runs[name]() for name in given.names or runs]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
