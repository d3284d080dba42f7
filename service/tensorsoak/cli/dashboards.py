"""`tensorsoak dashboards`"""

from pathlib import Path
from typing import Annotated

import typer

from tensorsoak.cli.options import span
from tensorsoak.dashboards.monitoring import DEFAULT_JOB, DEFAULT_SCRAPE_INTERVAL, Monitoring
from tensorsoak_judge.support import write_out


def dashboards(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Made if it is missing.")],
    job: Annotated[
        str, typer.Option(metavar="NAME", help="The service's job label in your Prometheus.")
    ] = DEFAULT_JOB,
    scrape_interval: Annotated[
        float, typer.Option(parser=span, metavar="TIME", help="How often it is scraped, as 60s.")
    ] = DEFAULT_SCRAPE_INTERVAL,
    runbook_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where you will publish runbook.md.")
    ] = None,
    counter: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=TYPE",
            help="Also watch a counter that overflows at int32, uint32, float32 or a number."
            " May be repeated.",
        ),
    ] = None,
    operator: Annotated[
        bool, typer.Option("--operator", help="Also write a PrometheusRule and a ServiceMonitor.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace files that differ.")
    ] = False,
) -> None:
    """Write out the alert rules, their runbook, and Grafana's dashboards and provisioning files."""
    from tensorsoak.dashboards.counters import parse_counters
    from tensorsoak.dashboards.files import files as generate

    setup = Monitoring(job, scrape_interval, runbook_url)
    texts = generate(setup, parse_counters(counter or [], setup), operator=operator)
    files = {folder / name: text.encode() for name, text in texts.items()}
    write_out(files, overwrite)
    print(*files, sep="\n")
