import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import pytest
import yaml

from support.processes import ROOT
from support.tools import missing, require
from tensorsoak_loadgen.scenario.loader import built_in_names

DEPLOY = ROOT / "deploy"
WITH_DEFAULTS = re.sub(r"\$\{\w+:-(.*?)\}", r"\1", (DEPLOY / "compose.yaml").read_text())
SERVICES = yaml.safe_load(WITH_DEFAULTS)["services"]
TRAINERS = {"legacy": "legacy", "fixed": "fixed", "rounds": "legacy"}  # and their policies


def mounted(service):
    """The source of each read-only mount, by its path in the container."""
    volumes = [volume.split(":") for volume in SERVICES[service].get("volumes", [])]
    return {PurePosixPath(v[1]): DEPLOY / v[0] for v in volumes if v[2:] == ["ro"]}


def on_host(service, path):
    """The file of this repository that the container sees at `path`."""
    (found,) = (
        source / PurePosixPath(path).relative_to(target)
        for target, source in mounted(service).items()
        if PurePosixPath(path).is_relative_to(target)
    )
    return found


def prometheus_flag(name):
    return dict(flag.split("=") for flag in SERVICES["prometheus"]["command"])[name]


@pytest.fixture(scope="module")
def compose():
    """The standalone program or Docker's plugin. `config` needs no engine."""
    if shutil.which("docker-compose"):
        return ["docker-compose"]
    plugin = ["docker", "compose"]
    if not shutil.which("docker") or subprocess.run(plugin, capture_output=True).returncode:
        missing("docker compose")
    return plugin


@pytest.fixture
def clone(tmp_path):
    """Enough of one to run make in, without touching the real .env."""
    shutil.copytree(DEPLOY, tmp_path / "deploy", ignore=shutil.ignore_patterns(".env"))
    for makefile in [ROOT / "Makefile", *ROOT.glob("*/*.mk"), *ROOT.glob("tests/*/*.mk")]:
        copy = tmp_path / makefile.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(makefile, copy)
    return tmp_path


def make_up(clone):
    subprocess.run(["make", "up", "COMPOSE=true"], cwd=clone, check=True, capture_output=True)
    return dict(line.split("=") for line in (clone / "deploy/.env").read_text().split())


def test_make_up_writes_private_secrets_once_and_git_ignores_them(clone):
    secrets = make_up(clone)
    assert re.fullmatch("[0-9a-f]{48}", secrets["TENSORSOAK_TOKEN"])
    assert secrets["TENSORSOAK_TOKEN"] != secrets["GRAFANA_PASSWORD"]
    assert (clone / "deploy/.env").stat().st_mode & 0o777 == 0o600
    assert make_up(clone) == secrets
    assert ".env" in (ROOT / ".gitignore").read_text().split()


def test_compose_refuses_without_the_secrets_and_accepts_with_them(compose, clone, monkeypatch):
    monkeypatch.delenv("TENSORSOAK_TOKEN", raising=False)
    stack = [*compose, "--file", "deploy/compose.yaml", "--profile", "soak"]

    def config():
        command = [*stack, "config", "--format=json"]
        return subprocess.run(command, cwd=clone, capture_output=True, text=True)

    assert "make up writes one" in config().stderr
    token = make_up(clone)["TENSORSOAK_TOKEN"]
    accepted = config()
    assert (accepted.returncode, accepted.stderr) == (0, "")
    services = json.loads(accepted.stdout)["services"]
    for name in [*TRAINERS, "runner", "soak"]:
        assert services[name]["environment"]["TENSORSOAK_TOKEN"] == token


@pytest.mark.parametrize("target", ["up", "drill", "down"])
def test_compose_knows_the_flags_that_make_gives_it(compose, clone, target):
    """With --help last, compose parses the rest and does nothing."""
    recipe = subprocess.check_output(
        ["make", "-n", target, "COMPOSE=compose"], cwd=clone, text=True
    )
    (line,) = re.findall(r"^compose (.*?)(?: soak)?$", recipe, re.MULTILINE)
    parsed = subprocess.run(
        [*compose, *shlex.split(line), "--help"], cwd=clone, capture_output=True
    )
    assert parsed.returncode == 0, parsed.stderr


@pytest.mark.parametrize("name", SERVICES)
def test_a_service_is_pinned_limited_and_local_and_its_files_exist(name, known_variables):
    service = SERVICES[name]
    if "build" in service:
        assert (DEPLOY / service["build"] / "Dockerfile").exists()
        assert set(service["environment"]) <= known_variables
    else:
        assert re.search(r":v?\d+\.\d+\.\d+$", service["image"])
    assert service["mem_limit"]
    assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
    assert [source for source in mounted(name).values() if not source.exists()] == []


@pytest.mark.parametrize("name", TRAINERS)
def test_a_trainer_meets_its_own_limit_before_the_containers(name, parse, headroom, image_port):
    service = SERVICES[name]
    flags = parse(*service["command"])
    assert flags["policy"] == TRAINERS[name]
    assert int(service["mem_limit"].removesuffix("m")) * 2**20 >= flags["memory_limit"] + headroom
    assert service["ports"][0].endswith(f":{image_port}")


def scraped(job):
    config = yaml.safe_load(on_host("prometheus", prometheus_flag("--config.file")).read_text())
    (found,) = (each for each in config["scrape_configs"] if each["job_name"] == job)
    return [target for group in found["static_configs"] for target in group["targets"]]


def test_the_runner_plays_rounds_on_a_volume_against_a_trainer_of_its_own(parse, image_port):
    runner = SERVICES["runner"]
    flags = parse(*runner["command"])
    assert set(flags["scenarios"]) <= set(built_in_names())
    assert (
        flags["url"] == f"http://rounds:{image_port}" != parse(*SERVICES["soak"]["command"])["url"]
    )
    assert flags["metrics_port"] == image_port  # where the image's health check asks
    assert scraped("tensorsoak-runner") == [f"runner:{image_port}"]
    assert flags["resume"]
    assert runner["volumes"] == [f"rounds:{Path(flags['out']).parent}"]


def test_make_drill_runs_a_real_scenario_on_a_scraped_trainer(parse, image_port):
    flags = parse(*SERVICES["soak"]["command"])
    assert scraped("tensorsoak") == [f"{trainer}:{image_port}" for trainer in TRAINERS]
    assert urlsplit(flags["url"]).netloc in scraped("tensorsoak")
    assert flags["prometheus"] == SERVICES["grafana"]["environment"]["PROMETHEUS_URL"]
    assert set(flags["scenarios"]) <= set(built_in_names())


def test_prometheus_knows_its_flags_and_finds_its_rules(tmp_path):
    for target, source in mounted("prometheus").items():
        shutil.copy(source, tmp_path / target.name)
    config = tmp_path / Path(prometheus_flag("--config.file")).name
    checked = subprocess.run([require("promtool"), "check", "config", config], capture_output=True)
    assert checked.returncode == 0, checked.stderr
    assert b"1 rule files found" in checked.stdout
    usage = subprocess.run([require("prometheus"), "--help"], capture_output=True, text=True)
    for flag in SERVICES["prometheus"]["command"]:
        assert f"{flag.partition('=')[0]}=" in usage.stdout + usage.stderr


def test_grafana_finds_its_datasource_and_dashboards():
    def provisioned(kind):
        (file,) = on_host("grafana", f"/etc/grafana/provisioning/{kind}").glob("*.yml")
        return yaml.safe_load(file.read_text())

    variables = SERVICES["grafana"]["environment"]
    (datasource,) = provisioned("datasources")["datasources"]
    (provider,) = provisioned("dashboards")["providers"]
    assert variables[datasource["url"].strip("${}")] == "http://prometheus:9090"
    home = on_host("grafana", variables["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    assert home.name == "fleet.json"  # one instance's would open on `fixed`, where nothing happens
    assert home in on_host("grafana", provider["options"]["path"]).glob("*.json")
