import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from support.processes import ROOT
from support.tools import require
from tensorsoak.dashboards.kubernetes import service_monitor
from tensorsoak.dashboards.monitoring import Monitoring
from tensorsoak.training.settings import Settings
from tensorsoak_loadgen.scenario_file import built_in_names

FILES = sorted((ROOT / "deploy/kubernetes").iterdir())
OBJECTS = {each["kind"]: each for file in FILES for each in yaml.safe_load_all(file.read_text())}
SCRAPE_CONFIG = ROOT / "deploy/prometheus/kubernetes.yml"
OLDEST_KUBERNETES = "1.33"


def pod(kind):
    return OBJECTS[kind]["spec"]["template"]


def container(kind):
    (only,) = pod(kind)["spec"]["containers"]
    return only


def memory_limit(kind):
    return int(container(kind)["resources"]["limits"]["memory"].removesuffix("Mi")) * 2**20


def test_the_manifests_fit_the_strict_schema():
    program = Path(sys.executable).with_name("kubernetes-validate")
    command = [program, "--strict", "--kubernetes-version", OLDEST_KUBERNETES, *FILES]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout
    assert checked.stdout.count("INFO") == len(OBJECTS)  # an unknown kind is only a warning


@pytest.mark.parametrize("kind", ["Deployment", "Job"])
def test_a_pod_runs_this_version_and_gets_no_stray_variables(kind, known_variables):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert container(kind)["image"] == f"tensorsoak:{version}"
    assert pod(kind)["spec"]["enableServiceLinks"] is False
    assert {variable["name"] for variable in container(kind).get("env", [])} <= known_variables


def test_the_trainer_has_real_flags_and_probes(parse, service, headroom, image_port):
    trainer = container("Deployment")
    assert memory_limit("Deployment") >= parse(*trainer["args"])["memory_limit"] + headroom
    assert trainer["ports"] == [{"name": "http", "containerPort": image_port}]

    def probes():
        names = ["startupProbe", "livenessProbe", "readinessProbe"]
        return [service.get(trainer[name]["httpGet"]["path"]).status_code for name in names]

    assert probes() == [200, 200, 200]
    service.post("/v1/counter", json={"next_id": 0})
    service.status_when(lambda status: status["failure"])
    assert probes() == [200, 200, 503]
    assert OBJECTS["Service"]["spec"]["publishNotReadyAddresses"]


def test_the_service_and_prometheus_select_the_trainer_and_not_the_soaks():
    (job,) = yaml.safe_load(SCRAPE_CONFIG.read_text())["scrape_configs"]
    labels = job["kubernetes_sd_configs"][0]["selectors"][0]["label"]
    scraped = dict(label.split("=") for label in labels.split(","))
    assert job["job_name"] == "tensorsoak"
    for selector in (scraped, OBJECTS["Service"]["spec"]["selector"]):
        assert selector.items() <= pod("Deployment")["metadata"]["labels"].items()
        assert not selector.items() <= pod("Job")["metadata"]["labels"].items()


def test_the_service_monitor_selects_the_service_and_its_port():
    monitor, service = service_monitor(Monitoring())["spec"], OBJECTS["Service"]
    assert monitor["selector"]["matchLabels"] == service["metadata"]["labels"]
    assert [e["port"] for e in monitor["endpoints"]] == [
        p["name"] for p in service["spec"]["ports"]
    ]


def test_promtool_accepts_the_scrape_settings_but_for_discovery(tmp_path):
    """Debian builds promtool without Kubernetes discovery, so it cannot read that section."""
    config = yaml.safe_load(SCRAPE_CONFIG.read_text())
    del config["scrape_configs"][0]["kubernetes_sd_configs"]
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    command = [require("promtool"), "check", "config", tmp_path / "prometheus.yml"]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr


def test_the_jobs_indexes_run_each_scenario_once(parse, headroom, tmp_path):
    """Runs the Job's own shell line, with a `tensorsoak` that prints its arguments."""
    (tmp_path / "tensorsoak").write_text('#!/bin/sh\necho "$@"\n')
    (tmp_path / "tensorsoak").chmod(0o755)
    soak, scenarios = container("Job"), []
    for index in range(OBJECTS["Job"]["spec"]["completions"]):
        variables = {"PATH": f"{tmp_path}:/bin", "JOB_COMPLETION_INDEX": str(index)}
        line = subprocess.check_output(soak["command"] + soak["args"], env=variables, text=True)
        scenarios.append(parse(*line.split())["scenario"])
    assert scenarios == soak["args"]
    assert set(scenarios) <= set(built_in_names())
    assert memory_limit("Job") >= Settings().memory_limit + 2 * headroom
