"""The page that shows a judgement: which charts it has, and in what order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.report.charts import MAX_LINES, Annotation, Chart, without_labels
from tensorsoak_judge.report.clock import Clock
from tensorsoak_judge.report.page import Notes, Page, Section
from tensorsoak_judge.report.problems import by_urgency, problems
from tensorsoak_judge.report.sites import site_sections
from tensorsoak_judge.report.statements import Fact, comparisons, findings, forecasts
from tensorsoak_judge.report.table import series_table
from tensorsoak_judge.verdict.findings import FAILURES, Judgement, Verdict

NOTES = "Left out or assumed"
MAX_QUIET_CHARTS = 24
"""A chart that shows a leak, or a target with a problem, is never left out."""
_LEADING_CHARTS = 3
# A leak that spans less of a shared chart's height would look flat there.
_LEAST_SHARE_OF_HEIGHT = 0.1
_COUNTS = (Role.LOGICAL, Role.NATIVE, Role.LIVE)


def judgement_page(
    judgement: Judgement,
    title: str,
    command: Sequence[str],
    actions: Sequence[Annotation] = (),
    earlier: Judgement | None = None,
) -> Page:
    """`earlier` is of the first part of the same samples. Its leaks are marked too."""
    troubled = {problem.target for problem in problems(judgement)}
    troubled |= {f.series.target for f in judgement.series if f.verdict is Verdict.LEAK}
    troubled.discard("")
    charts = list(_charts(judgement, actions, earlier))
    urgent = [chart for chart in charts if chart.onsets or chart.target in troubled]
    quiet = [chart for chart in charts if not (chart.onsets or chart.target in troubled)]
    shown = [*urgent, *quiet[:MAX_QUIET_CHARTS]]
    notes = list(judgement.notes)
    if cut := len(charts) - len(shown):
        notes.append(f"{cut} charts with no leak or failure are not drawn; the table has them all")
    leading = max(len(urgent), _LEADING_CHARTS)
    sections: list[Section] = [*_both_runs(judgement), *site_sections(judgement), *shown[:leading]]
    if notes:
        sections.append(Notes(NOTES, notes))
    if judgement.series:
        sections.append(series_table(judgement))
    return Page(
        title,
        judgement.outcome,
        [*findings(judgement), *comparisons(judgement)],
        [*sections, *shown[leading:]],
        command,
        forecasts=forecasts(judgement),
        about=list(_about(judgement, troubled)),
    )


def _about(judgement: Judgement, troubled: set[str]) -> Iterator[Fact]:
    clock = Clock.of(judgement)
    if judgement.diagnosis:
        yield Fact("Diagnosis", judgement.diagnosis.value)
    if len(targets := troubled.union(f.series.target for f in judgement.series) - {""}) > 1:
        unsure = {f.series.target for f in judgement.series if f.verdict is Verdict.INCONCLUSIVE}
        if troubled or targets - unsure:
            yield Fact("Targets with a problem", f"{len(troubled)} of {len(targets)}")
        if unsure := unsure - troubled - {""}:
            yield Fact("Targets that could not be judged", f"{len(unsure)} of {len(targets)}")
    if not clock.by_row:
        yield Fact("Watched for", clock.length(clock.end))
    samples = max((len(found.series.times) for found in judgement.series), default=0)
    yield Fact("Samples", f"{samples:,}")
    if judgement.notes:
        yield Fact(NOTES, str(len(judgement.notes)), "listed below")


def _both_runs(judgement: Judgement) -> Iterator[Chart]:
    for one in judgement.comparison[:MAX_QUIET_CHARTS]:
        runs = {"earlier run": one.earlier, "this run": one.present}
        lines = [
            replace(found.series, name=name)
            for name, found in runs.items()
            if found and len(found.series.times)
        ]
        if lines:
            clock = Clock(None, lines[0].by_row, max(float(line.times[-1]) for line in lines))
            onsets = {name: f.onset for name, f in runs.items() if f and f.onset is not None}
            yield Chart("Both runs", lines, clock, one.earlier.series.name, onsets=onsets)


def _charts(
    judgement: Judgement, actions: Sequence[Annotation], earlier: Judgement | None
) -> Iterator[Chart]:
    clock = Clock.of(judgement)
    onsets = {
        (found.series.target, found.series.name): found.onset
        for found in (*(earlier.series if earlier else ()), *judgement.series)
        if found.verdict is Verdict.LEAK and found.onset is not None
    }
    for target, members in _series_by_target(judgement).items():
        failures = [
            (symptom.onset, symptom.kind.value)
            for symptom in judgement.symptoms
            if symptom.kind in FAILURES and symptom.onset is not None
            # A failure of the whole source, such as a command's exit, is every target's.
            if symptom.target in (target, "")
        ]
        groups: dict[tuple[str, Unit], list[Series]] = {}
        for series in members:
            groups.setdefault((_title(series), series.unit), []).append(series)
        leaking = {s.name: onsets[target, s.name] for s in members if (target, s.name) in onsets}
        for (title, _), group in groups.items():
            for lines in _split(group, set(leaking)):
                own = {line.name: leaking[line.name] for line in lines if line.name in leaking}
                events = [*failures, *([(min(own.values()), "leak begins")] if own else [])]
                yield Chart(title, lines, clock, target, events, actions, own)


def _series_by_target(judgement: Judgement) -> dict[str, list[Series]]:
    """The most urgent first. A target that failed with nothing judged shows what it does have."""
    charted: dict[str, list[Series]] = {problem.target: [] for problem in problems(judgement)}
    for found in by_urgency(judgement):
        # A site that leaks has a section of its own, and a clean one is not worth a chart.
        if len(found.series.times) and (
            not found.series.site or found.verdict is Verdict.INCONCLUSIVE
        ):
            charted.setdefault(found.series.target, []).append(found.series)
    recorded = [s for s in judgement.recording.series if len(s.times) and not s.left_out]
    for series in recorded:
        if series.counter:
            charted.setdefault(series.target, []).append(series)
    recorded = [series for series in recorded if not series.counter]
    for target, members in charted.items():
        own = [series for series in recorded if series.target == target]
        if members or not target:
            own = [series for series in own if series.role is Role.PROGRESS]
        members.extend(own)
    return charted


def _split(group: Sequence[Series], leaking: set[str]) -> Iterator[list[Series]]:
    """A leak has a chart of its own if it would be lost in a crowd, or look flat."""
    height = max(s.values.max() for s in group) - min(s.values.min() for s in group)
    shared = []
    for series in group:
        looks_flat = np.ptp(series.values) < _LEAST_SHARE_OF_HEIGHT * height
        if series.name in leaking and (len(group) > MAX_LINES or looks_flat):
            yield [series]
        else:
            shared.append(series)
    shared.sort(key=lambda s: _COUNTS.index(s.role) if s.role in _COUNTS else 0)
    for first in range(0, len(shared), MAX_LINES):
        yield shared[first : first + MAX_LINES]


def _title(series: Series) -> str:
    if series.role in _COUNTS:
        return "Tensors"
    if series.unit is Unit.BYTES:
        return "Memory"
    return "Progress" if series.role is Role.PROGRESS else without_labels(series.name)
