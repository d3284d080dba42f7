"""The runner's own metrics. With process_* metrics, alerts would mistake it for a trainer."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from tensorsoak_judge.support import BadInputError, Note
from tensorsoak_loadgen.soak.drill import PREPARATION_SECONDS
from tensorsoak_loadgen.soak.results import RunOutcome
from tensorsoak_loadgen.soak.schedule import EntryKey, ScheduleEntry, SoakSchedule
from tensorsoak_loadgen.soak.state import folders
from tensorsoak_loadgen.target import program

OVERDUE_SECONDS = 180
"""The time that a round may take beyond its scenario: to reach the target, judge, and write."""
LAST_SCRAPE_SECONDS = 90
"""Longer than Prometheus's default interval."""
MOST_RESTARTS = 5
"""After this many attempts a round is overdue. Otherwise each would move its due time on."""
_LATE_SCRAPE_SECONDS = 10
_SENDING_SECONDS = 1


class RunnerMetrics(Collector):
    def __init__(self, schedule: SoakSchedule) -> None:
        self._rounds = {
            (*one.key, outcome): 0 for one in schedule.entries for outcome in RunOutcome
        }
        self._last_end = dict.fromkeys(RunOutcome, 0.0)
        self._started = time.time()
        self._due, self._stop = self._started + OVERDUE_SECONDS, self._started
        self._scraped_at: float | None = None
        self._scrape_interval = 0.0
        self._scraped = threading.Event()

    def count(self, key: EntryKey, outcome: RunOutcome, ended: float) -> None:
        self._rounds[*key, outcome] += 1
        self._last_end[outcome] = ended

    def set_time_left(self, round_seconds: float, soak_seconds: float, folder: Path | None) -> None:
        """`folder` is that of the round under way."""
        now = time.time()
        is_stuck = folder and folders.count_interrupted_attempts(folder) >= MOST_RESTARTS
        self._due = self._started if is_stuck else now + round_seconds + OVERDUE_SECONDS
        self._stop = now + soak_seconds

    def wait_for_last_scrape(self, log: Note) -> None:
        """Waits if Prometheus has not yet seen a round that did not pass, so that it can alert."""
        ends = (end for outcome, end in self._last_end.items() if not outcome.is_good)
        self._scraped.clear()
        if self._scraped_at and self._scrape_interval and self._scraped_at < max(ends):
            log("waiting for one more scrape, so that the last surprise is seen")
            timeout = min(self._scrape_interval + _LATE_SCRAPE_SECONDS, LAST_SCRAPE_SECONDS)
            if self._scraped.wait(timeout):
                time.sleep(_SENDING_SECONDS)

    def collect(self) -> Iterator[Metric]:
        now = time.time()
        self._scrape_interval, self._scraped_at = now - (self._scraped_at or now), now
        rounds = CounterMetricFamily(
            "tensorsoak_rounds", "Finished rounds.", labels=["scenario", "policy", "outcome"]
        )
        for labels, count in self._rounds.items():
            rounds.add_metric(labels, count)
        yield rounds
        ends = GaugeMetricFamily(
            "tensorsoak_last_round_end_timestamp_seconds",
            "When the last round of that outcome ended, or 0.",
            labels=["outcome"],
        )
        for outcome, end in self._last_end.items():
            ends.add_metric([outcome], end)
        yield ends
        yield GaugeMetricFamily(
            "tensorsoak_next_round_due_timestamp_seconds",
            "When the round under way should have ended, with a margin.",
            self._due,
        )
        yield GaugeMetricFamily(
            "tensorsoak_rounds_stop_timestamp_seconds", "When no more rounds begin.", self._stop
        )
        self._scraped.set()


def longest_round(entry: ScheduleEntry) -> float:
    """The scenario's duration, and the longest waits before its first sample."""
    waits = PREPARATION_SECONDS if entry.config.prometheus else 0
    waits += program.START_SECONDS + program.SETTLE_SECONDS if entry.config.program else 0
    return entry.scenario.duration + waits


@contextmanager
def exported(metrics: RunnerMetrics, address: tuple[str, int], log: Note) -> Iterator[None]:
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
        log(f"the runner's metrics are at http://{shown}:{server.server_port}/metrics")
        yield
    finally:
        server.shutdown()
        server.server_close()
