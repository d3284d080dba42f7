"""The comparison of a scenario's policies, as text for the terminal and as a page."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from tensorsoak_judge.model import Role, load
from tensorsoak_judge.report import (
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
    table_lines,
)
from tensorsoak_judge.support import printable
from tensorsoak_judge.verdict import Verdict
from tensorsoak_loadgen.scenario.model import HARMED_BY_A_WRAP, Scenario
from tensorsoak_loadgen.soak.config import SoakConfig
from tensorsoak_loadgen.soak.report.run import expectation_title, verdict_title
from tensorsoak_loadgen.soak.results import PoliciesResult, RunOutcome, RunResult

_COLUMNS = ["Policy", "Outcome", "Expected", "Found"]
_COMPARED = {Role.NATIVE: "Native tensors", Role.MEMORY: "Resident memory"}


def comparison_text(runs: Sequence[RunResult], scenario: Scenario) -> str:
    table = Table("Policies", _COLUMNS, [_row(run, scenario) for run in runs])
    said = _reasons(run for run in runs if run.outcome is not RunOutcome.PASSED)
    said += _forecasts(runs, scenario)
    return "\n".join([*table_lines(table), "", *(printable(one.text) for one in said)]).rstrip()


def comparison_page(config: SoakConfig, comparison: PoliciesResult, out: Path) -> Page:
    """Uses only the results and the samples on disk, which an earlier runner may have left."""
    runs, scenario = comparison.runs, config.scenarios[0].scenario
    rows = [[*_row(run, scenario), _what_happened(run, scenario)] for run in runs]
    sections: list[Section] = [Table("Policies", [*_COLUMNS, "What happened"], rows)]
    sections += _overlays(runs, out)
    if notes := [f"{run.policy}: {note}" for run in runs for note in run.notes]:
        sections.append(Notes(NOTES, notes))
    starts = [datetime.fromisoformat(run.started_at) for run in runs if run.started_at]
    about = [Fact("Variant", config.variant)] if config.variant else []
    about += [Fact("Started", Clock(start).date(0)) for start in starts[:1]]
    return Page(
        f"{comparison.scenario} under {len(runs)} policies",
        comparison.outcome,
        [_headline(runs, scenario), *_reasons(run for run in runs if not run.passed)],
        sections,
        config.command(),
        remark="Each policy did as expected." if comparison.outcome is RunOutcome.PASSED else "",
        description=comparison.description,
        forecasts=_forecasts(runs, scenario),
        about=about,
    )


def _coming_harm(run: RunResult, scenario: Scenario) -> str:
    """The forecast of a clean run whose policy only delays the harm of a wrap."""
    is_delayed = scenario.final_policy(run.policy) in HARMED_BY_A_WRAP
    if run.verdict is Verdict.CLEAN and is_delayed and run.forecasts:
        return str(run.forecasts[0]["text"])
    return ""


def _forecasts(runs: Sequence[RunResult], scenario: Scenario) -> list[Statement]:
    harms = {run.policy: _coming_harm(run, scenario) for run in runs}
    return [Statement(f"Under {policy}, {harm}.") for policy, harm in harms.items() if harm]


def _reasons(runs: Iterable[RunResult]) -> list[Statement]:
    return [
        Statement(f"{run.outcome.in_words.capitalize()} under {run.policy}: {run.reason}.")
        for run in runs
    ]


def _headline(runs: Sequence[RunResult], scenario: Scenario) -> Statement:
    """Groups the policies by what was found."""
    policies: dict[str, list[str]] = {}
    for run in sorted(runs, key=lambda run: list(RunOutcome).index(run.outcome)):
        policies.setdefault(_found(run, scenario), []).append(run.policy)
    if len(policies) > 1:
        policies.pop(RunOutcome.NOT_APPLICABLE.in_words, None)
    groups = (f"{found.capitalize()} under {', '.join(of)}." for found, of in policies.items())
    return Statement(" ".join(groups))


def _found(run: RunResult, scenario: Scenario) -> str:
    if not run.verdict or run.outcome is RunOutcome.INCONCLUSIVE:
        return run.outcome.in_words
    verdict = "clean for now" if _coming_harm(run, scenario) else run.verdict
    return verdict_title(verdict, run.diagnosis, (run.before_patch or {}).get("diagnosis"))


def _row(run: RunResult, scenario: Scenario) -> list[object]:
    has_report = run.expected or run.is_finished
    return [
        Cell(run.policy, link=f"{run.policy}/{REPORT}") if has_report else run.policy,
        Cell(run.outcome.in_words, tone=run.outcome),
        expectation_title(run.expected) if run.expected else "",
        _found(run, scenario) if run.expected else "",
    ]


def _what_happened(run: RunResult, scenario: Scenario) -> str:
    if run.passed and (harm := _coming_harm(run, scenario)):
        return f"No harm yet, but {harm}."
    return run.summary or f"{run.reason}."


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
