"""A soak's reports: one for each run, and one that compares the policies."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tensorsoak_judge.model import Role, Series, load
from tensorsoak_judge.report import (
    KIND_TITLES,
    NOTES,
    REPORT,
    SAMPLES,
    Cell,
    Chart,
    Clock,
    Fact,
    Notes,
    Page,
    Section,
    Statement,
    Table,
    judgement_page,
)
from tensorsoak_judge.verdict import Kind
from tensorsoak_loadgen.scenario.model import Expectation
from tensorsoak_loadgen.soak.evidence import Outcome, Plan, Run, overall
from tensorsoak_loadgen.soak.report.text import opening, report_tables, run_title, what_happened

_COMPARED = {Role.NATIVE: "Native tensors", Role.MEMORY: "Resident memory"}


def run_page(plan: Plan, run: Run) -> Page:
    title, command = run_title(plan, run), plan.command_under(run.policy)
    description = plan.scenario.description
    if not (evidence := run.evidence):
        return Page(title, run.outcome, opening(run), [], command, description=description)
    page = judgement_page(evidence.judgement, title, command, evidence.marks, evidence.before_patch)
    return replace(
        page,
        outcome=run.outcome,
        remark="It went as the scenario expects." if run.outcome is Outcome.PASSED else "",
        description=description,
        statements=opening(run),
        about=[*_variant(plan), Fact("Expected", _expected(evidence.expectation)), *page.about],
        sections=[*page.sections, *report_tables(evidence)],
    )


def comparison_page(plan: Plan, runs: Sequence[Run], folder: Path) -> Page:
    header = ["Policy", "Outcome", "Expected", "Found", "What happened"]
    sections: list[Section] = [Table("Policies", header, [_row(run) for run in runs])]
    sections += _overlays(runs, folder)
    judged = [(run.policy, run.evidence.judgement) for run in runs if run.evidence]
    if notes := [f"{policy}: {note}" for policy, found in judged for note in found.notes]:
        sections.append(Notes(NOTES, notes))
    started = [clock.date(0) for _, found in judged if (clock := Clock.of(found)).started_at]
    return Page(
        f"{plan.name} under {len(runs)} policies",
        overall(runs),
        _comparison(runs),
        sections,
        plan.command_under(",".join(run.policy for run in runs)),
        remark="Each policy did as expected." if overall(runs) is Outcome.PASSED else "",
        description=plan.scenario.description,
        about=[*_variant(plan), *(Fact("Started", date) for date in started[:1])],
    )


def _variant(plan: Plan) -> list[Fact]:
    return [Fact("Variant", plan.variant)] if plan.variant else []


def _comparison(runs: Sequence[Run]) -> list[Statement]:
    """The policies by what was found under them, then each that did not pass, and why."""
    policies: dict[str, list[str]] = {}
    for run in sorted(runs, key=lambda run: list(Outcome).index(run.outcome)):
        policies.setdefault(_found(run), []).append(run.policy)
    if len(policies) > 1:
        policies.pop(Outcome.NOT_APPLICABLE.in_words, None)
    headline = " ".join(
        f"{found.capitalize()} under {', '.join(names)}." for found, names in policies.items()
    )
    reasons = [
        Statement(f"{run.outcome.in_words.capitalize()} under {run.policy}: {run.reason}.")
        for run in runs
        if run.outcome is not Outcome.PASSED
    ]
    return [Statement(headline), *reasons]


def _expected(expectation: Expectation) -> str:
    return _named(expectation.verdict, expectation.diagnosis, expectation.before_patch)


def _named(verdict: str, diagnosis: Kind | None, before_patch: Kind | None) -> str:
    if before_patch and not diagnosis:
        return f"{KIND_TITLES[before_patch].lower()} until the patch"
    return KIND_TITLES[diagnosis].lower() if diagnosis else verdict


def _found(run: Run) -> str:
    if run.stored and run.outcome in (Outcome.PASSED, Outcome.FAILED):
        before_patch = (run.stored.get("before_patch") or {}).get("diagnosis")
        return _named(run.stored["verdict"], run.stored["diagnosis"], before_patch)
    if not run.evidence or run.outcome is Outcome.INCONCLUSIVE:
        return run.outcome.in_words
    found, before = run.evidence.judgement, run.evidence.before_patch
    return _named(found.verdict, found.diagnosis, before.diagnosis if before else None)


def _row(run: Run) -> list[object]:
    was_reached = run.evidence or run.is_finished
    expectation = run.evidence.expectation if run.evidence else None
    if run.stored and "expected" in run.stored:
        expectation = Expectation.model_validate(run.stored["expected"])
    return [
        Cell(run.policy, link=f"{run.policy}/{REPORT}") if was_reached else run.policy,
        Cell(run.outcome.in_words, tone=run.outcome),
        _expected(expectation) if expectation else "",
        _found(run) if expectation else "",
        what_happened(run),
    ]


def _series_of(run: Run, folder: Path) -> Sequence[Series]:
    if run.evidence:
        return [found.series for found in run.evidence.judgement.series]
    samples = folder / run.policy / SAMPLES
    recording = load(samples) if run.stored and samples.exists() else None
    return recording.series if recording else ()


def _overlays(runs: Sequence[Run], folder: Path) -> Iterator[Chart]:
    """A line for each policy, each from the start of its own run."""
    every = [replace(one, name=run.policy) for run in runs for one in _series_of(run, folder)]
    for role, title in _COMPARED.items():
        lines = [one for one in every if one.role is role and len(one.times)]
        if lines:
            clock = Clock(end=max(float(line.times[-1]) for line in lines))
            yield Chart(title, lines, clock, overlaid=True)
