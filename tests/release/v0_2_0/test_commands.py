"""The commands and flags of release 0.2.0, and the monitoring files that they write."""

import re

import pytest
import yaml

from support.processes import run_cli
from support.release_0_2_0 import read_json

FLAGS = {
    "serve": """--fault --host --id-bits --memory-limit --on-failure --policy --port --rate --seed
        --start-id""",
    "soak": """--ca-file --duration --header --http-rate --json --list --metrics-port --out
        --overwrite --policy --prometheus --repeat-for --resume --url --variant""",
    "judge": """--ca-file --children --date-order --decimal --duration --end --header --ignore
        --interval --json --limit --logical --metric --min-count --min-growth --native --only --out
        --overwrite --pattern --pid --query --range --skip --time-column --time-unit --unit""",
    "backtest": """--job --json --label --lead-in --memory-limit --min-lead --out --overwrite
        --policy --rate --rules --scrape-interval""",
    "dashboards": "--job --operator --overwrite --runbook-url --scrape-interval",
    "tfjs": "--overwrite",
    "repro": "--json --policy",
    "replay": "--json",
}
ALERTS = {
    "warning": """WrapApproaching LogicalLeak NativeBytesLeak HostLeak ScrapesTooSparse Restarting
        RoundUnexpected RunnerQuiet""",
    "critical": """WrapImminent NativeLeak MemoryLimitNear OrphanedTensors LifetimeErrors
        TrainingStalled TrainingFailed TargetDown""",
}
SEVERITIES = {f"Tensorsoak{name}": level for level in ALERTS for name in ALERTS[level].split()}
RECORDED = ["level", "ids_until_harm", "handles_per_second", "runner_seen_timestamp_seconds"]
SIGNALS = {"native_excess", "logical", "native_bytes", "host_bytes", "limited_bytes"}


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_keeps_its_flags(command):
    shown = run_cli(command, "--help", env={"COLUMNS": "400", "TERM": "dumb"}).stdout
    listed = re.findall(r"^\W*?(--[\w-]+)", shown, re.MULTILINE)
    assert {*FLAGS[command].split()} - {*listed} == set()


def rules_in(groups):
    return [rule for group in groups for rule in group["rules"]]


@pytest.mark.parametrize("url", [None, "https://example.com/runbook"])
def test_an_alert_keeps_its_name_its_severity_and_its_entry_in_the_runbook(tmp_path, url):
    assert run_cli("dashboards", tmp_path, *(["--runbook-url", url] if url else [])).returncode == 0
    rules = rules_in(yaml.safe_load((tmp_path / "prometheus/rules.yml").read_text())["groups"])
    headings = re.findall(r"^#+ (\w+)$", (tmp_path / "runbook.md").read_text(), re.MULTILINE)
    assert {*SEVERITIES} <= {rule.get("alert") for rule in rules} & {*headings}
    for rule in rules:
        if (name := rule.get("alert")) in SEVERITIES:
            link = f"{url or 'runbook.md'}#{name.lower()}"
            assert rule["labels"]["severity"] == SEVERITIES[name], name
            assert rule["annotations"]["runbook"] == link
            assert not url or rule["annotations"]["runbook_url"] == link


def test_the_files_for_another_job_keep_their_names_and_recorded_series(tmp_path):
    flags = ["--job", "rl-trainer", "--scrape-interval", "60s", "--operator"]
    assert run_cli("dashboards", tmp_path, *flags).returncode == 0
    for board in ("instance", "fleet"):
        assert read_json(tmp_path / f"grafana/{board}.json")["uid"] == f"tensorsoak-{board}"
    manifests = {
        manifest["kind"]: manifest
        for name in ("prometheusrule", "servicemonitor")
        for manifest in yaml.safe_load_all((tmp_path / f"kubernetes/{name}.yml").read_text())
    }
    assert manifests["ServiceMonitor"]["spec"]["endpoints"][0]["port"] == "http"
    rules = rules_in(manifests["PrometheusRule"]["spec"]["groups"])
    assert {f"tensorsoak:{name}" for name in RECORDED} <= {rule.get("record") for rule in rules}
    assert SIGNALS - {rule.get("labels", {}).get("signal") for rule in rules} == set()

    assert run_cli("dashboards", tmp_path).returncode == 2
    assert run_cli("dashboards", tmp_path, "--overwrite").returncode == 0
