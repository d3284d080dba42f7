"""Wherever the package is loaded, the program runs as it would have, or the cure refuses."""

import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from support.prometheus import free_port
from support.tfjs import BINDING, PACKAGE, tfjs_node
from support.tfjs_programs import messages, node_environment, run_node, running
from support.tools import require

pytestmark = pytest.mark.slow

TF = "require('@tensorflow/tfjs-node')"
SQUARE = f"console.log({TF}.scalar(3).square().arraySync())"
# The binding of a tfjs-node that the package has never met, or any other addon.
STRANGE_ADDON = """
#include <node_api.h>
NAPI_MODULE_INIT() {
    napi_value answer;
    napi_create_int32(env, 42, &answer);
    napi_set_named_property(env, exports, "answer", answer);
    return exports;
}
"""


def assert_ran(done, stdout, *said):
    """It ended by itself, and the package said just one line with each of these words."""
    assert (done.returncode, done.stdout) == (0, stdout), done.stderr
    lines = messages(done.stderr)
    assert len(lines) == len(said), lines
    assert all(words in line for words, line in zip(said, lines, strict=True)), lines


def assert_refused(done, words):
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = messages(done.stderr)
    assert line.startswith("refusing to start") and words in line


def strange_addon(path):
    tfjs_node()
    headers = Path(require("node")).resolve().parents[1] / "include/node"
    command = ["gcc", "-shared", "-fPIC", "-I", headers, "-x", "c", "-", "-o", path]
    subprocess.run(command, input=STRANGE_ADDON, text=True, check=True)
    return f"console.log(require({json.dumps(str(path))}).answer)"


@pytest.mark.parametrize("mode", ["", " Rehearse, cure"])
def test_a_program_ends_by_itself_with_its_own_output(mode):
    assert_ran(run_node("-e", SQUARE, mode=mode), "9\n", "metrics at http://127.0.0.1:")


def test_an_open_connection_does_not_keep_the_process_alive(tmp_path):
    with running(tmp_path) as program:
        program.server.status()
        program("process.exitCode = 7")
        program.process.stdin.close()
        assert program.process.wait(30) == 7


def test_a_closed_stderr_does_not_end_the_program():
    reader, writer = os.pipe()
    os.close(reader)
    command = ["node", "--require", PACKAGE, "-e", SQUARE]
    env = node_environment(TENSORSOAK_PORT="none")
    with os.fdopen(writer) as closed:
        assert subprocess.check_output(command, env=env, stderr=closed) == b"9\n"


def test_without_tfjs_node_it_is_silent_and_starts_no_thread(tmp_path):
    code = strange_addon(tmp_path / "other.node")
    code += "; console.log(process.report.getReport().workers.length)"
    done = run_node("-e", code, mode="rehearse,cure")
    assert (done.returncode, done.stdout, done.stderr) == (0, "42\n0\n", "")


def test_the_bindings_other_exports_pass_through():
    path = json.dumps(str(tfjs_node() / BINDING))
    code = f"""const binding = require({path});
        console.log(Object.getOwnPropertyNames(binding).map((name) =>
            [name, typeof binding[name] === "function" ? "function" : binding[name]]));
        console.log(binding.getNumOfSavedModels())"""
    bare = run_node("-e", code, preload=None).stdout
    assert "TF_Version" in bare
    assert_ran(run_node("-e", code, mode="cure"), bare, "curing")


def test_a_binding_is_known_by_its_functions_and_with_no_engine_logical_is_absent(tmp_path):
    shutil.copy(tfjs_node() / BINDING, tmp_path / "renamed.node")
    port = str(free_port())
    code = f"""require("./renamed.node").createTensor([], 3, new Int32Array(1));
        fetch("http://127.0.0.1:{port}/metrics").then((page) => page.text()).then(console.log)"""
    page = run_node("-e", code, cwd=tmp_path, TENSORSOAK_PORT=port).stdout
    assert "\ntensorsoak_native_tensors 1\n" in page
    assert "logical" not in page


def test_a_port_in_use_is_one_warning_and_the_cure_holds(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        with running(tmp_path, "cure", debugged=True, TENSORSOAK_PORT=port) as program:
            program.jump(-100)
            assert program("iteration(1); counts()") == {"logical": 0, "native": 0}
            (warning,) = messages(program.stderr())
    assert "the cure is on" in warning and f"already in use 127.0.0.1:{port}" in warning


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"TENSORSOAK_PORT": "tcp://127.0.0.1:8731"}, "TENSORSOAK_PORT must be from 0 to 65535"),
        ({"TENSORSOAK_HOST": "0.0.0.0"}, "needs a token"),
        ({"TENSORSOAK_TOKEN": "pässword"}, "printable ASCII"),
    ],
)
def test_a_bad_listener_is_one_warning(variables, words):
    assert_ran(run_node("-e", SQUARE, mode="cure", **variables), "9\n", words)


@pytest.mark.parametrize(
    "start",
    [
        "require('node:child_process').fork('./child.js')",
        "new (require('node:worker_threads').Worker)('./child.js')",
        "const c = require('node:cluster'); c.setupPrimary({exec: 'child.js'}); c.fork()",
    ],
    ids=["fork", "worker", "cluster"],
)
@pytest.mark.parametrize("parent_trains", [False, True])
def test_the_first_to_load_tfjs_node_gets_the_port(start, parent_trains, tmp_path):
    (tmp_path / "child.js").write_text(f"{SQUARE}; process.connected && process.disconnect()")
    (tmp_path / "parent.js").write_text(f"{TF if parent_trains else ''}; {start}")
    port = str(free_port())
    done = run_node("parent.js", mode="cure", cwd=tmp_path, TENSORSOAK_PORT=port)
    assert_ran(done, "9\n", "curing tfjs-node", *(["the cure is on"] if parent_trains else []))


def test_an_unknown_binding_is_one_warning_but_the_cure_refuses(tmp_path):
    code = strange_addon(tmp_path / "tfjs_binding.node")
    assert_ran(run_node("-e", code), "42\n", "lacks createTensor")
    assert_refused(run_node("-e", f"try {{ {code} }} catch {{}}", mode="cure"), "lacks")


def test_loaded_too_late_it_warns_but_the_cure_refuses():
    code = f"{TF}; require({json.dumps(str(PACKAGE))}); {SQUARE}"
    assert_ran(run_node("-e", code, preload=None), "9\n", "loaded first")
    assert_refused(run_node("-e", code, preload=None, mode="cure"), "loaded first")


def test_a_misspelt_cure_refuses_to_start():
    assert_refused(run_node("-e", SQUARE, mode="cured"), 'TENSORSOAK_TFJS is "cured"')


def test_two_copies_of_the_package_act_as_one(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "copy")
    done = run_node("-e", SQUARE, mode="cure", NODE_OPTIONS=f"--require={tmp_path / 'copy'}")
    assert_ran(done, "9\n", "curing")
