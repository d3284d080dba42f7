"""Samples a live target on a schedule, straight to disk."""

import math
import time
from collections.abc import Callable, Mapping

from tensorsoak_loadgen.sources.progress import Interruption, progress
from tensorsoak_loadgen.sources.roles import Note
from tensorsoak_loadgen.sources.samples import SampleWriter
from tensorsoak_loadgen.units import format_duration
from tensorsoak_loadgen.verdict.signals import MIN_DOWN_SAMPLES


def default_interval(duration: float) -> float:
    """About 300 samples, but no slower than Prometheus commonly scrapes."""
    return min(15.0, max(0.05, duration / 300))


def watch(
    sample: Callable[[], Mapping[str, float]],
    writer: SampleWriter,
    duration: float,
    interval: float,
    note: Note,
    *,
    until_down: bool = False,
) -> None:
    """Ctrl-C or SIGTERM ends it early, and leaves the samples so far to be judged."""
    start = time.monotonic()
    taken = down = 0
    try:
        with Interruption(), progress(duration, note) as show:
            while True:
                elapsed = time.monotonic() - start
                values = sample()
                writer.write(elapsed, values)
                taken += 1
                down = 0 if values["up"] else down + 1
                show(elapsed, f"sample {taken:,}" + (", no answer" if down else ""))
                now = time.monotonic() - start
                # A miss at the very end earns a few more tries, to tell a death from a hiccup.
                gone = down >= MIN_DOWN_SAMPLES
                if (gone and until_down) or (now >= duration and (gone or not down)):
                    return
                # A slow answer skips the samples that it overran; they are not made up in a burst.
                due = (math.floor(now / interval) + 1) * interval
                time.sleep((min(due, duration) if now < duration else min(due, now + 1)) - now)
    except KeyboardInterrupt:
        note(f"stopped after {format_duration(time.monotonic() - start)}: judging what there is")
