"""`tensorsoak backtest`"""

import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from tensorsoak.cli.errors import EXIT_STATUSES, FAILED, log
from tensorsoak.cli.options import command_of, parser
from tensorsoak.cli.serve import DEFAULTS, parse_limit
from tensorsoak.cli.soak import SERVE, flag, program_of
from tensorsoak.runtime.policy import Policy
from tensorsoak.training.settings import MAX_RATE, MIN_RATE
from tensorsoak_judge.support import BadInputError, parse_duration

SHIPPED = "the shipped rules"


@parser
def parse_interval(text: str) -> float:
    # Prometheus forgets a sample after five minutes.
    if not 1 <= (seconds := parse_duration(text)) <= 240:
        raise ValueError(f"{text!r} is not a duration from 1s to 4m")
    return round(seconds, 2)


def backtest(
    context: typer.Context,
    scenario: Annotated[
        str, typer.Argument(metavar="SCENARIO", help="A name from `soak --list`, or a TOML file.")
    ],
    rules: Annotated[
        list[str] | None,
        flag("FILE", "Rule files or PrometheusRules. May be repeated.", show_default=SHIPPED),
    ] = None,
    job: Annotated[str, flag("NAME", "The service's job label.")] = "tensorsoak",
    label: Annotated[list[str] | None, flag("K=V", "For every series. May be repeated.")] = None,
    scrape_interval: Annotated[
        float, flag("TIME", "Of evaluation too.", parser=parse_interval, show_default="30s")
    ] = 30,
    rate: Annotated[
        float | None, flag("N", "Handles a second.", min=MIN_RATE, max=MAX_RATE)
    ] = None,
    memory_limit: Annotated[
        int | None, flag("SIZE", "It may be more than this machine has.", parser=parse_limit)
    ] = None,
    policy: Annotated[Policy | None, typer.Option(help="ID allocator and dispose guard.")] = None,
    lead_in: Annotated[
        float,
        flag(
            "TIME",
            "Healthy time before a fault with no jump.",
            parser=parser(parse_duration),
            show_default="6h",
        ),
    ] = 6 * 3600,
    min_lead: Annotated[
        float, flag("TIME", "The warning that counts as caught.", parser=parser(parse_duration))
    ] = 0,
    out: Annotated[Path | None, flag("DIR", "Gets the results, report and metrics.om.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="An earlier run's files.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="For machines.")] = False,
) -> None:
    """Would your alerts have caught it? Evaluate them over a whole failure, in a minute.

    With `-- node app.js` it measures and projects your own tfjs-node program.

    Exits with 0 if an alert caught it, 1 if none did, 2 for bad input, 3 if inconclusive.
    """
    from tensorsoak.dashboards.rules import rules_yaml
    from tensorsoak_judge.report import REPORT
    from tensorsoak_judge.support import Interruption, claim_folder
    from tensorsoak_loadgen.backtest import runner
    from tensorsoak_loadgen.backtest.errors import InconclusiveError
    from tensorsoak_loadgen.backtest.report import files, wording
    from tensorsoak_loadgen.backtest.rules.dependencies import Dependencies
    from tensorsoak_loadgen.backtest.rules.engine import Engine
    from tensorsoak_loadgen.backtest.rules.files import load_rules, parse_rules
    from tensorsoak_loadgen.backtest.rules.promtool import Promtool
    from tensorsoak_loadgen.backtest.simulate.config import SimulationConfig
    from tensorsoak_loadgen.backtest.simulate.simulation import on_typical_cluster, project
    from tensorsoak_loadgen.scenario.loader import load_scenario
    from tensorsoak_loadgen.target.program import own_policy

    if overwrite and not out:
        raise BadInputError("--overwrite is for --out")
    if not (job.strip() and job.isprintable()):
        raise BadInputError(f"--job {job!r} is not a name")
    written = load_scenario(scenario)
    shipped = parse_rules(rules_yaml(job, scrape_interval, None), SHIPPED)
    program = program_of(command_of(context))
    usual = own_policy(written) if program else written.service.policy or DEFAULTS.policy.value
    chosen: Any = policy.value if policy else usual
    rule_set = load_rules(rules) if rules else shipped
    config = SimulationConfig(
        name=Path(scenario).stem,
        scenario=written,
        serve_command=SERVE,
        policy=chosen,
        memory_limit=memory_limit or written.service.memory_limit or DEFAULTS.memory_limit,
        rate=rate,
        job=job,
        labels=dict(map(_label, label or ())),
        scrape_interval=scrape_interval,
        lead_in=lead_in,
        program=program,
    )
    if out:
        claim_folder(out, files.NAMES, overwrite)
    try:
        with Interruption(), Promtool() as promtool:
            promtool.check(rule_set.rules)
            engine = Engine(promtool, Dependencies(rule_set))
            incident = on_typical_cluster(config, *project(config, log), engine.dependencies)
            result, from_rules = runner.backtest(incident, engine, min_lead, log)
            if out:  # the dashboards read what the shipped rules record
                from_rules += Engine(promtool, Dependencies(shipped)).recorded(incident)
    except (InconclusiveError, KeyboardInterrupt) as error:
        log(f"inconclusive: {str(error) or 'interrupted'}")
        raise typer.Exit(EXIT_STATUSES["inconclusive"]) from None
    print(result.model_dump_json(indent=2) if as_json else wording.describe(result, incident))
    if out:
        files.write_files(out, result, incident, from_rules, ["tensorsoak", *sys.argv[1:]])
        log(f"the report is {out / REPORT}")
    raise typer.Exit(0 if result.caught else FAILED)


def _label(given: str) -> tuple[str, str]:
    name, equals, value = given.partition("=")
    if not (equals and re.fullmatch(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*", name) and value.isprintable()):
        raise BadInputError(f"--label {given!r} is not a name and a value, such as namespace=ml")
    if name == "job":
        raise BadInputError("give the job with --job, not with --label")
    return name, value
