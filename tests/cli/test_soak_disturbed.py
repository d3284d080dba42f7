"""Other runners, other clients, suspensions, and a service of the first release."""

import json
import signal
import time

import pytest

from support.processes import run_cli
from support.soaks import proxy, result_in, running_soak, scenario, wait_for_samples

pytestmark = [pytest.mark.slow, pytest.mark.waits]


def test_a_second_runner_is_refused_the_folder_and_takes_over_the_target(service, tmp_path):
    out, long = tmp_path / "out", scenario(tmp_path, "long")
    with running_soak(long, "--url", service.url, "--out", out) as first:
        taken = wait_for_samples(out).read_text()
        events = service.events()
        second = run_cli("soak", long, "--url", service.url, "--out", out, "--overwrite")
        assert (second.returncode, "in use by another runner" in second.stderr) == (2, True)
        assert service.events() == events
        assert (out / "samples.csv").read_text().startswith(taken)

        third = run_cli("soak", scenario(tmp_path, "wrap"), "--url", service.url)
        assert first.wait(60) == 3
    assert "a command from the client 'soak-" in result_in(out)["reason"]
    assert third.returncode == 0, third.stdout


def test_a_leak_that_somebody_else_caused_is_no_finding_and_is_left_alone(service, tmp_path):
    out = tmp_path / "out"
    with running_soak(scenario(tmp_path, "long"), "--url", service.url, "--out", out) as soak:
        wait_for_samples(out)
        service.post("/v1/counter", json={"ids_left": 13}).raise_for_status()
        assert soak.wait(60) == 3
    assert "another client disturbed the run (jump" in result_in(out)["reason"]
    assert service.status()["wraps"] == 1


def test_a_runner_that_was_stopped_says_so(service, tmp_path):
    out = tmp_path / "out"
    with running_soak(scenario(tmp_path, "wrap"), "--url", service.url, "--out", out) as soak:
        wait_for_samples(out, 2)
        soak.send_signal(signal.SIGSTOP)
        time.sleep(2)  # the suspension itself
        soak.send_signal(signal.SIGCONT)
        assert soak.wait(60) == 3
    assert "the runner was suspended for" in result_in(out)["reason"]


def test_a_jumps_warning_is_shown_and_kept(service, tmp_path):
    soak = run_cli("soak", "collision", "--url", service.url, "--json")
    (warning,) = [note for note in json.loads(soak.stdout)["notes"] if "warns of the jump" in note]
    assert warning in soak.stderr


def test_a_service_without_expiry_still_works_with_a_note(service, tmp_path):
    def as_released(method, path, body, send):
        if b"expires_in_seconds" in body:
            return 422, b"""{"detail": "unknown key 'expires_in_seconds'"}"""
        status, answer = send()
        return status, answer.replace(b'"client"', b'"unknown"')

    with proxy(service, as_released) as url:
        soak = run_cli("soak", scenario(tmp_path, "drops"), "--url", url, "--out", tmp_path)
    assert (soak.returncode, "release 0.1.0" in soak.stderr) == (0, True), soak.stdout
    assert any("stays armed" in note for note in result_in(tmp_path)["notes"])
