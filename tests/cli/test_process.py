"""What every command loads, and how it ends when its surroundings fail."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tensorsoak
from support.processes import COMMAND, DATA, environment, run_cli

SCRIPT = [str(Path(sys.executable).with_name("tensorsoak"))]
LEAKING = DATA / "series/tfjs-node-rollover.csv"
COMMANDS = {
    "version": ["--version"],
    "help": ["--help"],
    "serve": ["serve", "--port", "0"],
    "soak": ["soak", "--list"],
    "judge": ["judge", LEAKING],
    "repro": ["repro", "collision"],
    "replay": ["replay", DATA / "traces/keep-fixed-lap.jsonl.gz"],
    "dashboards": ["dashboards", "monitoring"],
}
full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


def run(command, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "env": environment()} | options
    return subprocess.run([*map(str, command)], text=True, timeout=60, **options)


def redirected(redirection, *arguments, **options):
    return run(["sh", "-c", f'exec "$@" {redirection}', "sh", *COMMAND, *arguments], **options)


@pytest.fixture
def on_import(tmp_path):
    """An environment in which Python runs a statement as it comes to import a module."""

    def on_import(module, statement):
        (tmp_path / "sitecustomize.py").write_text(
            "import contextlib, signal, sys\n"
            "def audit(event, arguments):\n"
            f"    if event == 'import' and arguments[0] == {module!r}:\n"
            f"        {statement}\n"
            "sys.addaudithook(audit)\n"
        )
        return environment(PYTHONPATH=str(tmp_path))

    return on_import


@pytest.mark.parametrize(("name", "status"), [("version", 0), ("judge", 1)])
def test_a_light_command_loads_only_what_it_needs(name, status):
    done = run_cli(*COMMANDS[name], env={"PYTHONVERBOSE": "1"})
    loaded = set(re.findall(r"^import '([\w.]+)'", done.stderr, re.MULTILINE))
    assert (done.returncode, "typer" in loaded) == (status, True)
    assert loaded & {"tensorsoak.runtime._native", "fastapi", "starlette", "uvicorn"} == set()
    assert ("tensorsoak_judge.sources.files" in loaded) == (name == "judge")


def test_the_library_has_no_other_names_than_its_own():
    with pytest.raises(AttributeError, match="'tensorsoak' has no attribute 'Runtim'"):
        tensorsoak.Runtim  # noqa: B018


@pytest.mark.parametrize("entry", [COMMAND, SCRIPT], ids=["module", "script"])
@pytest.mark.parametrize("module", ["typer", "numpy", "fastapi"])
def test_ctrl_c_during_an_import_ends_quietly(on_import, entry, module):
    swallowed = "with contextlib.suppress(BaseException): signal.raise_signal(signal.SIGINT)"
    done = run(
        [*entry, *COMMANDS["serve"]],
        env=on_import(module, swallowed),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "")


@pytest.mark.parametrize("name", COMMANDS)
def test_a_closed_pipe_is_no_finding(name, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as pipe:
        done = run([*COMMAND, *COMMANDS[name]], stdout=pipe, cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.endswith("tensorsoak: cannot write to stdout: Broken pipe\n")
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("redirection", "cause"),
    [
        pytest.param(">/dev/full", "No space left on device", marks=full_device),
        (">&-", "Bad file descriptor"),
    ],
)
def test_lost_output_is_no_success(redirection, cause):
    done = redirected(redirection, "--version")
    assert (done.returncode, done.stderr) == (2, f"tensorsoak: cannot write to stdout: {cause}\n")


@pytest.mark.parametrize("redirection", [pytest.param("2>/dev/full", marks=full_device), "2>&-"])
def test_a_lost_log_ends_with_2_but_keeps_the_result(redirection, tmp_path):
    done = redirected(redirection, "judge", LEAKING, "--json", "--out", tmp_path)
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (2, "leak")
    assert json.loads((tmp_path / "result.json").read_text())["verdict"] == "leak"


def test_a_closed_stream_that_is_not_used_does_no_harm():
    assert redirected("<&- 2>&-", "--version").returncode == 0


def test_running_out_of_memory_is_one_line(on_import):
    done = run([*COMMAND, *COMMANDS["repro"]], env=on_import("numpy", "bytes(2**60)"))
    assert (done.returncode, done.stderr) == (2, "tensorsoak: out of memory\n")


@pytest.mark.parametrize("statement", ["raise OSError(32, 'Broken pipe')", "sys.exit(1)"])
def test_a_librarys_own_exit_is_no_finding(on_import, statement):
    done = run([*COMMAND, *COMMANDS["serve"]], env=on_import("fastapi", statement))
    assert (done.returncode, done.stderr.splitlines()[-1][:11]) == (2, "tensorsoak:")


@pytest.mark.parametrize("module", ["typer", "fastapi"], ids=["at the start", "in a command"])
def test_a_bug_has_its_traceback_and_is_no_finding(on_import, module):
    done = run([*COMMAND, *COMMANDS["serve"]], env=on_import(module, "1 / 0"))
    assert (done.returncode, done.stderr.startswith("Traceback")) == (2, True)
    assert done.stderr.splitlines()[-1].startswith("tensorsoak: an unexpected ZeroDivisionError")


def test_a_bug_in_the_trainer_is_no_finding(on_import):
    break_steps = "sys.modules['tensorsoak.training.run'].Run.step = lambda run: 1 / 0"
    command = [*COMMAND, *COMMANDS["serve"], "--on-failure", "exit"]
    done = run(command, env=on_import("fastapi", break_steps))
    assert (done.returncode, "(internal): ZeroDivisionError" in done.stderr) == (2, True)
