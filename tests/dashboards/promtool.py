"""Writes cases as a file for `promtool test rules`, and runs it."""

import json
import subprocess
from dataclasses import dataclass, field

from support.prometheus import RULES
from support.tools import require
from tensorsoak.dashboards.rules import rules_yaml

# One thread and fewer collections save promtool CPU time.
GO_SETTINGS = {"GOGC": "800", "GOMAXPROCS": "1"}


@dataclass
class Case:
    """One instance. Alerts are given by name, less `Tensorsoak`, with spaces between."""

    scrapes: list
    firing: dict = field(default_factory=dict)
    """Exactly what fires at each of these seconds. Nothing else may fire at any time."""
    values: list = field(default_factory=list)
    """(second, expression, value or None); `$instance` in the expression is this instance."""


def promtool(*arguments, **options):
    done = subprocess.run(
        [require("promtool"), *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def generated(folder, scrape_interval, **options):
    """The rule files for `verify`."""
    file = folder / "generated.yml"
    file.write_text(rules_yaml(scrape_interval=scrape_interval, **options), encoding="utf-8")
    return [file]


def verify(
    folder, cases, *, every=1, evaluate_every=None, rules=(RULES,), job="tensorsoak", alerts=()
):
    """All `cases` go into one run, which costs little more than a run for one.

    `alerts` are further checks, in the form of promtool's `alert_rule_test`.
    """
    test = {"interval": f"{every}s", "input_series": [], "promql_expr_test": []}
    test["alert_rule_test"] = list(alerts)
    for instance, case in cases.items():
        test["input_series"] += series(case.scrapes, f'job={json.dumps(job)},instance="{instance}"')
        test["promql_expr_test"] += _checks(instance, case, (len(case.scrapes) - 1) * every)
    file = folder / "rules_test.yml"
    evaluation = {"evaluation_interval": f"{evaluate_every or every}s"}
    file.write_text(json.dumps({"rule_files": list(map(str, rules)), "tests": [test]} | evaluation))
    assert "SUCCESS" in promtool("test", "rules", file, env=GO_SETTINGS)


def series(scrapes, target):
    """A scrape of None is a moment at which none was due."""
    for name, labels in {key for scrape in scrapes for key in scrape or ()}:
        # Prometheus marks a series stale when a scrape fails, or no longer has it.
        values = [
            "_" if s is None else f"{s[name, labels]:.3f}" if (name, labels) in s else "stale"
            for s in scrapes
        ]
        yield {"series": f"{name}{{{target},{labels}}}", "values": " ".join(values)}


def _checks(instance, case, end):
    alerts = f'ALERTS{{alertstate="firing", instance="{instance}"}}'
    for second, names in case.firing.items():
        yield _names(second, alerts, names)
    yield _names(end, f"count_over_time({alerts}[2d])", " ".join(case.firing.values()))
    for second, expression, value in case.values:
        expected = [] if value is None else [{"labels": "{}", "value": value}]
        expression = expression.replace("$instance", instance).replace("$job", ".+")
        yield {"expr": f"sum({expression})", "eval_time": f"{second}s", "exp_samples": expected}


def _names(second, expression, names):
    return {
        "expr": f"group by (alertname) ({expression})",
        "eval_time": f"{second}s",
        "exp_samples": [
            {"labels": f'{{alertname="Tensorsoak{name}"}}', "value": 1}
            for name in set(names.split())
        ],
    }
