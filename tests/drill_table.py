"""Every built-in scenario as an alert drill, against a real Prometheus. It prints a table."""

import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.processes import serving
from support.prometheus import RULES, run_drill, running_prometheus
from tensorsoak_loadgen.scenario_file import built_in_names

AT_ONCE = 3


def drill(scenario):
    with (
        serving() as service,
        tempfile.TemporaryDirectory() as scratch,
        running_prometheus(Path(scratch), [service.url], [RULES]) as prometheus,
    ):
        soak = run_drill(scenario, service, prometheus, timeout=600)
    if not soak.stdout:
        return False, f"| `{scenario}` | {soak.stderr.splitlines()[-1]} | |"
    result = json.loads(soak.stdout)

    def listed(tolerated):
        return ", ".join(
            f"{alert['name'].removeprefix('Tensorsoak')} {alert['seconds_after_fault']} s"
            for alert in result["alerts"]
            if (alert["result"] == "tolerated") == tolerated
        )

    problem = "" if result["passed"] else f" {result['reason']}"
    return result[
        "passed"
    ], f"| `{scenario}` | {listed(False) or 'none'} | {listed(True)} |{problem}"


if __name__ == "__main__":
    print("| Scenario | Expected alerts | Tolerated ones that fired |\n|---|---|---|")
    with ThreadPoolExecutor(AT_ONCE) as pool:
        rows = list(pool.map(drill, sys.argv[1:] or built_in_names()))
    print("\n".join(row for _, row in rows))
    sys.exit(0 if all(passed for passed, _ in rows) else 1)
