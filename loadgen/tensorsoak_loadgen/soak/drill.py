"""The alert drill: watches which of a Prometheus's alerts fire for the target."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field

from tensorsoak_judge.sources import Prometheus
from tensorsoak_judge.support import (
    NO_AUTH,
    BadInputError,
    FetchError,
    HttpAuth,
    Note,
    format_duration,
    without_credentials,
)
from tensorsoak_loadgen.scenario.lead_time import AlertOutcome, lead_seconds, timeliness
from tensorsoak_loadgen.scenario.model import Expectation

POLL_SECONDS = 0.5
FIRST_SCRAPE_SECONDS = 90
EVALUATION_SECONDS = 90
QUIET_SECONDS = 480  # the shipped leak alerts go on for 6 minutes
PREPARATION_SECONDS = FIRST_SCRAPE_SECONDS + EVALUATION_SECONDS + QUIET_SECONDS
BLIND_SECONDS = 10  # an alert could come and go in a longer gap between answers
_TIMEOUT_SECONDS = 5


AlertScore = Literal[
    "fired",
    "tolerated",
    "already firing",
    "early",
    "late",
    "unexpected",
    "missing",
    "no such rule",
]


@dataclass(frozen=True)
class DrillAlert:
    name: str
    result: AlertScore
    """How the alert compares with what the scenario expects."""
    seconds_after_fault: float | None = None
    outcome: AlertOutcome = AlertOutcome.SILENT
    lead_seconds: float | None = None
    """Before the crash; negative after it."""


@dataclass
class DrillState:
    """What a checkpoint keeps of a drill."""

    instance: str = ""
    rules: set[str] = field(default_factory=set)
    already_firing: set[str] = field(default_factory=set)
    """Alerts that have fired without a break since before the run, and so prove nothing."""
    fired: dict[str, float] = field(default_factory=dict)
    warnings: Annotated[list[str], Field(alias="doubts")] = field(default_factory=list)


class Drill:
    def __init__(
        self, url: str, expectation: Expectation, alert_within: float, auth: HttpAuth = NO_AUTH
    ) -> None:
        self._expectation = expectation
        self.alert_within = alert_within
        self._prometheus = Prometheus(url, _TIMEOUT_SECONDS, auth)
        self.state = DrillState()
        self._last_poll = self._last_answer = 0.0
        self.crash_time: float | None = None
        """When the target was last seen healthy, if it has since failed."""

    def prepare(self, target_url: str, start_time: float | None, log: Note) -> None:
        """Waits until Prometheus has scraped the target, and no expected alert fires."""
        shown = self._prometheus.shown_url
        try:
            self.state.rules = {rule["name"] for group in self._groups() for rule in group["rules"]}
            log("waiting for Prometheus to scrape the target")
            if not _wait(lambda: self._find(target_url, start_time), FIRST_SCRAPE_SECONDS):
                raise BadInputError(
                    f"{shown} has not scraped {without_credentials(target_url)} in"
                    f" {FIRST_SCRAPE_SECONDS} s: is it one of its targets?"
                )
            self._wait_for_an_evaluation()
            if left_over := self._left_over():
                longest = format_duration(QUIET_SECONDS)
                log(f"waiting up to {longest} for {', '.join(left_over)} to clear")
            if not _wait(lambda: not self._left_over(), QUIET_SECONDS):
                self.state.warnings.append(
                    f"{', '.join(self._left_over())} fired before the run began"
                )
            self.state.already_firing = self._firing() - set(self._expectation.alerts)
        except FetchError as error:
            raise BadInputError(f"cannot read Prometheus at {shown}: {error}") from None

    def resume(self, state: DrillState, since: float, now: float) -> None:
        """Replaces `prepare` after a gap, and asks Prometheus what fired during the gap."""
        self.state = state
        self._last_answer = now
        firing = f'ALERTS{{alertstate="firing"}}[{math.ceil(now - since)}s]'
        try:
            found = self._prometheus.ask("query", {"query": firing}).data["result"]
            server_now = self._prometheus.ask("query", {"query": "time()"}).data["result"][0]
        except FetchError as error:
            shown = self._prometheus.shown_url
            raise BadInputError(f"cannot read Prometheus at {shown}: {error}") from None
        for series in sorted(found, key=lambda series: series["values"][0][0]):
            name = series["metric"]["alertname"]
            if (
                self._is_about_the_target(series["metric"])
                and name not in self.state.already_firing
            ):
                self.state.fired.setdefault(
                    name, max(since, now - (server_now - series["values"][0][0]))
                )

    def poll(self, now: float) -> None:
        if now - self._last_poll < POLL_SECONDS:
            return
        self._last_poll = now
        try:
            firing = self._firing()
            self.state.already_firing &= firing
            for name in firing - self.state.already_firing:
                self.state.fired.setdefault(name, now)
            self._last_answer = now
        except FetchError:
            if now - self._last_answer > BLIND_SECONDS and not self.state.warnings:
                self.state.warnings.append("Prometheus stopped answering")

    def is_waiting(self, since_fault: float) -> bool:
        """If no alert is expected, the drill waits the whole of `alert_within` for any."""
        expected = self._expectation.alerts
        all_fired = bool(expected) and all(name in self.state.fired for name in expected)
        return since_fault < self.alert_within and not all_fired

    def results(self, first_action: float, fault_time: float) -> list[DrillAlert]:
        names = dict.fromkeys(
            [*self._expectation.alerts, *self.state.fired, *sorted(self.state.already_firing)]
        )
        return [self._result(name, first_action, fault_time) for name in names]

    def close(self) -> None:
        self._prometheus.close()

    def _result(self, name: str, first_action: float, fault_time: float) -> DrillAlert:
        if name in self.state.already_firing:
            return DrillAlert(name, "already firing", outcome=AlertOutcome.NOISY)
        if (fired := self.state.fired.get(name)) is None:
            return DrillAlert(name, "missing" if name in self.state.rules else "no such rule")
        expected, delay = self._expectation, round(fired - fault_time, 1)
        outcome = timeliness(fired, self.crash_time)
        # An alert may forecast the fault, but one before the first action is a false alarm.
        early = fired <= first_action
        result: AlertScore
        if name not in expected.alerts:
            tolerated = any(name == each or fnmatchcase(name, each) for each in expected.tolerate)
            result = "tolerated" if tolerated else "unexpected"
        elif early:
            result = "early"
        elif delay > self.alert_within:
            result, outcome = "late", AlertOutcome.LATE
        else:
            # If the scenario expects the crash, an alert that follows the crash is in time.
            in_time = outcome is AlertOutcome.CAUGHT or expected.verdict == "failed"
            result = "fired" if in_time else "late"
        if early or (result == "unexpected" and expected.verdict == "clean"):
            outcome = AlertOutcome.NOISY
        lead = lead_seconds(fired, self.crash_time)
        return DrillAlert(name, result, delay, outcome, lead and round(lead, 1))

    def _groups(self) -> list[dict[str, Any]]:
        return list(self._prometheus.ask("rules").data["groups"])

    def _wait_for_an_evaluation(self) -> None:
        """What the first scrape shows, such as a restart, fires only at the next evaluation."""

        def evaluations() -> set[tuple[str, str, str]]:
            return {
                (group.get("file", ""), group["name"], group["lastEvaluation"])
                for group in self._groups()
                if "lastEvaluation" in group
                # Only an alert with no `for` can fire at once.
                and any(rule.get("duration") == 0 for rule in group["rules"])
            }

        before = evaluations()
        _wait(lambda: before.isdisjoint(evaluations()), EVALUATION_SECONDS)

    def _find(self, target_url: str, start_time: float | None) -> bool:
        """Prometheus may know the target by another address, so its start time identifies it."""
        address = urlsplit(target_url).netloc.rpartition("@")[2]
        query = (
            f"abs(process_start_time_seconds - {start_time}) < 0.005" if start_time else "up == 1"
        )
        found = self._prometheus.ask("query", {"query": query}).data["result"]
        instances = [series["metric"].get("instance", "") for series in found]
        if address in instances or (start_time and instances):
            self.state.instance = address if address in instances else instances[0]
            return True
        return False

    def _firing(self) -> set[str]:
        return {
            alert["labels"]["alertname"]
            for alert in self._prometheus.ask("alerts").data["alerts"]
            if alert["state"] == "firing" and self._is_about_the_target(alert["labels"])
        }

    def _is_about_the_target(self, labels: dict[str, str]) -> bool:
        """An alert with no instance label counts as the target's."""
        return labels.get("instance", self.state.instance) == self.state.instance

    def _left_over(self) -> list[str]:
        return sorted(self._firing() & set(self._expectation.alerts))


def _wait(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True
