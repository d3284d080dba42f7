"""What the whole service costs, and how it holds up. It takes about two minutes."""

import statistics
import time

from benchmarks.harness import FORWARD, Service, has_forwarded, serving
from tensorsoak_loadgen.target.http_load import HttpLoad

RATE = 20_000
WINDOW_SECONDS = 10
LEAKED = 10**6


def scraped_window(service: Service) -> tuple[float, float]:
    """The share of a core, and the handles a second, with a scrape every second."""
    handles, cpu = service.status()["handles_allocated"], service.cpu_seconds()
    start = time.monotonic()
    for _ in range(WINDOW_SECONDS):
        service.client.get("/metrics").raise_for_status()
        time.sleep(1)
    handles = service.status()["handles_allocated"] - handles
    seconds = time.monotonic() - start
    return (service.cpu_seconds() - cpu) / seconds, handles / seconds


def scrape_cpu_seconds(service: Service, scrapes: int = 500) -> float:
    before = service.cpu_seconds()
    for _ in range(scrapes):
        service.client.get("/metrics").raise_for_status()
    return (service.cpu_seconds() - before) / scrapes


def leak_a_million(service: Service) -> None:
    service.call("POST", "/v1/counter", ids_left=0)
    service.call("POST", FORWARD, ids=LEAKED)
    assert service.wait(has_forwarded, 60)["native"] > LEAKED


def steady_cost() -> None:
    with serving() as service:
        start = time.monotonic()
        service.wait(lambda status: status["mean_return"] > 475, 60)
        print(f"the mean return passes 475 after {time.monotonic() - start:.1f} s")
        shares, rates = zip(*(scraped_window(service) for _ in range(5)), strict=True)
    worst = max(abs(rate / RATE - 1) for rate in rates)
    print(
        f"scraped every second: {statistics.median(shares):.1%} of a core; rate within {worst:.2%}"
    )


def cost_of_a_leak() -> None:
    with serving() as clean, serving() as leaking:
        for service in (clean, leaking):
            service.call("PATCH", "/v1/trainer", paused=True)
        leak_a_million(leaking)
        ratios = [scrape_cpu_seconds(leaking) / scrape_cpu_seconds(clean) for _ in range(7)]
        print(f"/metrics with 1M leaked: {statistics.median(ratios):.2f} times the CPU of none")
        censuses = [leaking.client.get("/v1/handles").elapsed.total_seconds() for _ in range(9)]
        print(f"/v1/handles with 1M leaked: {statistics.median(censuses) * 1000:.0f} ms")

        leaking.call("PATCH", "/v1/trainer", paused=False)
        resident = leaking.resident_bytes()
        with HttpLoad(leaking.url, 200) as load:
            rate = scraped_window(leaking)[1]
        leak = (leaking.resident_bytes() - resident) / WINDOW_SECONDS / 1e6
    result = load.result()
    print(
        f"under 200 requests a second, leaking {leak:.0f} MB/s: rate within"
        f" {abs(rate / RATE - 1):.2%}; {result.latency_ms} ms; errors: {result.errors or 0}"
    )


if __name__ == "__main__":
    steady_cost()
    cost_of_a_leak()
