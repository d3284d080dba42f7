"""What a result assumes or leaves out, for one alert and for all."""

from collections.abc import Iterator, Sequence

from promql_parser import AggModifierType, AggregateExpr, Call, Expr

from tensorsoak_judge.support import format_duration, shortened
from tensorsoak_loadgen.backtest.incident import Incident, Labels
from tensorsoak_loadgen.backtest.result import AlertResult
from tensorsoak_loadgen.backtest.rules import expressions
from tensorsoak_loadgen.backtest.rules.engine import evaluation_interval
from tensorsoak_loadgen.backtest.rules.rule import Rule
from tensorsoak_loadgen.backtest.rules.rule_set import read_by
from tensorsoak_loadgen.backtest.rules.selector import Selector, may_match
from tensorsoak_loadgen.backtest.scoring import Scorer

SHOWN = 3
"""How many items of a long list are named."""
_LINGERS = (
    "on many clusters a dead container's series lingers for up to 5 min, which can make the alert"
    " fire, or fire later, after the crash"
)


def notes_on_alert(scorer: Scorer, rule: Rule, score: AlertResult) -> Iterator[str]:
    incident, rules, output = scorer.incident, scorer.rules, scorer.outputs[rule]
    needed = rules.needed_by([rule])
    read = read_by(needed, incident.series)
    nodes = [node for each in needed for node in each.nodes]
    functions = {node.func.name for node in nodes if isinstance(node, Call)}
    yield from dict.fromkeys(one.caveat for one in read if one.caveat)
    crash = incident.crash or 0
    is_cut_short = any(start < crash < end for start, end in output.spans("pending"))
    sees_absence = any(name.startswith(("absent", "time")) for name in functions)
    if crash and (is_cut_short or sees_absence) and any(one.may_linger for one in read):
        yield _LINGERS
    if output.errors and (score.firings or score.false_pages):
        yield output.failures
    step = incident.interval
    if any(0 < each.group.interval < evaluation_interval(each.group, step) for each in needed):
        yield f"evaluated every {format_duration(step)}, though the group asks for far more often"
    if any(map(rules.unread_by, needed)):
        yield "its groups read each other in a circle, so the earlier one does not see the later"
    if incident.epoch is not None and any(_merges_pods(n, incident) for n in nodes):
        yield "it aggregates over pods, and sees only those that --label selects"
    if incident.epoch is None and functions & expressions.CALENDAR:
        yield "the timeline starts at midnight UTC on Thursday 1 January 1970"


def _merges_pods(node: Expr, history: Incident) -> bool:
    """Whether it would merge the series that --label keeps with some that it leaves out."""
    if not isinstance(node, AggregateExpr):
        return False
    listed = set(node.modifier.labels if node.modifier else ())
    is_without = bool(node.modifier and node.modifier.type == AggModifierType.Without)
    merged = {name for name in ("pod", *history.labels) if (name in listed) == is_without}
    return "pod" in merged and bool(merged & set(history.labels))


def why_no_data(series: Sequence[Labels], missing: Sequence[Selector]) -> str:
    """It names the first missing selector's label that differs, if its metric is there."""
    if not missing:
        return "it reads only what it writes itself" if series else "the history is empty"
    cause = f"nothing matches {shortened(list(map(str, missing)), SHOWN)}"
    same_metric = [labels for labels in series if labels["__name__"] == missing[0].metric]
    for label, *test in missing[0].matchers if same_metric else ():
        values = sorted({labels.get(label, "") for labels in same_metric})
        if not any(may_match(value, *test) for value in values):
            found = " or ".join(f'"{value}"' for value in values[:SHOWN])
            return f"{cause}: here its label {label} is {found}"
    return cause
