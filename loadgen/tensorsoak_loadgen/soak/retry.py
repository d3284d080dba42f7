"""Takes one entry of the schedule to its outcome, in as many attempts as that needs."""

import time

from tensorsoak_judge.support import FetchError, format_duration
from tensorsoak_loadgen.soak.attempt import Attempt
from tensorsoak_loadgen.soak.evidence import Evidence, ScoredRun
from tensorsoak_loadgen.soak.results import RunOutcome
from tensorsoak_loadgen.soak.scoring import score
from tensorsoak_loadgen.soak.state import folders
from tensorsoak_loadgen.soak.state.resumption import gap_may_explain

_RETRY_SECONDS = 0.5


def run_with_retry(attempt: Attempt, retry_timeout: float) -> ScoredRun:
    """Raises FetchError if the target cannot be set up within `retry_timeout` seconds."""
    entry, context = attempt.entry, attempt.context
    if entry.skip_reason:
        return ScoredRun(entry, RunOutcome.NOT_APPLICABLE, entry.skip_reason)
    while True:
        context.log(f"{entry.loaded.name} under {entry.policy}")
        with context.interruption.allowed():
            evidence = _run_when_reachable(attempt, retry_timeout)
        outcome, reason = score(evidence)
        if not (attempt.folder and gap_may_explain(outcome, evidence, entry.scenario.duration)):
            return ScoredRun(entry, outcome, reason, evidence, evidence.interrupted)
        gap = format_duration(evidence.gap_seconds)
        context.log(f"starting again, since the gap of {gap} may be why it did not pass: {reason}")
        folders.set_attempt_aside(attempt.folder)


def _run_when_reachable(attempt: Attempt, retry_timeout: float) -> Evidence:
    deadline, has_logged = time.monotonic() + retry_timeout, False
    while True:
        try:
            return attempt.run()
        except FetchError as error:  # An attempt raises this only before its first sample.
            if time.monotonic() >= deadline:
                raise
            if not has_logged:
                attempt.context.log(f"{error}; trying for up to {format_duration(retry_timeout)}")
            has_logged = True
        time.sleep(_RETRY_SECONDS)
