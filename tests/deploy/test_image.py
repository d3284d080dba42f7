"""What can be checked without a build. deploy/check-image.sh builds and runs the image."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import tensorsoak.dashboards
import tensorsoak.tfjs
import tensorsoak_judge
import tensorsoak_loadgen
from support.processes import ROOT, environment
from support.prometheus import free_port

DOCKERFILE = (ROOT / "Dockerfile").read_text()
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def instruction(pattern):
    return json.loads(re.search(rf"^{pattern} (\[.*\])$", DOCKERFILE, re.MULTILINE)[1])


def test_the_images_command_and_variables_exist(parse, known_variables, image_port):
    assert instruction("ENTRYPOINT") == list(PYPROJECT["project"]["scripts"])
    assert parse(*instruction("CMD"))["port"] == image_port
    assert set(re.findall(r"TENSORSOAK_\w+", DOCKERFILE)) <= known_variables


def test_the_build_context_admits_every_package_and_only_what_exists():
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    admitted = {line.removeprefix("!/") for line in lines if line.startswith("!")}
    packages = [
        tensorsoak,
        tensorsoak_judge,
        tensorsoak_loadgen,
        tensorsoak.dashboards,
        tensorsoak.tfjs,
    ]
    assert {Path(one.__path__[0]).relative_to(ROOT).parts[0] for one in packages} <= admitted
    assert [name for name in admitted if not (ROOT / name).exists()] == []


@pytest.mark.parametrize("is_serving", [True, False])
def test_the_health_check_asks_only_whether_http_serves(service, is_serving):
    service.post("/v1/counter", json={"next_id": 0})
    service.status_when(lambda status: status["failure"])
    port = service.base_url.port if is_serving else free_port()
    _, *arguments = instruction(" +CMD")
    checked = subprocess.run(
        [sys.executable, *arguments],
        env=environment(TENSORSOAK_PORT=str(port)),
        capture_output=True,
    )
    assert checked.returncode == (0 if is_serving else 1)
