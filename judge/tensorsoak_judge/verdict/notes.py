"""What a reader must know of the samples to trust the verdict."""

import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tensorsoak_judge.model.recording import SIGNAL_ROLES, UNDECIDED, Recording, Series, Unit
from tensorsoak_judge.support.printing import shortened
from tensorsoak_judge.verdict import wording
from tensorsoak_judge.verdict.findings import SeriesFinding
from tensorsoak_judge.verdict.thresholds import Thresholds, may_be_bytes

_MOST_NAMES = 12


def notes_on(
    recording: Recording, findings: Sequence[SeriesFinding], thresholds: Thresholds
) -> Iterator[str]:
    yield from recording.notes
    yield from (f"{found.series.name} {found.reason}" for found in findings if found.is_noted)
    for reason in dict.fromkeys(series.left_out for series in recording.series if series.left_out):
        if reason == UNDECIDED:
            continue  # A warning has said it.
        names = names_of([series for series in recording.series if series.left_out == reason])
        yield f"not judged, as {reason}: {names}"
    judged = [s for s in recording.chosen() if s.role not in SIGNAL_ROLES and len(s.values)]
    if recording.skip and recording.series:
        yield f"the first {wording.length(recording.skip, recording.series[0])} are not judged"
    if any(series.by_row for series in judged):
        yield "there is no clock, so times and rates are in rows: --interval gives a row's time"
    if unknown := [series for series in judged if series.unit is Unit.UNKNOWN]:
        example = shlex.quote(f"{unknown[0].metric or unknown[0].name}=KiB")
        yield (
            f"the unit of {names_of(unknown)} is unknown, so growth is judged against its own"
            f" level: state it as in --unit {example}"
        )
    if thresholds.min_bytes is not None and (
        others := [series for series in unknown if not may_be_bytes(series)]
    ):
        yield f"--min-growth does not apply to {names_of(others)} without --unit"
    rounded = defaultdict(list)
    for series in judged:
        if series.resolution >= thresholds.min_growth(series):
            rounded[wording.quantity(series.resolution, series)].append(series)
    for least, alike in rounded.items():
        yield f"{names_of(alike)} is rounded: its cells resolve only {least}, and hide less growth"


def names_of(series: Sequence[Series], listed: int = 3) -> str:
    """Beyond `listed` series, each metric is named once."""
    names = [one.name for one in series]
    if len(names) > listed:
        names = list(dict.fromkeys(one.metric or one.name for one in series))
    return shortened(names, _MOST_NAMES)
