"""`tensorsoak backtest`"""

import re
import sys
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any

import typer

from tensorsoak.cli.errors import EXIT_STATUSES, FAILED, log
from tensorsoak.cli.options import command_of, parser, span
from tensorsoak.cli.serve import DEFAULTS, parse_limit
from tensorsoak.cli.soak import SERVE, flag, program_of
from tensorsoak.runtime.policy import Policy
from tensorsoak.training.settings import MAX_RATE, MIN_RATE
from tensorsoak_judge.support import (
    BadInputError,
    HttpAuth,
    parse_duration,
    parse_moment,
    parse_size,
)

SHIPPED = "the shipped rules"
history_flag = partial(flag, rich_help_panel="Your own history")


@parser
def parse_interval(text: str) -> float:
    # Prometheus forgets a sample after five minutes.
    if not 1 <= (seconds := parse_duration(text)) <= 240:
        raise ValueError(f"{text!r} is not a duration from 1s to 4m")
    return round(seconds, 2)


def backtest(
    context: typer.Context,
    scenario: Annotated[
        str | None,
        typer.Argument(metavar="[SCENARIO]", help="A name from `soak --list`, or a TOML file."),
    ] = None,
    rules: Annotated[
        list[str] | None,
        flag(
            "FILE", "Rule files, manifests or values files. May be repeated.", show_default=SHIPPED
        ),
    ] = None,
    job: Annotated[str, flag("NAME", "The service's job label.")] = "tensorsoak",
    label: Annotated[
        list[str] | None,
        flag("K=V", "For every series, or a filter of --history. May be repeated."),
    ] = None,
    history: Annotated[
        str | None, history_flag("SOURCE", "A Prometheus URL, or an OpenMetrics file.")
    ] = None,
    incident: Annotated[
        str | None, history_flag("START/END", "When your incident began and crashed, in ISO 8601.")
    ] = None,
    range: Annotated[
        float | None,
        history_flag("TIME", "How far back.", parser=span, show_default="7d, or a whole file"),
    ] = None,
    end: Annotated[
        float | None,
        history_flag(
            "DATE", "Where the range ends.", parser=parser(parse_moment), show_default="now"
        ),
    ] = None,
    header: Annotated[list[str] | None, history_flag("'NAME: VALUE'", "May be repeated.")] = None,
    ca_file: Annotated[Path | None, history_flag("PEM", "A private CA to trust.")] = None,
    baseline: Annotated[
        int | None, flag("SIZE", "The healthy working set.", parser=parser(parse_size))
    ] = None,
    scrape_interval: Annotated[
        float | None, flag("TIME", "Of evaluation too.", parser=parse_interval, show_default="30s")
    ] = None,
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
    require: Annotated[
        list[str] | None, flag("NAME", "Exit 1 unless this alert catches it. May be repeated.")
    ] = None,
    fail_on: Annotated[
        list[str] | None, flag("OUTCOMES", "Exit 1 if an alert has one, such as noisy,no_data.")
    ] = None,
    out: Annotated[Path | None, flag("DIR", "Gets the results, report and metrics.om.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="An earlier run's files.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="For machines.")] = False,
) -> None:
    """Would your alerts have caught it? Evaluate them over a whole failure, in a minute.

    With `--history` it tries them on your own series: alone, around your `--incident`, or with
    SCENARIO laid over one pod. With `-- node app.js` it measures your own tfjs-node program.

    Exits with 0 if an alert caught it or, with no failure, none paged; 1 if not; 2 for bad input;
    3 if inconclusive.
    """
    from tensorsoak.dashboards.rules import rules_yaml
    from tensorsoak_judge.report import REPORT
    from tensorsoak_judge.support import Interruption, claim_folder
    from tensorsoak_loadgen.backtest import forms, runner
    from tensorsoak_loadgen.backtest.errors import InconclusiveError
    from tensorsoak_loadgen.backtest.history.reader import USUAL_INTERVAL, HistoryConfig
    from tensorsoak_loadgen.backtest.report import files, wording
    from tensorsoak_loadgen.backtest.requirements import AlertRequirements
    from tensorsoak_loadgen.backtest.rules.engine import Engine
    from tensorsoak_loadgen.backtest.rules.files import load_rules, parse_rules
    from tensorsoak_loadgen.backtest.rules.promtool import Promtool
    from tensorsoak_loadgen.backtest.rules.rule_set import RuleSet
    from tensorsoak_loadgen.backtest.simulate.config import SimulationConfig
    from tensorsoak_loadgen.scenario.loader import load_scenario
    from tensorsoak_loadgen.target.program import own_policy

    @cache
    def shipped(interval: float) -> RuleSet:
        return parse_rules(rules_yaml(job, interval, None), SHIPPED)

    def simulation(name: str) -> SimulationConfig:
        written, program = load_scenario(name), program_of(command_of(context))
        usual = own_policy(written) if program else written.service.policy or DEFAULTS.policy.value
        chosen: Any = policy.value if policy else usual
        return SimulationConfig(
            name=Path(name).stem,
            scenario=written,
            serve_command=SERVE,
            policy=chosen,
            memory_limit=memory_limit or written.service.memory_limit or DEFAULTS.memory_limit,
            rate=rate,
            job=job,
            labels=labels,
            scrape_interval=interval,
            lead_in=lead_in,
            baseline=baseline,
            program=program,
        )

    _check_flags(context)
    labels, interval = dict(map(_label, label or ())), scrape_interval or USUAL_INTERVAL
    config = simulation(scenario) if scenario else None
    source = HistoryConfig(history or "", labels, range, end, HttpAuth.from_flags(header, ca_file))
    real_incident = _span(incident) if incident else None
    tried = load_rules(rules) if rules else shipped(interval)
    names = [rule.name for rule in tried.alerts]
    requirements = AlertRequirements.from_flags(require or (), fail_on or (), names)
    if out:
        if history and Path(history).resolve() in [(out / name).resolve() for name in files.NAMES]:
            raise BadInputError(f"--out {out} would replace the file of --history: give another")
        claim_folder(out, files.NAMES, overwrite)
    try:
        with Interruption(), Promtool(log) as promtool:
            if rules:
                promtool.check(tried.rules)
            if not config:
                found = forms.recorded(source, real_incident, tried, log)
            elif history:
                found = forms.overlaid(config, source, memory_limit, tried, log)
            else:
                found = forms.simulated(config, tried, log)
            tried = tried if rules else shipped(found.interval)
            result, from_rules = runner.backtest(found, tried, promtool, min_lead, log)
            if out and not history:  # the dashboards read what the shipped rules record
                ours = shipped(interval)
                records = [rule for rule in ours.rules if not rule.is_alert]
                from_rules += Engine(promtool, ours, found).written_by(records)
    except (InconclusiveError, KeyboardInterrupt) as error:
        log(f"inconclusive: {str(error) or 'interrupted'}")
        raise typer.Exit(EXIT_STATUSES["inconclusive"]) from None
    print(result.to_json() if as_json else wording.describe(result, found))
    if out:
        start = files.write_files(
            out, result, found, from_rules, requirements, ["tensorsoak", *sys.argv[1:]]
        )
        log(f"the report is {out / REPORT}")
        if not history:
            path = files.dashboard_path(found, start)
            log(f"with {files.METRICS} loaded, Grafana shows it at {path}")
    status = EXIT_STATUSES[result.outcome]
    for name, alert in wording.named(result):
        if unmet := requirements.unmet_by(alert, result):
            luck = ", but not at every timing" * (
                alert.outcome == "caught" and alert.depends_on_timing
            )
            log(f"{unmet} fails: {name} is {alert.outcome}{luck}")
            status = FAILED
    raise typer.Exit(status)


def _check_flags(context: typer.Context) -> None:
    """Refuses a flag that this form of the command would ignore."""
    flags = context.params
    scenario, history = flags["scenario"], flags["history"]
    is_server = "://" in (history or "")
    if not (scenario or history):
        raise BadInputError("give a SCENARIO, such as rollover, or --history, or both")
    if command_of(context) and not scenario:
        raise BadInputError("a program after -- is for a SCENARIO")
    for names, applies, purpose in (
        ("overwrite", flags["out"], "--out"),
        ("range end", history, "--history"),
        ("header ca_file", is_server, "--history with a URL"),
        ("incident", not scenario, "--history with no SCENARIO"),
        (
            "baseline scrape_interval",
            not history,
            "a SCENARIO with no --history, which has its own",
        ),
        ("rate memory_limit policy", scenario, "a SCENARIO"),
        ("min_lead", scenario or flags["incident"], "a SCENARIO or --incident"),
    ):
        for name in names.split():
            if flags[name] and not applies:
                raise BadInputError(f"--{name.replace('_', '-')} is for {purpose}")
    if not (flags["job"].strip() and flags["job"].isprintable()):
        raise BadInputError(f"--job {flags['job']!r} is not a name")
    if not history and any(given.startswith("job=") for given in flags["label"] or ()):
        raise BadInputError("give the job with --job, not with --label")


def _span(given: str) -> tuple[float, float]:
    start, slash, end = given.partition("/")
    try:
        if slash and (times := (parse_moment(start), parse_moment(end)))[0] < times[1]:
            return times
    except ValueError as error:
        raise BadInputError(f"--incident: {error}") from None
    raise BadInputError("--incident takes START/END, such as 2025-03-01T06:00Z/2025-03-01T06:40Z")


def _label(given: str) -> tuple[str, str]:
    name, equals, value = given.partition("=")
    if not (equals and re.fullmatch(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*", name) and value.isprintable()):
        raise BadInputError(f"--label {given!r} is not a name and a value, such as namespace=ml")
    return name, value
