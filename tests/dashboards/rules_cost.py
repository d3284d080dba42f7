"""promtool's CPU time for today's rules beside those of a commit, by default the release."""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from promtool import promtool, series
from service_model import change, scrapes

from tensorsoak.dashboards.rules import rules_yaml

SCRAPE_INTERVAL = 30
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


if __name__ == "__main__":
    (commit,) = sys.argv[1:] or [RELEASE]
    command = ["git", "show", f"{commit}:dashboards/prometheus/rules.yml"]
    then = subprocess.check_output(command, text=True)
    now = rules_yaml(scrape_interval=SCRAPE_INTERVAL)
    print(f"| Evaluated | Hours | `{commit}` | Today | Ratio |\n|---|---|---|---|---|")
    for how, hours, then_every in [("Both every 30 s", 30, 30), ("Each as its file says", 2, 1)]:
        old, new = cpu_seconds(then, hours, then_every), cpu_seconds(now, hours, SCRAPE_INTERVAL)
        print(f"| {how} | {hours} | {old:.1f} s | {new:.1f} s | {new / old:.2f} |", flush=True)
