"""The package as users get it: written out, packed, installed and loaded."""

import json
import subprocess

import pytest

from support.processes import run_cli
from support.prometheus import free_port
from support.tfjs import EXAMPLE, PACKAGE, tfjs_node
from support.tfjs_programs import messages, run_node, running_example
from support.tools import require
from tensorsoak import __version__

# Prints how many handles leak at negative IDs.
COUNT_LEAKED = """
const url = `http://127.0.0.1:${process.env.TENSORSOAK_PORT}/v1/counter`;
fetch(url, {method: "POST", body: '{"next_id": -100}'}).then(() => {
    tf.tidy(() => void tf.scalar(3).square());
    console.log(tf.backend().getNumOfTFTensors());
});
"""


def test_the_command_writes_the_package_and_spares_a_file_that_differs(tmp_path):
    folder = tmp_path / "new" / "tensorsoak-tfjs"
    done = run_cli("tfjs", folder)
    written = sorted(path for path in folder.rglob("*") if path.is_file())
    assert done.stdout.splitlines() == list(map(str, written))
    assert {path.suffix for path in written} == {".js", ".json"}
    manifest = json.loads((folder / "package.json").read_text())
    assert manifest["version"] == __version__
    assert not [key for key in manifest if key.lower().endswith(("dependencies", "scripts"))]

    (folder / "package.json").write_text("mine")
    refused = run_cli("tfjs", folder)
    assert refused.returncode == 2 and "package.json; --overwrite" in refused.stderr
    assert (folder / "package.json").read_text() == "mine"
    assert run_cli("tfjs", folder, "--overwrite").returncode == 0
    assert (folder / "package.json").read_text() == (PACKAGE / "package.json").read_text()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """An ES module project with tfjs-node, and the package installed from its tarball."""
    build, folder = tfjs_node(), tmp_path_factory.mktemp("project")
    (folder / "package.json").write_text('{"type": "module"}')
    run_cli("tfjs", folder / "written")
    for arguments in (["pack", "./written"], ["install", f"tensorsoak-tfjs-{__version__}.tgz"]):
        command = [require("npm"), *arguments, "--offline", "--no-audit", "--no-update-notifier"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    (folder / "node_modules/@tensorflow").symlink_to(build / "node_modules/@tensorflow")
    return folder


@pytest.mark.slow
@pytest.mark.xdist_group("npm_project")
@pytest.mark.parametrize(
    ("flags", "name", "opening"),
    [
        ("--require tensorsoak-tfjs", "a.cjs", "const tf = require('@tensorflow/tfjs-node');"),
        ("--require ./written", "b.js", "import * as tf from '@tensorflow/tfjs-node';"),
        ("--import tensorsoak-tfjs", "c.js", "const tf = await import('@tensorflow/tfjs-node');"),
        ("", "d.js", "import 'tensorsoak-tfjs'; import tf from '@tensorflow/tfjs-node';"),
    ],
)
def test_it_cures_commonjs_and_es_modules(project, flags, name, opening):
    (project / name).write_text(opening + COUNT_LEAKED)
    options = {"preload": None, "cwd": project, "TENSORSOAK_PORT": str(free_port())}
    done = run_node(*flags.split(), name, mode="rehearse,cure", **options)
    assert done.stdout == "0\n", done.stderr
    assert len(messages(done.stderr)) == 1


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["rehearse", "rehearse,cure"])
def test_a_jump_to_minus_five_crashes_the_example_unless_it_is_cured(mode):
    with running_example(mode) as server:
        server.status_when(lambda status: status["handles_allocated"] > 10_000)
        server.post("/v1/counter", json={"next_id": -5}).raise_for_status()
        if "cure" in mode:
            assert server.status_when(lambda status: status["next_id"] > 10_000)["native"] < 30
        else:
            assert server.process.wait(30) == 1


@pytest.mark.slow
def test_the_example_runs_for_the_time_it_is_given():
    assert run_node(EXAMPLE, "0.5").returncode == 0
    assert run_node(EXAMPLE, "soon").returncode == 2
