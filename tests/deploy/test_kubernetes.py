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
from tensorsoak_loadgen.scenario.loader import built_in_names

FILES = sorted((ROOT / "deploy/kubernetes").iterdir())
OBJECTS = {
    f"{file.stem}/{each['kind']}": each
    for file in FILES
    for each in yaml.safe_load_all(file.read_text())
}
WORKLOADS = [name for name in OBJECTS if name.endswith(("Deployment", "Job", "Pod"))]
SCRAPE_CONFIG = ROOT / "deploy/prometheus/kubernetes.yml"
OLDEST_KUBERNETES = "1.33"


def pod(name):
    return OBJECTS[name]["spec"].get("template", OBJECTS[name])


def container(name):
    (only,) = pod(name)["spec"]["containers"]
    return only


def memory_limit(name):
    return int(container(name)["resources"]["limits"]["memory"].removesuffix("Mi")) * 2**20


@pytest.fixture
def start_script(tmp_path):
    """Starts a Job's own shell script, with shell lines in place of the image's programs."""

    def start(job, tensorsoak, index=0):
        for program, lines in {"tensorsoak": tensorsoak, "python": "true"}.items():
            (tmp_path / program).write_text(f"#!/bin/sh\n{lines}\n")
            (tmp_path / program).chmod(0o755)
        variables = {each["name"]: each.get("value", "given") for each in container(job)["env"]}
        variables |= {"PATH": f"{tmp_path}:/bin", "JOB_COMPLETION_INDEX": str(index)}
        command = container(job)["command"] + container(job)["args"]
        return subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True)

    return start


def test_the_manifests_fit_the_strict_schema():
    program = Path(sys.executable).with_name("kubernetes-validate")
    command = [program, "--strict", "--kubernetes-version", OLDEST_KUBERNETES, *FILES]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout
    assert checked.stdout.count("INFO") == len(OBJECTS)  # an unknown kind is only a warning


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_pod_runs_this_version_and_gets_no_stray_variables(name, known_variables):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert container(name)["image"] == f"tensorsoak:{version}"
    assert pod(name)["spec"]["enableServiceLinks"] is False
    script = " ".join(container(name).get("command", []))
    for variable in container(name).get("env", []):
        assert variable["name"] in known_variables or f"${variable['name']}" in script


@pytest.mark.parametrize(("file", "when_failed"), [("trainer", 503), ("rounds", 200)])
def test_a_trainer_has_real_flags_and_probes(
    file, when_failed, parse, service, headroom, image_port
):
    trainer = container(f"{file}/Deployment")
    assert memory_limit(f"{file}/Deployment") >= parse(*trainer["args"])["memory_limit"] + headroom
    assert trainer["ports"] == [{"name": "http", "containerPort": image_port}]

    def probes():
        names = ["startupProbe", "livenessProbe", "readinessProbe"]
        return [service.get(trainer[name]["httpGet"]["path"]).status_code for name in names]

    assert probes() == [200, 200, 200]
    service.post("/v1/counter", json={"next_id": 0})
    service.status_when(lambda status: status["failure"])
    assert probes() == [200, 200, when_failed]
    assert OBJECTS[f"{file}/Service"]["spec"]["publishNotReadyAddresses"]


@pytest.mark.parametrize("file", ["trainer", "rounds"])
def test_a_service_selects_its_own_trainer_alone_and_the_service_monitor_selects_it(file):
    monitor, service = service_monitor(Monitoring())["spec"], OBJECTS[f"{file}/Service"]
    selector = service["spec"]["selector"].items()
    selected = [name for name in WORKLOADS if selector <= pod(name)["metadata"]["labels"].items()]
    assert selected == [f"{file}/Deployment"]
    assert monitor["selector"]["matchLabels"] == service["metadata"]["labels"]
    assert [e["port"] for e in monitor["endpoints"]] == [
        p["name"] for p in service["spec"]["ports"]
    ]


def test_the_pod_monitor_selects_the_runner_alone_at_its_port():
    monitor = yaml.safe_load(SCRAPE_CONFIG.with_name("podmonitor.yaml").read_text())["spec"]
    selector = monitor["selector"]["matchLabels"].items()
    selected = [name for name in WORKLOADS if selector <= pod(name)["metadata"]["labels"].items()]
    assert selected == ["rounds/Job"]
    assert [e["port"] for e in monitor["podMetricsEndpoints"]] == [
        p["name"] for p in container("rounds/Job")["ports"]
    ]


def test_promtool_accepts_the_scrape_settings_but_for_discovery(tmp_path):
    """Debian builds promtool without Kubernetes discovery, so it cannot read that section."""
    config = yaml.safe_load(SCRAPE_CONFIG.read_text())
    for job in config["scrape_configs"]:
        del job["kubernetes_sd_configs"]
    (tmp_path / "prometheus.yml").write_text(yaml.safe_dump(config))
    command = [require("promtool"), "check", "config", tmp_path / "prometheus.yml"]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr


def test_the_jobs_indexes_run_each_scenario_once(parse, headroom, start_script):
    scenarios = []
    for index in range(OBJECTS["soak/Job"]["spec"]["completions"]):
        flags = parse(*start_script("soak/Job", 'echo "$@"', index).communicate()[0].split())
        assert flags["resume"]
        scenarios += flags["scenarios"]
    assert scenarios == container("soak/Job")["args"]
    assert set(scenarios) <= set(built_in_names())
    assert memory_limit("soak/Job") >= Settings().memory_limit + 2 * headroom


def test_the_runner_resumes_real_scenarios_against_its_service(parse, start_script):
    flags = parse(*start_script("rounds/Job", 'echo "$@"').communicate()[0].split())
    service = OBJECTS["rounds/Service"]
    address = f"{service['metadata']['name']}:{service['spec']['ports'][0]['port']}"
    assert (flags["url"], flags["resume"]) == (f"http://{address}", True)
    assert set(flags["scenarios"]) <= set(built_in_names())
    assert container("rounds/Job")["ports"][0]["containerPort"] == flags["metrics_port"]


@pytest.mark.parametrize("job", ["soak/Job", "rounds/Job"])
def test_a_job_passes_on_its_runners_status_unless_it_was_stopped(job, start_script):
    with start_script(job, "exit 3") as script:
        assert script.wait() == 3
    passes_when_stopped = (
        "trap 'echo saved; exit 0' TERM; echo started; while sleep 0.02; do :; done"
    )
    with start_script(job, passes_when_stopped) as script:
        assert script.stdout.readline() == "started\n"
        script.terminate()
        assert (script.wait(), script.stdout.read()) == (143, "saved\n")


@pytest.mark.parametrize("file", ["soak", "rounds"])
def test_a_job_writes_to_a_claim_that_the_images_group_owns(file):
    spec = pod(f"{file}/Job")["spec"]
    claim = {"claimName": OBJECTS[f"{file}/PersistentVolumeClaim"]["metadata"]["name"]}
    assert {"name": "reports", "persistentVolumeClaim": claim} in spec["volumes"]
    assert f":{spec['securityContext']['fsGroup']}\n" in (ROOT / "Dockerfile").read_text()
