"""Decides whether an interrupted attempt can be resumed, or must start again."""

from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from tensorsoak_judge.model import Recording, load
from tensorsoak_judge.report import SAMPLES
from tensorsoak_judge.sources import START_TIME, MetricsPage
from tensorsoak_judge.support import BadInputError, FetchError, Note
from tensorsoak_judge.verdict import START_TIME_JITTER_SECONDS
from tensorsoak_loadgen.soak.evidence import Evidence
from tensorsoak_loadgen.soak.results import RunOutcome
from tensorsoak_loadgen.soak.state import folders
from tensorsoak_loadgen.soak.state.checkpoint import Checkpoint
from tensorsoak_loadgen.target.client import Target
from tensorsoak_loadgen.target.interference import InterferenceDetector

LONG_GAP_SHARE = 0.05
"""Gaps that add up to more than this share of the duration may have changed the outcome."""
_FIRST_RENEWAL_SECONDS = 3
_CLOCK_STEP_SECONDS = 0.01


@dataclass(frozen=True)
class Resumption:
    checkpoint: Checkpoint
    recording: Recording

    def gap(self) -> tuple[float, float]:
        """From the attempt's last known moment until now, on the samples' clock."""
        assert self.recording.started_at
        times = [float(time) for one in self.recording.series for time in one.times[-1:]]
        times += [end for _, end in self.checkpoint.gaps]
        times += [time for time, _ in self.checkpoint.position.annotations]
        now = (datetime.now(UTC) - self.recording.started_at).total_seconds()
        # This machine's clock may be behind that of the machine that began the run.
        return max(times), max(now, max(times) + _CLOCK_STEP_SECONDS)


def resume_or_set_aside(folder: Path | None, target: Target | None, log: Note) -> Resumption | None:
    """`target` is None for a program or the runner's own service, which end with their runner."""
    if not (folder and folders.holds_attempt(folder)):
        return None
    found = _resumption_in(folder, target) if target else "its target ended with its runner"
    if isinstance(found, Resumption):
        folders.remove(folder, folders.RESULT_FILES)
        return found
    kept = folders.set_attempt_aside(folder)
    log(f"starting again, since {found}; the interrupted attempt is kept in {kept}")
    return None


def gap_may_explain(outcome: RunOutcome, evidence: Evidence, duration: float) -> bool:
    """Whether a resumed attempt that did not pass deserves a fresh one.

    The target runs on during a gap, so a leak may have gone too far, or a crash hidden its cause.
    """
    if not evidence.gaps or evidence.interrupted or evidence.another_client:
        return False
    if evidence.disturbance:  # A lease may run out just before the new runner first renews it.
        return evidence.seconds - evidence.gaps[-1][1] < _FIRST_RENEWAL_SECONDS
    if evidence.gap_seconds <= LONG_GAP_SHARE * duration:
        return False
    # A failure before the scenario did anything to the target is a finding, whatever the gap.
    return outcome is RunOutcome.INCONCLUSIVE or (
        outcome is RunOutcome.FAILED and evidence.has_acted
    )


def _resumption_in(folder: Path, target: Target) -> Resumption | str:
    """Returns the reason, if the attempt must start again."""
    checkpoint = Checkpoint.read(folder / folders.CHECKPOINT)
    try:
        recording = load(folder / SAMPLES)
    except (OSError, BadInputError):
        recording = None
    if not (checkpoint and recording and recording.started_at):
        return "its checkpoint or its samples are missing or damaged"
    if not any(len(series.times) for series in recording.series):
        return "it has no samples"
    with closing(MetricsPage(target.metrics_url)) as page:
        sample = page.sample()
    if not sample["up"]:
        raise FetchError("its metrics page does not answer")
    started, then = sample.get(START_TIME), checkpoint.start_time
    if started is None or then is None or abs(started - then) > START_TIME_JITTER_SECONDS:
        return "the target is not known to be the same process"
    detector = InterferenceDetector(target, checkpoint.sequence)
    detector.poll()
    return detector.disturbance or Resumption(checkpoint, recording)
