"""`tensorsoak judge`"""

import json
import sys
import time
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tensorsoak.cli.errors import EXIT_STATUSES, complain
from tensorsoak.cli.options import parser, span
from tensorsoak_judge.errors import BadInputError
from tensorsoak_judge.output import claim_folder
from tensorsoak_judge.report.summary import as_json, as_text
from tensorsoak_judge.units import format_size, parse_moment, parse_size
from tensorsoak_judge.verdict.thresholds import Thresholds

DEFAULTS = Thresholds()
LIVE, PROMETHEUS, CSV = "A metrics page or a process", "Prometheus", "CSV"
SERIES, VERDICT, OUTPUT = "Series", "Verdict", "Output"


@parser
def amount(text: str) -> int:
    if (size := parse_size(text)) < 1:
        raise ValueError(f"{text!r} is not 1 or more")
    return size


def flag(panel: str, metavar: str | None, help: str, **more: Any) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel=panel, **more)


def judge(
    source: Annotated[
        str | None,
        typer.Argument(metavar="SOURCE", help="A /metrics URL, a Prometheus URL, a CSV file, or -"),
    ] = None,
    pid: Annotated[int | None, flag(LIVE, "N", "Watch this process's memory.", min=1)] = None,
    duration: Annotated[
        float | None, flag(LIVE, "TIME", "How long to sample.", parser=span, show_default="60s")
    ] = None,
    interval: Annotated[
        float | None, flag(LIVE, "TIME", "Between samples, or Prometheus's step.", parser=span)
    ] = None,
    query: Annotated[list[str] | None, flag(PROMETHEUS, "PROMQL", "May be repeated.")] = None,
    range: Annotated[float | None, flag(PROMETHEUS, "TIME", "How far back.", parser=span)] = None,
    end: Annotated[
        float | None,
        flag(
            PROMETHEUS,
            "DATE",
            "Where the range ends.",
            parser=parser(parse_moment),
            show_default="now",
        ),
    ] = None,
    metric: Annotated[list[str] | None, flag(SERIES, "NAME", "Judge this too.")] = None,
    ignore: Annotated[list[str] | None, flag(SERIES, "NAME", "Leave this out.")] = None,
    logical: Annotated[str | None, flag(SERIES, "NAME", "What the host believes exists.")] = None,
    native: Annotated[str | None, flag(SERIES, "NAME", "What native code holds.")] = None,
    time_column: Annotated[str | None, flag(CSV, "NAME", "The column of times.")] = None,
    time_unit: Annotated[
        Literal["ns", "us", "ms", "s", "min", "h", "d"] | None, flag(CSV, None, "Of those times.")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, flag(CSV, None, "How to read 01/02/2024.")
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, flag(CSV, None, "The decimal mark.")
    ] = None,
    min_growth: Annotated[
        int | None,
        flag(
            VERDICT,
            "SIZE",
            "Less growth in bytes is no leak.",
            parser=amount,
            show_default=format_size(DEFAULTS.min_bytes),
        ),
    ] = None,
    min_count: Annotated[
        int | None,
        flag(
            VERDICT,
            "N",
            "Less growth in a count is no leak.",
            parser=amount,
            show_default=f"{DEFAULTS.min_count:g}",
        ),
    ] = None,
    limit: Annotated[
        int | None, flag(VERDICT, "SIZE", "Give a leak's time left to this.", parser=amount)
    ] = None,
    json_output: Annotated[
        bool, typer.Option("--json", help="For machines.", rich_help_panel=OUTPUT)
    ] = False,
    out: Annotated[Path | None, flag(OUTPUT, "DIR", "Gets the samples, result and report.")] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier run's.", rich_help_panel=OUTPUT)
    ] = False,
) -> None:
    """Say whether a service, a process or a recording leaks, since when, and how.

    Exits with 0 if clean, 1 for a leak, a stall or a crash, 2 for bad input, 3 if inconclusive.
    """
    flags = dict(locals())
    from tensorsoak_judge.report import files
    from tensorsoak_judge.request import Request
    from tensorsoak_judge.samples_file import save
    from tensorsoak_judge.sources import gather
    from tensorsoak_judge.verdict.judge import judge

    command = ["tensorsoak", *sys.argv[1:]]
    if range and end is None:
        # Pinned, so that the report's command judges the same night tomorrow.
        flags["end"] = end = round(time.time(), 3)
        command += ["--end", str(end)]
    if overwrite and not out:
        raise BadInputError("--overwrite is for --out")
    given = {"min_bytes": min_growth, "min_count": min_count, "limit": limit}
    thresholds = Thresholds(**{name: value for name, value in given.items() if value is not None})
    request = Request(**{flag.name: flags[flag.name] for flag in fields(Request)})
    if out:
        claim_folder(out, files.NAMES, overwrite)
    recording = gather(request, out / files.SAMPLES if out else None, complain)
    for note in recording.notes:
        complain(note)
    judgement = judge(recording.series, thresholds)
    if out:
        save(recording, out / files.SAMPLES)
        files.write_results(out, judgement, recording.series, request.title, command)
        complain(f"the report is {out / files.REPORT}")
    print(json.dumps(as_json(judgement), indent=2) if json_output else as_text(judgement))
    raise typer.Exit(EXIT_STATUSES[judgement.verdict])
