"""--resume of a single run, after real signals and a real limit on its files."""

import json
import resource
import shutil
import signal
import threading
from contextlib import contextmanager, nullcontext
from datetime import datetime, timedelta

import pytest

from support.processes import run_cli, serving, wait_for
from support.prometheus import running_prometheus
from support.release import STORED
from support.soaks import (
    SCENARIOS,
    contents,
    proxy,
    result_in,
    running_soak,
    scenario,
    wait_for_samples,
)


def whole_lines(path):
    return path.read_text().rpartition("\n")[0]


def as_the_runner(out):
    return {"Tensorsoak-Client": json.loads((out / "resume.json").read_text())["sender"]}


def is_armed(service):
    return any(fault["armed"] for fault in service.get("/v1/faults").json()["faults"])


@pytest.mark.slow
@pytest.mark.waits
def test_a_run_goes_on_after_a_kill_a_torn_line_and_a_hang_up(service, tmp_path):
    out = tmp_path / "out"
    command = [scenario(tmp_path, "drops"), "--duration", "7s", "--url", service.url, "--out", out]
    with running_soak(*command):
        wait_for_samples(out, 15)
    taken = whole_lines(out / "samples.csv")
    (out / "samples.csv").write_text(taken + "\n1.9,123")
    with running_soak(*command, "--resume") as soak:
        wait_for_samples(out, taken.count("\n") + 3)
        soak.send_signal(signal.SIGHUP)
        soak.wait(60)
    assert result_in(out)["interrupted"]
    unfinished = shutil.copytree(out, tmp_path / "unfinished")

    done = run_cli("soak", *command, "--resume")
    assert done.returncode == 0, done.stdout + done.stderr
    assert (out / "samples.csv").read_text().startswith(taken), done.stderr
    assert len([note for note in result_in(out)["notes"] if "after a gap" in note]) == 2
    assert [action["label"][:3] for action in result_in(out)["actions"]] == ["arm"]
    assert not is_armed(service)

    # This comes last, since on a busy machine the fault would expire while it ran.
    other = run_cli("soak", *command, "--resume", "--duration", "8s", "--out", unfinished)
    assert other.returncode == 2
    assert "the duration of drops: then 7 s, now 8 s" in other.stderr


@pytest.mark.slow
@pytest.mark.waits
@pytest.mark.parametrize("mishap", ["restart", "command"])
def test_a_run_starts_again_if_its_target_is_not_as_it_was_left(service, tmp_path, mishap):
    out = tmp_path / "out"
    with serving() if mishap == "restart" else nullcontext(service) as first:
        command = [scenario(tmp_path, "calm"), "--url", first.url, "--out", out, "--resume"]
        with running_soak(*command):
            wait_for_samples(out)
        taken = (out / "samples.csv").read_bytes()
        if mishap == "command":
            first.post("/v1/counter", json={"ids_left": 13}).raise_for_status()
            done = run_cli("soak", *command)
        else:
            first.process.kill()
            first.process.wait()
            with serving("--port", first.base_url.port):
                done = run_cli("soak", *command)
    assert (done.returncode, "starting again" in done.stderr) == (0, True), done.stderr
    assert (out / "interrupted/1/samples.csv").read_bytes() == taken


@pytest.mark.slow
@pytest.mark.waits
def test_a_full_disk_ends_the_runner_and_loses_nothing(service, tmp_path):
    out, calm = tmp_path / "out", scenario(tmp_path, "calm")
    command = [calm, calm, "--url", service.url, "--out", out, "--resume"]
    with running_soak(*command) as soak:
        samples = wait_for_samples(out, 15, "rounds/000002*/samples.csv")
        size = samples.stat().st_size + 150  # in the midst of a line
        resource.prlimit(soak.pid, resource.RLIMIT_FSIZE, (size, size))
        assert soak.wait(60) == 2
    first, taken = contents(out / "rounds/000001-calm-legacy"), whole_lines(samples)
    assert (result_in(out)["rounds"], result_in(out)["passed"]) == (1, False)
    done = run_cli("soak", *command)
    assert (done.returncode, result_in(out)["rounds"]) == (0, 2), done.stderr
    assert contents(out / "rounds/000001-calm-legacy") == first
    assert any(path.read_text().startswith(taken) for path in samples.parent.rglob("samples.csv"))


@contextmanager
def killed_during_its_jump(service, path, out):
    """The service has made the jump, and the runner never got the answer. Yields its command."""
    sent, may_answer = [], threading.Event()

    def lose_the_answer(method, route, body, send):
        answer = send()
        if route == "/v1/counter" and not may_answer.is_set():
            return sent.append(body)
        return answer

    with proxy(service, lose_the_answer) as url:
        command = [path, "--url", url, "--out", out, "--resume"]
        with running_soak(*command):
            wait_for(lambda: len(sent) >= 2)
        may_answer.set()
        yield command


def lengthen_the_gap(out, seconds):
    """As if the next runner took that much longer to start, as it does on a busy machine."""
    meta = json.loads((path := out / "samples.meta.json").read_text())
    began = datetime.fromisoformat(meta["started_at"]) - timedelta(seconds=seconds)
    path.write_text(json.dumps(meta | {"started_at": began.isoformat()}))


@pytest.mark.slow
@pytest.mark.waits
def test_a_jump_whose_answer_is_lost_is_made_once_across_a_kill_and_a_long_gap(service, tmp_path):
    out, jumps = tmp_path / "out", service.metrics()["tensorsoak_events_total{jump}"]
    # At this rate the leak needs a minute to reach the memory limit.
    path = scenario(tmp_path, "wrap", SCENARIOS["wrap"] + "\nservice.rate = 4000")
    with killed_during_its_jump(service, path, out) as command:
        lengthen_the_gap(out, 60)
        done = run_cli("soak", *command)
    assert done.returncode == 0, done.stdout + done.stderr
    assert service.metrics()["tensorsoak_events_total{jump}"] == jumps + 1, done.stderr
    jump, wrap = result_in(out)["actions"]
    assert jump["time"] < 60 < wrap["time"]


@pytest.mark.slow
@pytest.mark.waits
def test_a_leak_that_reaches_the_limit_in_a_gap_is_run_again_and_says_so(service, tmp_path):
    out = tmp_path / "out"
    with killed_during_its_jump(service, scenario(tmp_path, "wrap"), out) as command:
        service.patch("/v1/trainer", json={"rate": "max"}, headers=as_the_runner(out))
        service.status_when(lambda status: status["failure"])
        lengthen_the_gap(out, 1)
        done = run_cli("soak", *command)
    assert done.returncode == 0, done.stdout + done.stderr
    assert any(note.startswith("this is attempt 2") for note in result_in(out)["notes"])


@pytest.mark.slow
@pytest.mark.waits
def test_a_dead_runners_fault_expires_and_its_run_starts_again(service, tmp_path):
    out = tmp_path / "out"
    text = 'duration = 25\ntimeline = [{ at = 0, action = "arm", fault = "stall" }]'
    command = [scenario(tmp_path, "armed", text), "--url", service.url, "--out", out, "--resume"]
    with running_soak(*command):
        wait_for_samples(out)
    (stall,) = [fault for fault in service.get("/v1/faults").json()["faults"] if fault["armed"]]
    assert 0 < stall["expires_in_seconds"] <= 30
    # The lease is shortened in the runner's name, so that the test need not wait it out.
    service.put("/v1/faults/stall", json={"expires_in_seconds": 1}, headers=as_the_runner(out))
    wait_for(lambda: not is_armed(service))
    with running_soak(*command) as soak:
        wait_for(lambda: "starting again, since a fault expired" in soak.said())


@pytest.mark.slow
@pytest.mark.waits
def test_finished_policies_are_not_run_again(service, tmp_path):
    out = tmp_path / "out"
    command = [scenario(tmp_path, "wrap"), "--policy", "legacy,fixed", "--url", service.url]
    with running_soak(*command, "--out", out):
        wait_for_samples(out / "fixed")
    legacy = contents(out / "legacy")
    done = run_cli("soak", *command, "--out", out, "--resume")
    assert (done.returncode, contents(out / "legacy")) == (0, legacy), done.stderr
    assert [run["verdict"] for run in result_in(out)["runs"]] == ["leak", "clean"]
    assert "Native leak under legacy. Clean under fixed." in (out / "report.html").read_text()
    assert service.status()["policy"] == "legacy"


@pytest.mark.slow
@pytest.mark.waits
def test_a_folder_of_the_release_is_reported_and_never_changed(tmp_path):
    out = shutil.copytree(STORED / "soak", tmp_path / "out")
    before = contents(out)
    done = run_cli("soak", STORED / "scenario.toml", "--out", out, "--resume", "--json")
    assert (done.returncode, json.loads(done.stdout)) == (0, result_in(out)), done.stderr
    other = run_cli("soak", "healthy", "--out", out, "--resume")
    assert (other.returncode, "now healthy" in other.stderr) == (2, True)
    other = run_cli(
        "soak", STORED / "scenario.toml", "--out", out, "--resume", "--", "node", "a.js"
    )
    assert (other.returncode, "not on a program" in other.stderr) == (2, True), other.stderr
    assert contents(out) == before


@pytest.mark.slow
@pytest.mark.waits
def test_a_drill_learns_from_prometheus_what_fired_in_the_gap(service, tmp_path):
    # It fires for a few seconds only, so that no runner sees it fire.
    brief = "tensorsoak_next_id > 1e9 < 1e9 + 60000"
    rules = {"groups": [{"name": "own", "rules": [{"alert": "Brief", "expr": brief}]}]}
    (tmp_path / "rules.yml").write_text(json.dumps(rules))
    text = """duration = 10
        timeline = [{ at = 0.2, action = "jump", next_id = 999_940_000, must_wrap = false }]
        expect.default.alerts = ["Brief"]"""
    with running_prometheus(tmp_path, [service.url], [tmp_path / "rules.yml"]) as prometheus:
        command = [scenario(tmp_path, "drill", text), "--out", tmp_path / "out", "--resume"]
        command += ["--url", service.url, "--prometheus", prometheus.url]
        with running_soak(*command):
            wait_for_samples(tmp_path / "out")
        wait_for(lambda: prometheus.query("ALERTS"), interval=0.2)
        wait_for(lambda: not prometheus.query("ALERTS"), interval=0.2)
        done = run_cli("soak", *command)
    assert (done.returncode, "starting again" in done.stderr) == (0, False), done.stderr
    assert result_in(tmp_path / "out")["alerts"][0]["result"] == "fired"
