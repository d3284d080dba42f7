"""One run, as text for the terminal and as a page."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from tensorsoak_judge.report import (
    KIND_TITLES,
    LIMIT,
    Fact,
    Page,
    Statement,
    Table,
    as_text,
    findings,
    judgement_page,
    table_lines,
)
from tensorsoak_judge.support import format_duration, format_size, printable
from tensorsoak_judge.verdict import Kind, Verdict
from tensorsoak_loadgen.scenario.model import Expectation
from tensorsoak_loadgen.soak.drill import DrillAlert
from tensorsoak_loadgen.soak.evidence import Evidence, ScoredRun
from tensorsoak_loadgen.soak.results import RunOutcome, RunResult
from tensorsoak_loadgen.soak.schedule import ScheduleEntry
from tensorsoak_loadgen.target.client import Json

SHOWN_ROWS = 8
_SETTINGS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "policy": ("Policy", str),
    "rate": ("Rate", lambda rate: rate if rate == "max" else f"{rate:,.0f} IDs/s"),
    "seed": ("Seed", str),
    "id_bits": ("ID bits", str),
    "memory_limit_bytes": ("Memory limit", format_size),
    "start_id": ("First ID", "{:,}".format),
    "duration_seconds": ("Duration", format_duration),
}


def opening(run: ScoredRun) -> list[Statement]:
    """A run that did not pass says so first, whatever its samples look like."""
    outcome = Statement(f"{run.outcome.in_words.capitalize()}: {run.reason}.")
    if not (evidence := run.evidence):
        return [outcome]
    found = _found(evidence)
    if run.outcome is not RunOutcome.PASSED and not evidence.judgement.symptoms:
        found[-1] = replace(found[-1], text=f"The samples alone: {found[-1].text}")
    if evidence.interrupted and run.outcome is not RunOutcome.INCONCLUSIVE:
        found.append(Statement(f"The run was interrupted at {format_duration(evidence.seconds)}."))
    return found if run.outcome is RunOutcome.PASSED else [outcome, *found]


def what_happened(run: ScoredRun) -> str:
    """In a line: the first finding, after the reason if the run did not pass."""
    return " ".join(map(str, opening(run)[: 1 if run.outcome is RunOutcome.PASSED else 2]))


def describe_run(run: ScoredRun) -> str:
    parts = []
    if run.evidence:
        verdict = Verdict.INCONCLUSIVE if run.outcome is RunOutcome.INCONCLUSIVE else ""
        parts = [as_text(run.evidence.judgement, opening(run), verdict)]
        parts += ["\n".join(table_lines(table)) for table in _findings(run.evidence)]
    last_line = f"{run.outcome.in_words.upper()}: {run.entry.title}: {run.reason}"
    return "\n\n".join([*parts, printable(last_line)])


def describe_stored_run(entry: ScheduleEntry, result: RunResult) -> str:
    last_line = describe_run(ScoredRun(entry, result.outcome, result.reason))
    return f"{printable(result.summary)}\n\n{last_line}".lstrip()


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
    about = [Fact("Variant", entry.loaded.variant)] if entry.loaded.variant else []
    about += [Fact("Expected", expectation_title(evidence.expectation)), *page.about]
    forensics = _forensics(evidence.forensics) if evidence.forensics else ()
    return replace(
        page,
        outcome=run.outcome,
        remark="It went as the scenario expects." if run.outcome is RunOutcome.PASSED else "",
        description=description,
        statements=opening(run),
        about=about,
        sections=[*page.sections, *_findings(evidence), *forensics, _settings(evidence.settings)],
    )


def expectation_title(expectation: Expectation) -> str:
    return verdict_title(expectation.verdict, expectation.diagnosis, expectation.before_patch)


def verdict_title(verdict: str, diagnosis: Kind | None, before_patch: Kind | None) -> str:
    if before_patch and not diagnosis:
        return f"{KIND_TITLES[before_patch].lower()} until the patch"
    return KIND_TITLES[diagnosis].lower() if diagnosis else verdict


def _found(evidence: Evidence) -> list[Statement]:
    judgement, before = evidence.judgement, evidence.before_patch
    if judgement.symptoms or not (before and before.symptoms):
        return findings(judgement)
    # The patch came first, so the leak never met its limit.
    patched = [
        Statement(f"Until the patch: {said.text}", [f for f in said.facts if f.label != LIMIT])
        for said in findings(before)
    ]
    if judgement.verdict is Verdict.CLEAN:
        return [*patched, Statement("The leak stopped, so the run as a whole is clean.")]
    return [*patched, *findings(judgement)]


def _settings(settings: Json) -> Table:
    shown = {
        label: write(value)
        for name, (label, write) in _SETTINGS.items()
        if (value := settings.get(name)) is not None
    }
    return Table("Settings", [*shown], [[*shown.values()]])


def _alert_row(alert: DrillAlert) -> list[str]:
    delay, lead = alert.seconds_after_fault, alert.lead_seconds
    return [
        alert.name,
        alert.result,
        alert.outcome,
        "" if delay is None else f"{delay} s",
        "" if lead is None else f"{abs(lead)} s {'after' if lead < 0 else 'before'} the crash",
    ]


def _findings(evidence: Evidence) -> Iterator[Table]:
    if failure := evidence.failure:
        row = [failure["kind"], f"{failure['step']:,}", failure["message"]]
        yield Table("Failure", ["Failure", "Step", "Message"], [row])
    if evidence.alerts is not None:
        header = ["Alert", "Result", "Outcome", "After the fault", "Lead"]
        rows = list(map(_alert_row, evidence.alerts))
        yield Table("Alerts", header, rows or [["none fired", "", "", "", ""]])
    if load := evidence.load:
        errors = ", ".join(f"{count:,} {kind}" for kind, count in load.errors.items()) or "0"
        row = [f"{load.requests:,}", errors, *(f"{ms:.1f} ms" for ms in load.latency_ms.values())]
        title = f"HTTP load at {load.rate:g} a second"
        yield Table(title, ["Requests", "Errors", *load.latency_ms], [row])


def _forensics(census: Json) -> Iterator[Table]:
    def table(title: str, header: list[str], name: str, keys: list[str]) -> Table:
        shown = census[name][:SHOWN_ROWS]
        cut = len(census[name]) - len(shown) + census[f"{name}_omitted"]["rows"]
        entries = census["table"]["entries"] - sum(row["entries"] for row in shown)
        rows = [
            [row[key] for key in keys]
            + [f"{row['entries']:,}", format_size(row["bytes"]), f"{row['unowned_entries']:,}"]
            for row in shown
        ]
        note = f"And {cut:,} more, with {entries:,} entries." if cut else ""
        return Table(title, [*header, "Entries", "Size", "No owner"], rows, note)

    ends = ["first_hex", "last_hex"]
    yield table("Native tensors by ID range", ["First", "Last"], "ranges", ends)
    yield table("Native tensors by allocation site", ["Site", "Op"], "sites", ["site", "op"])
    if count := census["orphans"]["entries"]:
        keys = ["id", "site", "op", "step"]
        rows = [[orphan[key] for key in keys] for orphan in census["orphans"]["newest"]]
        yield Table("Orphans", ["ID", "Site", "Op", "Step"], rows, f"{count:,} in all.")
    if (functions := census["functions"])["instances"]:
        row = [f"{functions[key]:,}" for key in ("instances", "released")]
        header = ["Instances", "Released, yet kept", "Size"]
        yield Table("Functions", header, [[*row, format_size(functions["bytes"])]])
