"""The shipped alerts' lead in the rollover, by scrape interval and memory limit."""

import json
from concurrent.futures import ThreadPoolExecutor

from support.processes import run_cli
from tensorsoak_judge.support.units import format_duration

INTERVALS = ("15s", "30s", "60s")
LIMITS = ("1GiB", "8GiB")
ALERTS = ("WrapApproaching", "WrapImminent", "NativeLeak", "MemoryLimitNear")


def backtest(limit, interval):
    flags = ["--memory-limit", limit, "--scrape-interval", interval, "--json"]
    done = run_cli("backtest", "rollover", *flags, timeout=900)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def cell(result, name):
    (alert,) = (each for each in result["alerts"] if each["name"] == f"Tensorsoak{name}")
    if alert["lead_seconds"] is None or alert["outcome"] == "noisy":
        return alert["outcome"]
    lead = format_duration(round(abs(alert["lead_seconds"])))
    return lead if alert["outcome"] == "caught" else f"{lead} late"


def rows(limit):
    results = [backtest(limit, interval) for interval in INTERVALS]
    lasts = format_duration(round(results[0]["crash_seconds"] - results[0]["fault_seconds"]))
    return [[limit, lasts, name, *(cell(result, name) for result in results)] for name in ALERTS]


if __name__ == "__main__":
    header = ["Limit", "Fault to crash", "Alert", *(f"At {i}" for i in INTERVALS)]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    with ThreadPoolExecutor(2) as pool:
        for group in pool.map(rows, LIMITS):
            print(*(f"| {' | '.join(row)} |" for row in group), sep="\n", flush=True)
