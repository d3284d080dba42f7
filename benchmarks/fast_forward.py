"""A service's fast-forward from 0 through the wrap, beside the bare table's time for those IDs."""

import statistics
import subprocess
import sys
import time

from benchmarks.harness import FORWARD, serving

INCIDENT_SECONDS = 26.7 * 3600
POLL_SECONDS = 0.1


def table_nanoseconds(table_benchmark: str) -> float:
    """For one ID in the pattern "Oldest first, 64 live"."""
    return float(subprocess.check_output([table_benchmark, "few-live"]))


def main(table_benchmark: str) -> None:
    before = table_nanoseconds(table_benchmark)
    with serving() as service:
        ids = service.status()["ids_until_wrap"]
        waits, cpu, start = [], service.cpu_seconds(), time.monotonic()
        service.call("POST", FORWARD, ids=ids)
        while not (answer := service.client.get("/v1/status")).json()["wraps"]:
            waits.append(answer.elapsed.total_seconds())
            assert time.monotonic() - start < 600
            time.sleep(POLL_SECONDS)
        seconds, cpu = time.monotonic() - start, service.cpu_seconds() - cpu
    after = table_nanoseconds(table_benchmark)
    table_seconds = statistics.mean([before, after]) * ids / 1e9
    print(
        f"from 0 through the wrap: {seconds:.1f} s ({cpu:.1f} s of CPU),"
        f" {INCIDENT_SECONDS / seconds:,.0f} times sooner than the incident;"
        f" the slowest of {len(waits)} answers took {max(waits) * 1000:.0f} ms\n"
        f"the bare table: {table_seconds:.1f} s ({before:.1f} ns an ID before, {after:.1f} after)\n"
        f"the fast-forward takes {seconds / table_seconds:.2f} times the table's time"
        f" ({cpu / table_seconds:.2f} by CPU time)"
    )


if __name__ == "__main__":
    main(sys.argv[1])
