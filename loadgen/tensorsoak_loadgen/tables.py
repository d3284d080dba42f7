"""A soak's results for people: on the terminal, and in the report."""

from collections.abc import Iterator, Sequence

from tensorsoak_judge.report.page import Table
from tensorsoak_judge.report.summary import aligned, as_text, printable
from tensorsoak_judge.units import format_size
from tensorsoak_loadgen.record import Evidence, Plan, Run
from tensorsoak_loadgen.scoring import in_words
from tensorsoak_loadgen.target import Json

SHOWN_ROWS = 8


def describe_run(plan: Plan, run: Run) -> str:
    parts = []
    if run.evidence:
        parts = [as_text(run.evidence.judgement), *map(_as_text, _findings(run.evidence))]
    ending = f"{_outcome(run).upper()}: {plan.name} under {run.policy}: {run.reason}"
    return "\n\n".join([*parts, printable(ending)])


def compare(runs: Sequence[Run]) -> str:
    rows = [
        [run.policy, in_words(seen.expectation), in_words(seen.judgement), _outcome(run)]
        if (seen := run.evidence)
        else [run.policy, "-", "-", f"{_outcome(run)}: {run.reason}"]
        for run in runs
    ]
    return _as_text(Table("", ["Policy", "Expected", "Found", "Outcome"], rows))


def report_tables(evidence: Evidence) -> list[Table]:
    settings = [(name, value) for name, value in evidence.settings.items() if value is not None]
    forensics = _forensics(evidence.forensics) if evidence.forensics else ()
    return [*_findings(evidence), *forensics, Table("Settings", ["Setting", "Value"], settings)]


def _outcome(run: Run) -> str:
    return run.outcome.replace("_", " ")


def _as_text(table: Table) -> str:
    rows = [[printable(str(cell)) for cell in row] for row in table.rows]
    return "\n".join(aligned([[title.upper() for title in table.header], *rows]))


def _findings(evidence: Evidence) -> Iterator[Table]:
    if failure := evidence.failure:
        row = [failure["kind"], f"{failure['step']:,}", failure["message"]]
        yield Table("Failure", ["Failure", "Step", "Message"], [row])
    if evidence.alerts is not None:
        rows = [
            [alert.name, alert.result, "" if (s := alert.seconds_after_fault) is None else f"{s} s"]
            for alert in evidence.alerts
        ]
        yield Table(
            "Alerts", ["Alert", "Result", "After the fault"], rows or [["none fired", "", ""]]
        )
    if load := evidence.load:
        errors = ", ".join(f"{count:,} {kind}" for kind, count in load.errors.items()) or "0"
        row = [f"{load.requests:,}", errors, *(f"{ms:.1f} ms" for ms in load.latency_ms.values())]
        title = f"HTTP load at {load.rate:g} a second"
        yield Table(title, ["Requests", "Errors", *load.latency_ms], [row])


def _forensics(census: Json) -> Iterator[Table]:
    def tally(title: str, header: list[str], name: str, keys: list[str]) -> Table:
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
    yield tally("Native tensors by ID range", ["First", "Last"], "ranges", ends)
    yield tally("Native tensors by allocation site", ["Site", "Op"], "sites", ["site", "op"])
    if count := census["orphans"]["entries"]:
        keys = ["id", "site", "op", "step"]
        rows = [[orphan[key] for key in keys] for orphan in census["orphans"]["newest"]]
        yield Table("Orphans", ["ID", "Site", "Op", "Step"], rows, f"{count:,} in all.")
    if (functions := census["functions"])["instances"]:
        row = [f"{functions[key]:,}" for key in ("instances", "released")]
        header = ["Instances", "Released, yet kept", "Size"]
        yield Table("Functions", header, [[*row, format_size(functions["bytes"])]])
