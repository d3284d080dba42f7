"""The page of one run, and the page that compares a scenario's policies."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from tensorsoak_judge.model import Role, load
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
from tensorsoak_judge.verdict import Kind, Verdict
from tensorsoak_loadgen.scenario.model import HARMED_BY_A_WRAP, Expectation, Policy, Scenario
from tensorsoak_loadgen.soak.config import SoakConfig
from tensorsoak_loadgen.soak.evidence import ScoredRun
from tensorsoak_loadgen.soak.report.text import opening, report_tables
from tensorsoak_loadgen.soak.results import PoliciesResult, RunOutcome, RunResult

_COMPARED = {Role.NATIVE: "Native tensors", Role.MEMORY: "Resident memory"}


def run_page(run: ScoredRun) -> Page:
    entry, description = run.entry, run.entry.scenario.description
    if not (evidence := run.evidence):
        return Page(
            entry.title, run.outcome, opening(run), [], entry.command(), description=description
        )
    page = judgement_page(
        evidence.judgement,
        entry.title,
        entry.command(),
        evidence.annotations,
        evidence.before_patch,
    )
    expected = Fact("Expected", _expected(evidence.expectation))
    return replace(
        page,
        outcome=run.outcome,
        remark="It went as the scenario expects." if run.outcome is RunOutcome.PASSED else "",
        description=description,
        statements=opening(run),
        about=[*_variant(entry.loaded.variant), expected, *page.about],
        sections=[*page.sections, *report_tables(evidence)],
    )


def comparison_page(config: SoakConfig, comparison: PoliciesResult, out: Path) -> Page:
    """Uses only the results and the samples on disk, which an earlier runner may have left."""
    runs, scenario = comparison.runs, config.scenarios[0].scenario
    harms = {run.policy: _coming_harm(run, scenario) for run in runs}
    rows = [_row(run, harms[run.policy]) for run in runs]
    header = ["Policy", "Outcome", "Expected", "Found", "What happened"]
    sections: list[Section] = [Table("Policies", header, rows)]
    sections += _overlays(runs, out)
    if notes := [f"{run.policy}: {note}" for run in runs for note in run.notes]:
        sections.append(Notes(NOTES, notes))
    starts = [datetime.fromisoformat(run.started_at) for run in runs if run.started_at]
    started = [Fact("Started", Clock(start).date(0)) for start in starts[:1]]
    return Page(
        f"{comparison.scenario} under {len(runs)} policies",
        comparison.outcome,
        _headline(runs, harms),
        sections,
        config.command(),
        remark="Each policy did as expected." if comparison.outcome is RunOutcome.PASSED else "",
        description=comparison.description,
        forecasts=[Statement(f"Under {policy}, {harm}.") for policy, harm in harms.items() if harm],
        about=[*_variant(config.variant), *started],
    )


def _variant(variant: str | None) -> list[Fact]:
    return [Fact("Variant", variant)] if variant else []


def _coming_harm(run: RunResult, scenario: Scenario) -> str:
    """The forecast of a clean run whose policy only delays the harm of a wrap."""
    is_delayed = scenario.final_policy(run.policy) in HARMED_BY_A_WRAP
    if run.verdict is Verdict.CLEAN and is_delayed and run.forecasts:
        return str(run.forecasts[0]["text"])
    return ""


def _headline(runs: Sequence[RunResult], harms: Mapping[Policy, str]) -> list[Statement]:
    """Groups the policies by what was found, then gives the reason for each that did not pass."""
    policies: dict[str, list[str]] = {}
    for run in sorted(runs, key=lambda run: list(RunOutcome).index(run.outcome)):
        policies.setdefault(_found(run, harms[run.policy]), []).append(run.policy)
    if len(policies) > 1:
        policies.pop(RunOutcome.NOT_APPLICABLE.in_words, None)
    headline = " ".join(
        f"{found.capitalize()} under {', '.join(names)}." for found, names in policies.items()
    )
    reasons = [
        Statement(f"{run.outcome.in_words.capitalize()} under {run.policy}: {run.reason}.")
        for run in runs
        if not run.passed
    ]
    return [Statement(headline), *reasons]


def _expected(expectation: Expectation) -> str:
    return _named(expectation.verdict, expectation.diagnosis, expectation.before_patch)


def _found(run: RunResult, coming_harm: str) -> str:
    if not run.verdict or run.outcome is RunOutcome.INCONCLUSIVE:
        return run.outcome.in_words
    verdict = "clean for now" if coming_harm else run.verdict
    return _named(verdict, run.diagnosis, (run.before_patch or {}).get("diagnosis"))


def _named(verdict: str, diagnosis: Kind | None, before_patch: Kind | None) -> str:
    if before_patch and not diagnosis:
        return f"{KIND_TITLES[before_patch].lower()} until the patch"
    return KIND_TITLES[diagnosis].lower() if diagnosis else verdict


def _row(run: RunResult, coming_harm: str) -> list[object]:
    has_report = run.expected or run.is_finished
    return [
        Cell(run.policy, link=f"{run.policy}/{REPORT}") if has_report else run.policy,
        Cell(run.outcome.in_words, tone=run.outcome),
        _expected(run.expected) if run.expected else "",
        _found(run, coming_harm) if run.expected else "",
        f"No harm yet, but {coming_harm}."
        if coming_harm and run.passed
        else run.summary or f"{run.reason}.",
    ]


def _overlays(runs: Sequence[RunResult], out: Path) -> Iterator[Chart]:
    """A line for each policy, each timed from the start of its own run."""
    every = []
    for run in runs:
        samples = out / run.policy / SAMPLES
        if run.expected and samples.exists() and (recording := load(samples)):
            every += [
                replace(one, name=run.policy) for one in recording.series if one.role in _COMPARED
            ]
    for role, title in _COMPARED.items():
        if lines := [one for one in every if one.role is role and len(one.times)]:
            clock = Clock(end=max(float(line.times[-1]) for line in lines))
            yield Chart(title, lines, clock, overlaid=True)
