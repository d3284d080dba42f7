"""`tensorsoak judge`"""

import json
import sys
import time
from dataclasses import fields
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tensorsoak.cli.errors import EXIT_STATUSES, log
from tensorsoak.cli.options import command_of, parser, span
from tensorsoak_judge.model import DEFAULT_MIN_BYTES
from tensorsoak_judge.report import as_json, as_text
from tensorsoak_judge.support import (
    BadInputError,
    claim_folder,
    format_size,
    parse_duration,
    parse_moment,
    parse_rate,
    parse_size,
)
from tensorsoak_judge.verdict import DEFAULT_MIN_COUNT, Thresholds

LIVE, HTTP, PROMETHEUS = "A page, a process or a command", "A page or Prometheus", "Prometheus"
FILE, SERIES, VERDICT, OUTPUT = "A file", "Series", "Verdict", "Output"


@parser
def amount(text: str) -> int:
    if (size := parse_size(text)) < 1:
        raise ValueError(f"{text!r} is not 1 or more")
    return size


def flag(panel: str, metavar: str | None, help: str, **more: Any) -> Any:
    return typer.Option(help=help, metavar=metavar, rich_help_panel=panel, **more)


def switch(panel: str, name: str, help: str) -> Any:
    """Without its name, Typer would add a --no- form."""
    return typer.Option(name, help=help, rich_help_panel=panel)


def judge(
    context: typer.Context,
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="SOURCE", help="A /metrics URL, a Prometheus URL, a file, - or -- COMMAND"
        ),
    ] = None,
    pid: Annotated[int | None, flag(LIVE, "N", "Watch this process.", min=1)] = None,
    children: Annotated[bool | None, switch(LIVE, "--children", "And its whole tree.")] = None,
    duration: Annotated[
        float | None,
        flag(
            LIVE,
            "TIME",
            "How long to sample.",
            parser=span,
            show_default="60s, or to a command's end",
        ),
    ] = None,
    interval: Annotated[
        float | None, flag(LIVE, "TIME", "Between samples, or between a file's rows.", parser=span)
    ] = None,
    header: Annotated[list[str] | None, flag(HTTP, "'NAME: VALUE'", "May be repeated.")] = None,
    ca_file: Annotated[Path | None, flag(HTTP, "PEM", "A private CA to trust.")] = None,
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
    only: Annotated[list[str] | None, flag(SERIES, "NAME", "Judge just this.")] = None,
    unit: Annotated[
        list[str] | None, flag(SERIES, "NAME=UNIT", "Such as rss=KiB; also count, ratio, percent.")
    ] = None,
    skip: Annotated[
        float | None, flag(SERIES, "TIME", "Leave out a warm-up.", parser=parser(parse_duration))
    ] = None,
    after: Annotated[
        str | None, flag(SERIES, "REGEX", "Judge a command from its first line that matches.")
    ] = None,
    counter: Annotated[
        list[str] | None,
        flag(SERIES, "NAME=TYPE", "Forecast its overflow: int32, uint32, float32 or a number."),
    ] = None,
    logical: Annotated[str | None, flag(SERIES, "NAME", "What the host believes exists.")] = None,
    native: Annotated[str | None, flag(SERIES, "NAME", "What native code holds.")] = None,
    pattern: Annotated[
        str | None, flag(FILE, "REGEX", "Read any log: each named group is a series.")
    ] = None,
    time_column: Annotated[str | None, flag(FILE, "NAME", "The column of times.")] = None,
    time_unit: Annotated[
        Literal["ns", "us", "ms", "s", "min", "h", "d"] | None, flag(FILE, None, "Of those times.")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, flag(FILE, None, "How to read 01/02/2024.")
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, flag(FILE, None, "The decimal mark.")
    ] = None,
    min_growth: Annotated[
        int | None,
        flag(
            VERDICT,
            "SIZE",
            "Less growth in bytes is no leak.",
            parser=amount,
            show_default=format_size(DEFAULT_MIN_BYTES),
        ),
    ] = None,
    min_count: Annotated[
        int | None,
        flag(
            VERDICT,
            "N",
            "Less growth in a count is no leak.",
            parser=amount,
            show_default=f"{DEFAULT_MIN_COUNT:g}",
        ),
    ] = None,
    limit: Annotated[
        int | None, flag(VERDICT, "SIZE", "Give a leak's time left to this.", parser=amount)
    ] = None,
    max_rate: Annotated[
        float | None,
        flag(VERDICT, "RATE", "A budget for growth, such as 10MiB/h.", parser=parser(parse_rate)),
    ] = None,
    compare: Annotated[
        Path | None, flag(VERDICT, "DIR", "Prove that the leaks of this earlier --out are fixed.")
    ] = None,
    where: Annotated[
        bool, switch(VERDICT, "--where", "Name the code that leaks, in a Python or Node command.")
    ] = False,
    list_all: Annotated[bool, switch(OUTPUT, "--all", "List the clean series too.")] = False,
    json_output: Annotated[bool, switch(OUTPUT, "--json", "For machines.")] = False,
    out: Annotated[Path | None, flag(OUTPUT, "DIR", "Gets the samples, result and report.")] = None,
    overwrite: Annotated[bool, switch(OUTPUT, "--overwrite", "Replace an earlier run's.")] = False,
) -> None:
    """Say whether a command, a service, a process or a recording leaks, since when, and how.

    Exits with 0 if clean, 1 for a leak, a stall or a crash, 2 for bad input, 3 if inconclusive.
    """
    flags: dict[str, Any] = dict(locals()) | {"command": command_of(context)}
    from tensorsoak_judge.report import NAMES, REPORT, SAMPLES, read_leaks, write_results
    from tensorsoak_judge.sources import Request, Tracing, gather
    from tensorsoak_judge.verdict import compare_runs, judge

    if len(words := flags["command"] or []) == 1 and source is None and _is_a_source(words[0]):
        flags |= {"source": words[0], "command": None}
    again = ["tensorsoak", *sys.argv[1:]]
    if range and end is None:
        # Pinned, so that the report's command judges the same night tomorrow.
        flags["end"] = round(time.time(), 3)
        again[2:2] = ["--end", str(flags["end"])]
    if overwrite and not out:
        raise BadInputError("--overwrite is for --out")
    earlier_leaks = read_leaks(compare) if compare else []
    tracing = Tracing(Path(str(files("tensorsoak.tfjs"))), [one.series for one in earlier_leaks])
    flags["where"] = tracing if where else None
    request = Request(**{flag.name: flags[flag.name] for flag in fields(Request)})
    if out and compare and out.resolve() == compare.resolve():
        raise BadInputError(
            "--out would replace the run that --compare names: choose another folder"
        )
    if out:
        claim_folder(out, NAMES, overwrite)
    recording = gather(request, out / SAMPLES if out else None, log)
    judgement = judge(recording, Thresholds(min_growth, min_count, limit, max_rate=max_rate))
    judgement = compare_runs(judgement, earlier_leaks)
    try:
        # First, so that a full disk does not lose the verdict.
        print(
            json.dumps(as_json(judgement), indent=2)
            if json_output
            else as_text(judgement, folds=not list_all)
        )
    finally:
        if out:
            write_results(out, judgement, request.title, again, Path(request.source or ""))
            log(f"the report is {out / REPORT}")
    raise typer.Exit(EXIT_STATUSES[judgement.outcome])


def _is_a_source(word: str) -> bool:
    """`--` is also how a script says that the next word is no flag, whatever it starts with."""
    if word == "-" or "://" in word:
        return True
    if not Path(word).is_file():
        return False
    with Path(word).open("rb") as file:
        return not file.read(4).startswith((b"#!", b"\x7fELF"))
