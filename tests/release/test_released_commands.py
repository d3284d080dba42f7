"""The commands of release 0.1.0, and the files that it stored."""

import json
import re

import pytest
import yaml

from support.processes import DATA, run_cli
from support.release import STORED, lost_fields, stored_json

FLAGS = {
    "serve": """--policy --rate --seed --start-id --id-bits --memory-limit --fault --on-failure
        --host --port TENSORSOAK_HOST TENSORSOAK_PORT""",
    "soak": """--list --policy --variant --duration --url --prometheus --http-rate --out
        --overwrite --json""",
    "judge": """--pid --duration --interval --query --range --end --metric --ignore --logical
        --native --min-growth --min-count --limit --decimal --date-order --time-unit --time-column
        --json --out --overwrite""",
    "dashboards": "--overwrite",
}
SCENARIOS = """healthy rollover natural-rollover forecast collision hot-patch cliff dropped_tensors
    ownerless_handles function_cache model_reload string_overrun stall"""
ALERTS = """WrapApproaching WrapImminent NativeLeak LogicalLeak NativeBytesLeak HostLeak
    MemoryLimitNear OrphanedTensors LifetimeErrors TrainingStalled TrainingFailed TargetDown
    Restarting"""
# The docs tell users to record these for their own jobs, so the alerts must go on reading them.
RECORDED = ["tensorsoak:level", "tensorsoak:ids_until_harm", "tensorsoak:handles_per_second"]
DASHBOARD_FILES = [
    "prometheus/rules.yml",
    "grafana/instance.json",
    "grafana/fleet.json",
    "provisioning/dashboards/tensorsoak.yml",
    "provisioning/datasources/prometheus.yml",
]


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_keeps_its_flags(command):
    shown = run_cli(command, "--help", env={"COLUMNS": "200", "TERM": "dumb"}).stdout
    assert {*FLAGS[command].split()} - {*re.findall(r"[\w-]+", shown)} == set()


def test_the_built_in_scenarios_keep_their_names():
    assert {*SCENARIOS.split()} <= {*json.loads(run_cli("soak", "--list", "--json").stdout)}


def test_repro_prints_what_it_printed():
    lines = run_cli("repro", "collision", "--policy", "legacy", "--json").stdout.splitlines()
    for released, line in zip(stored_json("repro.json"), lines, strict=True):
        assert lost_fields(released, json.loads(line)) == []
        del released["message"]
        assert released.items() <= json.loads(line).items()


def test_replay_keeps_its_fields():
    trace = DATA / "traces" / "keep-fixed-lap.jsonl.gz"
    done = run_cli("replay", trace, "--json")
    released = {"trace": str(trace), "events": 120, "difference": None}
    assert done.returncode == 0
    assert released.items() <= json.loads(done.stdout).items()


def test_the_rules_keep_their_files_and_names(tmp_path):
    assert run_cli("dashboards", tmp_path).returncode == 0
    assert [name for name in DASHBOARD_FILES if not (tmp_path / name).is_file()] == []
    groups = yaml.safe_load((tmp_path / "prometheus/rules.yml").read_text())["groups"]
    rules = [rule for group in groups for rule in group["rules"]]
    assert {f"Tensorsoak{name}" for name in ALERTS.split()} <= {rule.get("alert") for rule in rules}
    read = {name for rule in rules for name in re.findall(r"[\w:]+", str(rule["expr"]))}
    assert {*RECORDED} <= {rule.get("record") for rule in rules} & read


def assert_same_findings(released, present):
    """Wording and fitted numbers may change. What was read, and what leaks, may not."""
    assert present["format"] == 1
    assert (present["diagnosis"], present["kinds"]) == (released["diagnosis"], released["kinds"])
    judged = {series["name"]: series for series in present["series"]}
    for series in released["series"]:
        now = judged[series["name"]]
        for key in ("role", "unit", "target", "samples"):
            assert now[key] == series[key], (series["name"], key)
        assert (now["verdict"] == "leak") == (series["verdict"] == "leak"), series["name"]
        if series["verdict"] == "leak":
            assert now["rate_per_second"] == pytest.approx(series["rate_per_second"], rel=0.25)


def test_a_judges_samples_give_the_stored_result(tmp_path):
    samples = STORED / "judge/samples.csv"
    done = run_cli("judge", samples, "--limit", "1GiB", "--json", "--out", tmp_path)
    released, present = stored_json("judge/result.json"), json.loads(done.stdout)
    assert (done.returncode, present["verdict"]) == (1, "leak")
    assert lost_fields(released, present) == []
    assert_same_findings(released, present)
    assert json.loads((tmp_path / "result.json").read_text()) == present
    assert {"samples.csv", "report.html"} <= {path.name for path in tmp_path.iterdir()}


def test_a_soaks_samples_give_the_stored_result():
    done = run_cli("judge", STORED / "soak/samples.csv", "--json")
    assert_same_findings(stored_json("soak/result.json"), json.loads(done.stdout))


@pytest.mark.parametrize(
    ("rows", "flags", "status"), [(600, [], 0), (600, ["--metric", "absent"], 2), (2, [], 3)]
)
def test_judge_keeps_its_exit_statuses(rows, flags, status):
    table = "time,rss_bytes\n" + "".join(f"{second},100000000\n" for second in range(rows))
    assert run_cli("judge", "-", *flags, input=table).returncode == status


def test_a_stored_scenario_runs_and_gives_the_released_fields(service, tmp_path):
    done = run_cli("soak", STORED / "scenario.toml", "--url", service.url, "--out", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    released = stored_json("soak/result.json")
    present = json.loads((tmp_path / "result.json").read_text())
    assert lost_fields(released, present) == []
    for key in ("settings", "expected"):
        assert released[key].items() <= present[key].items()
    assert (present["passed"], present["outcome"]) == (True, "passed")
    assert {"samples.csv", "junit.xml", "report.html"} <= {path.name for path in tmp_path.iterdir()}
