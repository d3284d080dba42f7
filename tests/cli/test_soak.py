"""`soak`, with real services. tests/scenarios runs every built-in scenario in full."""

import json
import signal
from contextlib import contextmanager
from xml.etree import ElementTree

import psutil
import pytest

from support.processes import run_cli, serving, wait_for
from support.soaks import result_in, running_soak, scenario, wait_for_samples

BRIEF_JUMP = """
duration = 4
[[timeline]]
at = 1
action = "jump"
ids_left = {ids_left}
[expect.legacy]
verdict = "leak"
diagnosis = "native_leak"
"""


@contextmanager
def sampling(folder, *arguments):
    """A soak that has taken some samples."""
    with running_soak("healthy", "--duration", "25", "--out", folder, *arguments) as process:
        wait_for_samples(folder)
        yield process


@pytest.mark.slow
@pytest.mark.waits
def test_policies_are_compared_and_each_leaves_its_files(tmp_path):
    path, out = scenario(tmp_path, "mine", BRIEF_JUMP.format(ids_left=13)), tmp_path / "out"
    flags = ["--policy", "legacy", "--policy", "pool,wide", "--http-rate", 20, "--out", out]
    soak = run_cli("soak", path, *flags)
    assert soak.returncode == 0, soak.stdout + soak.stderr
    assert [" ".join(row.split()) for row in soak.stdout.splitlines()[-5:]] == [
        "legacy passed native leak native leak",
        "pool not applicable",
        "wide passed clean clean",
        "",
        "Not applicable under pool: pool has no counter to jump.",
    ]

    result = result_in(out / "legacy")
    assert (result["passed"], result["verdict"], result["diagnosis"]) == (
        True,
        "leak",
        "native_leak",
    )
    assert result["forensics"]["ranges"][0]["first_hex"] == "0x80000000"
    assert (result["http"]["errors"], result["http"]["requests"] >= 80) == ({}, True)
    assert "0x80000000" in (out / "legacy/report.html").read_text()
    suite = ElementTree.parse(out / "junit.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "skipped")] == ["3", "0", "1"]
    judged = json.loads(run_cli("judge", out / "legacy/samples.csv", "--json").stdout)
    assert judged["diagnosis"] == "native_leak"

    again = run_cli("soak", path, *flags)
    assert (again.returncode, "--overwrite" in again.stderr) == (2, True)


def test_a_jump_that_never_wraps_and_a_fault_that_never_fires_prove_nothing(service, tmp_path):
    text = BRIEF_JUMP.format(ids_left=10**9).replace("duration = 4", "duration = 1.5")
    text += (
        '[[timeline]]\nafter = 0\naction = "arm"\nfault = "stall"\nparameters.steps_left = 999999'
    )
    text += '\n[service]\nrate = 5000\nmemory_limit = "8MiB"'
    soak = run_cli("soak", scenario(tmp_path, "mine", text), "--url", service.url, "--json")
    result = json.loads(soak.stdout)
    assert (soak.returncode, result["passed"], result["verdict"]) == (3, False, "inconclusive")
    assert "the jump never wrapped; stall never fired" in result["reason"]
    assert (result["settings"]["rate"], result["settings"]["memory_limit_bytes"]) == (5000, 8 << 20)
    restored = service.status()
    assert (restored["rate"], restored["memory_limit_bytes"]) == (20_000, 256 << 20)


def test_a_failure_ends_a_long_run_and_a_surprise_is_left_in_place(service, tmp_path):
    text = 'duration = "4m"\n[service]\nid_bits = 12'
    soak = run_cli(
        "soak", scenario(tmp_path, "mine", text), "--url", service.url, "--duration", "30s"
    )
    assert (soak.returncode, "expected clean, but found failed (crash)" in soak.stdout) == (1, True)
    assert "30 s of 30 s" not in soak.stderr
    assert service.status()["state"] == "failed"


@pytest.mark.slow
@pytest.mark.waits
def test_a_fast_forward_stops_when_training_wraps_before_it(service, tmp_path):
    text = BRIEF_JUMP.format(ids_left=0).replace('"jump"', '"fast_forward"')
    path = scenario(tmp_path, "mine", text + "[service]\nid_bits = 22")
    result = json.loads(run_cli("soak", path, "--url", service.url, "--json").stdout)
    assert (result["passed"], result["failure"]) == (True, None), result["reason"]


def test_ctrl_c_still_judges_and_stops_the_service(tmp_path):
    with sampling(tmp_path) as soak:
        (child,) = psutil.Process(soak.pid).children()
        # Again and again, as impatient people do.
        wait_for(lambda: soak.send_signal(signal.SIGINT) or (tmp_path / "junit.xml").exists())
        soak.wait(60)
    assert result_in(tmp_path)["outcome"] == "inconclusive"
    assert (tmp_path / "samples.csv").read_text().count("\n") > 5
    assert not child.is_running()
    assert result_in(tmp_path)["interrupted"]
    assert (tmp_path / "report.html").exists()


@pytest.mark.slow
@pytest.mark.waits
def test_a_kill_loses_no_samples_and_leaves_no_service(tmp_path):
    with sampling(tmp_path) as soak:
        (child,) = psutil.Process(soak.pid).children()
    wait_for(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
    assert json.loads(run_cli("judge", tmp_path / "samples.csv", "--json").stdout)["series"]


@pytest.mark.slow
@pytest.mark.waits
def test_a_service_that_dies_is_a_finding(tmp_path):
    with sampling(tmp_path) as soak:
        psutil.Process(soak.pid).children()[0].kill()
        assert soak.wait(60) == 1
    assert (result_in(tmp_path)["verdict"], result_in(tmp_path)["diagnosis"]) == ("failed", "crash")


@pytest.mark.slow
@pytest.mark.waits
def test_a_target_that_restarts_is_a_finding(tmp_path):
    with serving() as first, sampling(tmp_path, "--url", first.url) as soak:
        first.process.kill()
        first.process.wait()
        with serving("--port", first.base_url.port):
            assert soak.wait(60) == 1
    assert "restarted" in result_in(tmp_path)["reason"]


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ('action = "jump"\nnext_id = 2147483648', "timeline 1: the jump is outside"),
        ('action = "arm"\nfault = "stal"', "timeline 1: no fault is called 'stal'"),
        ('action = "arm"\nfault = "stall"\nparameters.steps = 1', "unknown key 'steps'"),
    ],
)
def test_a_bad_action_is_refused_before_the_run(service, tmp_path, action, message):
    text = f'duration = "30h"\n[[timeline]]\nat = "10h"\n{action}'
    soak = run_cli("soak", scenario(tmp_path, "mine", text), "--url", service.url)
    assert (soak.returncode, message in soak.stderr) == (2, True)
