"""`backtest` in release 0.2.0, and the files that it wrote."""

import gzip
import json
import re

import pytest

from support.processes import run_cli
from support.release import lost_fields
from support.release_0_2_0 import STORED, junit_cases, read_json
from support.tools import require

COMMAND = """backtest rollover --rules rules.yml --job trainer --label namespace=ml --rate 2000000
    --memory-limit 200GiB --scrape-interval 60s"""
# That release was wrong about a real cluster in two ways. The pause container's limit is 0, so any
# use is over twice it, and kube-state-metrics' status series do not name the node.
CORRECTED_OUTCOMES = {"Never": "noisy"}
CORRECTED_LABELS = {
    ("kube_pod_container_status_restarts_total", "node"),
    ("kube_pod_container_status_last_terminated_reason", "node"),
}


def series_in(openmetrics):
    """Each metric's name with the name of each of its labels."""
    series = set(re.findall(r"^([\w:]+)\{(.*)\}", openmetrics, re.MULTILINE))
    return {(name, label) for name, labels in series for label in re.findall(r'(\w+)="', labels)}


@pytest.mark.slow
def test_a_backtest_gives_the_released_outcomes_fields_and_files(tmp_path):
    require("promtool")
    done = run_cli(*COMMAND.split(), "--out", tmp_path, "--json", cwd=STORED)
    assert done.returncode == 0, done.stdout + done.stderr
    released, present = read_json(STORED / "backtest/result.json"), json.loads(done.stdout)
    assert read_json(tmp_path / "result.json") == present
    assert lost_fields(released, present) == []
    assert released["settings"].items() <= present["settings"].items()
    for key in ("fault_seconds", "crash_seconds"):
        assert present[key] == pytest.approx(released[key], rel=0.05)
    for old, new in zip(released["alerts"], present["alerts"], strict=True):
        old["outcome"] = CORRECTED_OUTCOMES.get(old["name"], old["outcome"])
        for key in ("name", "outcome", "missing", "labels", "file", "line"):
            assert new[key] == old[key], (old["name"], key)

    assert junit_cases(STORED / "backtest/junit.xml") <= junit_cases(tmp_path / "junit.xml")
    assert (tmp_path / "report.html").is_file()
    stored_metrics = gzip.decompress((STORED / "backtest/metrics.om.gz").read_bytes()).decode()
    assert (
        series_in(stored_metrics) - series_in((tmp_path / "metrics.om").read_text())
        == CORRECTED_LABELS
    )


def test_rules_that_cannot_be_read_are_bad_input(tmp_path):
    assert run_cli("backtest", "rollover", "--rules", tmp_path / "absent.yml").returncode == 2
