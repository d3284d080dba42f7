"""The incident in a real Prometheus: the model's series, and the alerts that the rules fire."""

import json
import re
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

from promtool import GO_SETTINGS, promtool, series
from service_model import DROPPED, HALF, Model, change, restart, scrapes

from support.prometheus import running_prometheus
from support.tools import require
from tensorsoak.dashboards.monitoring import Monitoring
from tensorsoak.dashboards.rules import groups

LIMIT = 8 * 2**30
WRAP = 1_767_268_800  # 2026-01-01 12:00 UTC
# In seconds from the wrap. Memory lasts for 452 s.
DOWN, RESTART, PATCH, END = 540, 600, 720, 990
MOMENTS = {
    "healthy": None,
    "near-the-wrap": -240,
    "leaking": 330,
    "crashed": 510,
    "down": 570,
    "restarted": 690,
    "cured": 990,
    "no-data": 30 * 3600,
}
TARGETS = {"trainer": "", "neighbour": "", "rounds": ',rehearsal="true"'}


@dataclass(frozen=True)
class Story:
    """`trainer` has the incident. `neighbour` has the fix, and `rounds` leaks on purpose."""

    every: int
    """The scrape interval."""

    @property
    def lead_in(self):
        """Day two at 30 s. At 1 s that is too much to evaluate, so the counter jumps."""
        return 420 if self.every == 1 else HALF // Model.rate // 30 * 30

    def time_of(self, moment):
        return WRAP + (MOMENTS[moment] or 60 - self.lead_in)

    @contextmanager
    def prometheus(self, folder):
        runs = self._scrapes()
        samples = {}
        for target, run in runs.items():
            for index, scrape in enumerate(run):
                for (name, labels), value in scrape.items():
                    epoch = value + WRAP - self.lead_in if name.endswith("time_seconds") else value
                    key = f"{name}{{{','.join(filter(None, [target, labels]))}}}"
                    samples.setdefault(key, []).append((epoch, index * self.every - self.lead_in))
        samples |= self._alerts(folder, runs)
        lines = (f"{key} {v} {WRAP + t}\n" for key in sorted(samples) for v, t in samples[key])
        (folder / "story.om").write_text("".join(lines) + "# EOF\n")
        blocks = ["--max-block-duration=1000h", folder / "story.om", folder / "data"]
        promtool("tsdb", "create-blocks-from", "openmetrics", *blocks)
        # A block has no staleness markers. This ends a series about as soon as they would.
        flags = [f"--query.lookback-delta={self.every * 1000 - 1}ms"]
        with running_prometheus(folder, flags=flags) as prometheus:
            yield prometheus

    def _scrapes(self):
        wrap = self.lead_in
        scripts = {
            "trainer": {
                0: change(limit=LIMIT, started=-600),
                wrap - 300: change(next_id=HALF - 300 * Model.rate),
                wrap + DOWN: change(up=False),
                wrap + RESTART: restart(limit=LIMIT),
                wrap + PATCH: change(policy="fixed", next_id=HALF - 30 * Model.rate),
            },
            "neighbour": {0: change(policy="fixed", limit=LIMIT, rate=15_000)},
            "rounds": {0: change(policy="pool", limit=LIMIT), wrap - 360: change(gains=DROPPED)},
        }
        return {
            f'job="tensorsoak",instance="{name}"{TARGETS[name]}': scrapes(s, wrap + END, self.every)
            for name, s in scripts.items()
        }

    def _alerts(self, folder, runs):
        """promtool evaluates the rules, from 6.5 hours before the wrap at the earliest."""
        first = max(-self.lead_in, -23_400)
        skipped, length = (first + self.lead_in) // self.every, END - first
        rules = groups(Monitoring(scrape_interval=self.every))
        trainers = [group for group in rules if not group["name"].endswith("-runner")]
        for rule in (rule for group in trainers for rule in group["rules"]):
            rule.pop("annotations", None)  # No series holds them, and their queries are costly.
        (folder / "rules.yml").write_text(json.dumps({"groups": trainers}))
        firing = 'timestamp(ALERTS{alertstate="firing"})'
        window = f"[{length}s:{self.every}s]"
        edges = {
            "begin": f"min_over_time({firing}{window})",
            "end": f"max_over_time({firing}{window})",
            "count": f"count_over_time({firing}{window})",
            "active": f"max_over_time(ALERTS_FOR_STATE[{length}s])",
        }
        labelled = (f'label_replace({q}, "edge", "{edge}", "", "")' for edge, q in edges.items())
        test = {
            "interval": f"{self.every}s",
            "input_series": [s for each, run in runs.items() for s in series(run[skipped:], each)],
            # A check that fails prints what it got.
            "promql_expr_test": [{"expr": query, "eval_time": f"{length}s"} for query in labelled],
        }
        file = {"rule_files": ["rules.yml"], "evaluation_interval": f"{self.every}s"}
        (folder / "test.yml").write_text(json.dumps(file | {"tests": [test]}))
        command = [require("promtool"), "test", "rules", folder / "test.yml"]
        done = subprocess.run(command, capture_output=True, text=True, env=GO_SETTINGS)
        got = " ".join(re.findall(r"got: (.*)", done.stdout + done.stderr))
        alerts = {}
        for text, value in re.findall(r"\{(.*?)\} ([\d.E+]+)", got):
            labels = dict(re.findall(r'(\w+)="(.*?)"', text))
            edge, _ = labels.pop("edge"), labels.pop("alertstate", None)
            key = ",".join(f'{name}="{label}"' for name, label in labels.items())
            alerts.setdefault(key, {})[edge] = round(float(value))
        assert alerts and " err: " not in done.stdout + done.stderr, done.stdout + done.stderr

        samples = {}
        for labels, alert in alerts.items():
            if "begin" not in alert:
                continue  # it was only pending
            times = range(first + alert["begin"], first + alert["end"] + 1, self.every)
            assert len(times) == alert["count"], f"{labels} fires more than once"
            active = WRAP + first + alert["active"]
            samples[f'ALERTS{{{labels},alertstate="firing"}}'] = [(1, time) for time in times]
            samples[f"ALERTS_FOR_STATE{{{labels}}}"] = [(active, time) for time in times]
        return samples
