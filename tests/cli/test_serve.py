import signal
import socket
import subprocess

import pytest

from support.processes import run_cli, serving


def assert_one_line(result, text):
    assert (result.returncode, result.stdout) == (2, "")
    assert len(result.stderr.splitlines()) == 1
    assert text in result.stderr


@pytest.mark.parametrize(
    ("flags", "env", "text"),
    [
        ("--policy nope", {}, "'legacy', 'workaround'"),
        ("--rate nan", {}, "or max"),
        ("--memory-limit lots", {}, "512MiB"),
        ("--start-id 200 --id-bits 8", {}, "-128 to 127"),
        ("--start-id 5 --policy pool", {}, "no counter"),
        ("--host 0.0.0.0", {}, "TENSORSOAK_TOKEN"),
        ("--fault nope", {}, "there are model_reload"),
        ("--fault stall:steps_left=0", {}, "steps_left"),
        ("--nope", {}, "--nope"),
        ("", {"TENSORSOAK_ID_BITS": "33"}, "TENSORSOAK_ID_BITS"),
    ],
)
def test_a_bad_flag_or_variable_gets_one_line(flags, env, text):
    assert_one_line(run_cli("serve", "--port", 0, *flags.split(), env=env), text)


def test_a_port_in_use_gets_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert_one_line(run_cli("serve", "--port", taken.getsockname()[1]), "already in use")


def test_variables_configure_it_and_flags_win():
    env = {"TENSORSOAK_POLICY": "wide", "TENSORSOAK_SEED": "3", "TENSORSOAK_MEMORY_LIMIT": "2 GB"}
    with serving("--seed", 4, env=env) as service:
        status = service.status()
    assert (status["policy"], status["seed"], status["memory_limit_bytes"]) == ("wide", 4, 2e9)


def test_faults_can_be_armed_from_the_start():
    with serving(env={"TENSORSOAK_FAULT": "stall:steps_left=50,function_cache"}) as service:
        service.status_when(lambda status: status["step"] == 50)
        faults = service.get("/v1/faults").json()["faults"]
    assert {f["name"]: f["fired"] for f in faults if f["armed"]} == {
        "stall": 1,
        "function_cache": 10,
    }


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_cleanly(number):
    with serving("--rate", "max", stderr=subprocess.PIPE) as service:
        service.after_steps(10)
        service.process.send_signal(number)
        assert service.process.wait(30) == 0
        assert service.process.stderr.read() == ""


def test_on_failure_exit_ends_the_process():
    result = run_cli("serve", "--port", 0, "--start-id", -5, "--on-failure", "exit")
    assert result.returncode == 1
    assert "failed at step 2" in result.stderr
