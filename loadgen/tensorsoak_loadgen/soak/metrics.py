"""The runner's own metrics. It has none of a process, or rules would take it for a trainer."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from tensorsoak_judge.support import BadInputError, Note
from tensorsoak_loadgen.soak import drill
from tensorsoak_loadgen.soak.evidence import Plan
from tensorsoak_loadgen.soak.state import folders
from tensorsoak_loadgen.soak.stats import Tally
from tensorsoak_loadgen.target import program

SLACK_SECONDS = 180
"""For a pause, a target that is away, and judging and writing on a busy machine."""
LAST_SCRAPE_SECONDS = 90
"""Longer than Prometheus's default interval."""
MOST_RESTARTS = 5
"""Each new start of a round gets a new due time, so a crash loop would never be overdue."""
_LATE_SCRAPE_SECONDS = 10
_SENDING_SECONDS = 1


class RunnerMetrics(Collector):
    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._started = time.time()
        self._due = self._stop = 0.0
        self._scraped_at: float | None = None
        self._scrape_interval = 0.0
        self._scraped = threading.Event()

    def expect(self, round_seconds: float, soak_seconds: float, folder: Path | None) -> None:
        """Takes the time that is left of each, and the round's folder."""
        now = time.time()
        is_stuck = folder and folders.count_interrupted_tries(folder) >= MOST_RESTARTS
        self._due = self._started if is_stuck else now + round_seconds + SLACK_SECONDS
        self._stop = now + soak_seconds

    def wait_to_report_a_surprise(self, note: Note) -> None:
        """If the runner left at once, its last round could never raise an alert."""
        ends = (end for outcome, end in self._tally.last_end.items() if not outcome.is_good)
        self._scraped.clear()
        if self._scraped_at and self._scrape_interval and self._scraped_at < max(ends):
            note("waiting for one more scrape, so that the last surprise is seen")
            patience = min(self._scrape_interval + _LATE_SCRAPE_SECONDS, LAST_SCRAPE_SECONDS)
            if self._scraped.wait(patience):
                time.sleep(_SENDING_SECONDS)

    def collect(self) -> Iterator[Metric]:
        now = time.time()
        self._scrape_interval, self._scraped_at = now - (self._scraped_at or now), now
        rounds = CounterMetricFamily(
            "tensorsoak_rounds", "Finished rounds.", labels=["scenario", "policy", "outcome"]
        )
        for pairing, counts in self._tally.counts.items():
            for outcome, count in counts.items():
                rounds.add_metric([*pairing, outcome], count)
        yield rounds
        ends = GaugeMetricFamily(
            "tensorsoak_last_round_end_timestamp_seconds",
            "When the last round of that outcome ended, or 0.",
            labels=["outcome"],
        )
        for outcome, end in self._tally.last_end.items():
            ends.add_metric([outcome], end)
        yield ends
        yield GaugeMetricFamily(
            "tensorsoak_next_round_due_timestamp_seconds",
            "When the round under way should have ended, with slack.",
            self._due,
        )
        yield GaugeMetricFamily(
            "tensorsoak_rounds_stop_timestamp_seconds", "When no more rounds begin.", self._stop
        )
        self._scraped.set()


def longest_round(plan: Plan) -> float:
    """With all that may come before its first sample."""
    waits = drill.PREPARATION_SECONDS if plan.prometheus else 0
    waits += program.START_SECONDS + program.SETTLE_SECONDS if plan.program else 0
    return plan.scenario.duration + waits


@contextmanager
def exported(metrics: RunnerMetrics, address: tuple[str, int] | None, note: Note) -> Iterator[None]:
    if not address:
        yield
        return
    (host, port), registry = address, CollectorRegistry()
    registry.register(metrics)
    try:
        server, _ = start_http_server(port, host, registry)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "no such host")
        raise BadInputError(
            f"--metrics-port cannot listen on {host} port {port}: {cause}"
        ) from None
    try:
        shown = f"[{host}]" if ":" in host else host
        note(f"the runner's metrics are at http://{shown}:{server.server_port}/metrics")
        yield
    finally:
        server.shutdown()
        server.server_close()
