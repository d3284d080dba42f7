"""promtool's CPU time for today's rules beside those of a commit, by default the release."""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from promtool import promtool, series
from service_model import change, scrapes

from tensorsoak.dashboards.rules import rules_yaml

SCRAPE_INTERVAL = 30
HOURS = 30
RUNS = 3
RELEASE = "59d6d11"


def cpu_seconds(rules, hours, evaluate_every):
    """promtool ignores a group's own interval, so it is given here."""
    run = scrapes({0: change(rate=10_000)}, hours * 3600, SCRAPE_INTERVAL)
    test = {
        "interval": f"{SCRAPE_INTERVAL}s",
        "input_series": list(series(run, 'job="tensorsoak",instance="a"')),
        "promql_expr_test": [{"expr": "up == 0", "eval_time": f"{hours}h", "exp_samples": []}],
    }
    file = {"rule_files": ["rules.yml"], "evaluation_interval": f"{evaluate_every}s"}
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "rules.yml").write_text(rules)
        Path(scratch, "test.yml").write_text(json.dumps(file | {"tests": [test]}))
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        promtool("test", "rules", Path(scratch, "test.yml"))
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def floor(groups):
    """As many rules, each of which reads one series, and does next to nothing with it."""
    up = 'up{job="tensorsoak"}'

    def bare(rule):
        return rule | {"expr": up if "record" in rule else f"{up} == 0"}

    return [group | {"rules": list(map(bare, group["rules"]))} for group in groups]


def print_table(title, hours, contenders):
    """The least of some runs, taken in turn. Each contender is rules, and their interval."""
    runs = [
        [cpu_seconds(rules, hours, every) for rules, every in contenders.values()]
        for _ in range(RUNS)
    ]
    least = [min(each) for each in zip(*runs, strict=True)]
    print(f"| {title}, {hours} hours | CPU seconds | Ratio |\n|---|---|---|")
    for name, seconds in zip(contenders, least, strict=True):
        print(f"| {name} | {seconds:.1f} | {seconds / least[0]:.2f} |", flush=True)
    print()


if __name__ == "__main__":
    (commit,) = sys.argv[1:] or [RELEASE]
    command = ["git", "show", f"{commit}:dashboards/prometheus/rules.yml"]
    then = subprocess.check_output(command, text=True)
    now = rules_yaml(scrape_interval=SCRAPE_INTERVAL)
    groups = yaml.safe_load(now)["groups"]
    trainer = [group for group in groups if not group["name"].endswith("-runner")]
    files = {
        f"`{commit}`": then,
        "Today's": now,
        "Today's, less the runner's group": json.dumps({"groups": trainer}),
        "The floor for that many rules": json.dumps({"groups": floor(trainer)}),
        "No rules": json.dumps({"groups": []}),
    }
    every_scrape = {name: (rules, SCRAPE_INTERVAL) for name, rules in files.items()}
    print_table("All evaluated every 30 s", HOURS, every_scrape)
    as_written = {f"`{commit}`": (then, 1), "Today's": (now, SCRAPE_INTERVAL)}
    print_table("Each evaluated as its file says", 1, as_written)
