"""Whether an interrupted try can go on where it was."""

from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from tensorsoak_judge.model import Recording, load
from tensorsoak_judge.report import SAMPLES
from tensorsoak_judge.sources import START_TIME, MetricsPage
from tensorsoak_judge.support import BadInputError, FetchError
from tensorsoak_judge.verdict import START_TIME_JITTER_SECONDS
from tensorsoak_loadgen.soak.state.checkpoint import Checkpoint, CheckpointFile
from tensorsoak_loadgen.target.client import Target
from tensorsoak_loadgen.target.interference import Witness

_TICK_SECONDS = 0.01


@dataclass(frozen=True)
class Resumption:
    checkpoint: Checkpoint
    recording: Recording

    def gap(self) -> tuple[float, float]:
        """From the last that is known of the try until now, on its clock."""
        assert self.recording.started_at
        times = [float(time) for one in self.recording.series for time in one.times[-1:]]
        times += [end for _, end in self.checkpoint.gaps]
        times += [time for time, _ in self.checkpoint.position.marks]
        now = (datetime.now(UTC) - self.recording.started_at).total_seconds()
        # This machine's clock may be behind that of the one that began the run.
        return max(times), max(now, max(times) + _TICK_SECONDS)


def resumption_in(folder: Path, target: Target) -> Resumption | str:
    """Or the reason why the run must start again."""
    checkpoint = CheckpointFile(folder).load()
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
    witness = Witness(target, checkpoint.sequence)
    witness.look()
    return witness.disturbance or Resumption(checkpoint, recording)
