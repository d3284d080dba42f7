"""The one sampling loop, and the watch that `judge` keeps with it."""

import math
import time
from collections.abc import Callable, Iterator, Mapping

from tensorsoak_judge.model.recording import MIN_DOWN_SAMPLES, Recording
from tensorsoak_judge.sources.recorder import Recorder
from tensorsoak_judge.sources.request import Request
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.support.printing import Note
from tensorsoak_judge.support.progress_line import progress
from tensorsoak_judge.support.signals import Interruption
from tensorsoak_judge.support.units import format_duration

Sample = Mapping[str, float]
Samples = Iterator[tuple[float, Sample]]
"""Each with its time."""

DEFAULT_DURATION = 60.0
SHORTEST_INTERVAL, LONGEST_INTERVAL = 0.05, 15.0
MAX_SAMPLES, MAX_VALUES = 3_000_000, 15_000_000


def samples(
    probe: Callable[[], Sample], recorder: Recorder, interval: float, first: float = 0.0
) -> Samples:
    """Records a sample, and yields it with its time, until the caller stops asking.

    The clock starts at `first`, for a recording that goes on after a gap.
    """
    for elapsed in ticks(lambda _: interval, first=first):
        recorder.add(elapsed, values := probe())
        yield elapsed, values


def ticks(
    interval_at: Callable[[float], float],
    wait: Callable[[float], object] = time.sleep,
    first: float = 0.0,
) -> Iterator[float]:
    """Yields the time whenever a sample is due. A `wait` that returns true ends it."""
    start, due = time.monotonic() - first, first
    while True:
        yield (elapsed := round(time.monotonic() - start, 3))
        # A slow answer skips the samples that it overran; they are not made up in a burst.
        interval, now = interval_at(elapsed), time.monotonic() - start
        due += interval * (1 + (max(now, elapsed + 0.002) - due) // interval)
        if wait(due - now):
            return


def check_schedule(duration: float, interval: float, width: int) -> None:
    """`width` is the number of values in a sample."""
    if interval > duration:
        raise BadInputError(f"--interval is longer than --duration, which is {duration:g} s")
    if duration / interval > (most := min(MAX_SAMPLES, MAX_VALUES // width)):
        raise BadInputError(
            f"that is over the limit of {most:,} samples:"
            f" use --interval {math.ceil(duration / most)}s or more"
        )


def until(stream: Samples, duration: float, ends_when_down: bool = False) -> Samples:
    """A miss at the very end earns a few more tries, to tell a death from a hiccup."""
    before, down = 0.0, 0
    for elapsed, values in stream:
        yield elapsed, values
        down = 0 if values.get("up", 1) else down + 1
        is_gone, is_over = down >= MIN_DOWN_SAMPLES, elapsed + (elapsed - before) / 2 >= duration
        if (is_gone and ends_when_down) or (is_over and (is_gone or not down)):
            return
        before = elapsed


def follow(stream: Samples, recorder: Recorder, request: Request, note: Note) -> None:
    """Ctrl-C, SIGTERM or SIGHUP ends it early, and leaves the samples so far to be judged."""
    duration, elapsed = request.duration or DEFAULT_DURATION, 0.0
    stream = until(stream, duration, ends_when_down=request.pid is not None)
    try:
        with Interruption() as stop, stop.allowed(), progress(duration, note) as show:
            for taken, (elapsed, values) in enumerate(stream, 1):
                show(elapsed, f"sample {taken:,}" + ("" if values["up"] else ", no answer"))
    except KeyboardInterrupt:
        recorder.notes.append(f"the watch was stopped after {format_duration(elapsed)}")


def watch(
    probe: Callable[[], Sample], recorder: Recorder, request: Request, note: Note, width: int
) -> Recording:
    """At a fixed interval. `width` is the number of values in a sample."""
    duration = request.duration or DEFAULT_DURATION
    # About 300 samples, but no slower than Prometheus commonly scrapes.
    interval = request.interval or min(LONGEST_INTERVAL, max(SHORTEST_INTERVAL, duration / 300))
    check_schedule(duration, interval, width)
    follow(samples(probe, recorder, interval), recorder, request, note)
    return recorder.recording()
