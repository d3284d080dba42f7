"""What the report's charts show. report.js draws them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorsoak_judge.recording import Floats, Role, Series, Unit
from tensorsoak_judge.report.summary import KIND_TITLES, printable
from tensorsoak_judge.units import size_scale
from tensorsoak_judge.verdict.findings import Judgement, Kind, Verdict

MAX_POINTS = 2000
MAX_CHARTS = 24
MAX_LINES = 8
# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#8c6d31")
_COUNTS = (Role.LOGICAL, Role.NATIVE, Role.LIVE)
# The counts coincide in a healthy run, so each must show through the ones drawn over it.
_STROKES = {Role.LOGICAL: (4, "solid"), Role.NATIVE: (2.5, "solid"), Role.LIVE: (2.5, "dash")}
_TIME_UNITS = ((4 * 86400, 86400, "days"), (3 * 3600, 3600, "hours"), (600, 60, "minutes"))


def downsample(times: Floats, values: Floats, points: int = MAX_POINTS) -> tuple[Floats, Floats]:
    """Keeps the ends, and the least and the greatest of each stretch: the floor and the spikes."""
    if len(times) <= points:
        return times, values
    kept = {0, len(times) - 1}
    for rows in np.array_split(np.arange(len(times)), points // 2 - 1):
        kept |= {int(rows[values[rows].argmin()]), int(rows[values[rows].argmax()])}
    return times[sorted(kept)], values[sorted(kept)]


def plan_charts(
    judgement: Judgement, marks: Sequence[tuple[float, str]], context: Sequence[Series]
) -> list[dict[str, Any]]:
    """Charts with a leak come first, so that they are the ones kept if there are too many."""
    groups: dict[tuple[str, str], list[Series]] = {}
    judged = [finding.series for finding in judgement.series]
    for series in (*sorted(judged, key=lambda s: s.role not in _COUNTS), *context):
        if len(series.times):
            groups.setdefault((_title(series), series.target), []).append(series)
    onsets = {id(f.series): f.onset for f in judgement.series if f.verdict is Verdict.LEAK}
    failures = [
        (symptom.onset, KIND_TITLES[symptom.kind].lower())
        for symptom in judgement.symptoms
        if symptom.kind in (Kind.CRASH, Kind.STALL) and symptom.onset is not None
    ]
    ends = [float(s.times[-1]) for group in groups.values() for s in group]
    end = max([*ends, *(time for time, _ in (*marks, *failures))], default=0.0)
    seconds, time_unit = next(
        ((s, n) for least, s, n in _TIME_UNITS if end >= least), (1, "seconds")
    )

    charts = []
    for (title, target), group in groups.items():
        for first in range(0, len(group), MAX_LINES):
            lines = group[first : first + MAX_LINES]
            largest = max(float(np.abs(series.values).max()) for series in lines)
            scale, unit = size_scale(largest) if lines[0].unit is Unit.BYTES else (1, "")
            began = [onset for s in lines if (onset := onsets.get(id(s))) is not None]
            events = [*failures, *([(min(began), "leak begins")] if began else [])]
            charts.append(
                {
                    "title": printable(title),
                    "target": printable(target),
                    "leaks": any(id(series) in onsets for series in lines),
                    "unit": unit,
                    "timeUnit": time_unit,
                    "end": end / seconds,
                    "lines": [
                        _line(series, colour, seconds, scale, onsets.get(id(series)))
                        for series, colour in zip(lines, COLOURS, strict=False)
                    ],
                    "events": [{"x": t / seconds, "label": label} for t, label in events],
                    "actions": [{"x": t / seconds, "label": printable(text)} for t, text in marks],
                }
            )
    return sorted(charts, key=lambda chart: not chart["leaks"])


def _title(series: Series) -> str:
    if series.role in _COUNTS:
        return "Tensors"
    if series.unit is Unit.BYTES:
        return "Memory"
    return "Progress" if series.role is Role.PROGRESS else series.name


def _line(
    series: Series, colour: str, seconds: float, scale: float, onset: float | None
) -> dict[str, Any]:
    times, values = downsample(series.times, series.values)
    width, dash = _STROKES.get(series.role, (1.75, "solid"))
    x: list[float | None] = np.round(times / seconds, 6).tolist()
    y: list[float | None] = [float(f"{value:.9g}") for value in values / scale]
    if len(times) > 2:
        # A line across an outage would show samples that were never taken.
        longest = max(10 * np.median(np.diff(series.times)), np.ptp(times) / 50)
        for gap in np.flatnonzero(np.diff(times) > longest)[::-1]:
            x.insert(gap + 1, None)
            y.insert(gap + 1, None)
    line = {"name": printable(series.name), "colour": colour, "width": width, "dash": dash}
    if onset is not None:
        level = float(np.interp(onset, series.times, series.values))
        line["onset"] = [onset / seconds, level / scale]
    return line | {"x": x, "y": y}
