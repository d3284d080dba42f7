"""Real commands under the judge."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pytest

from support.processes import COMMAND, hear_hang_ups, run_cli, wait_for
from tensorsoak_judge.report.advice import next_step
from tensorsoak_judge.report.summary import sentence
from tensorsoak_judge.sources.dispatch import gather
from tensorsoak_judge.sources.request import Request
from tensorsoak_judge.verdict.overall import judge

PRELUDE = """\
import mmap, os, sys, threading, time
def repeat(make):
    kept = []
    for n in range(80):
        kept.append(make(n)); time.sleep(0.015)
def grow(n): return b"x" * 300_000
def tell(): open(sys.argv[1], "w").write(str(os.getpid()))
"""
# It prints the pids of a child, and of a daemon in a session of its own.
FAMILY = "sleep 100 & a=$!; b=$(setsid sleep 100 >/dev/null & echo $!); echo $$ $a $b >pids;"


def judged(*command, **flags):
    return judge(gather(Request(command=command, interval=0.02, **flags), None, print))


@pytest.fixture
def script(tmp_path):
    def script(code):
        (tmp_path / "job.py").write_text(PRELUDE + code)
        return [sys.executable, "-S", str(tmp_path / "job.py"), str(tmp_path / "pid"), "hunter2"]

    return script


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def family(folder):
    path = folder / "pids"
    return [int(pid) for pid in wait_for(lambda: path.exists() and path.read_text().split())]


@contextmanager
def judging(folder, shell, *before, **options):
    command = [*before, *COMMAND, "judge", "--json", "--out", "out", "--", "sh", "-c", shell]
    options = {"stdout": subprocess.PIPE, "stdin": subprocess.DEVNULL} | options
    with subprocess.Popen(command, cwd=folder, preexec_fn=hear_hang_ups, **options) as process:
        try:
            wait_for((folder / "out" / "samples.csv").exists)
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("leak", "kind"),
    [
        ("grow", "host_leak"),
        ("lambda n: open(os.devnull)", "resource_leak"),
        ("lambda n: threading.Thread(target=time.sleep, args=[9]).start()", "resource_leak"),
        ("lambda n: (m := mmap.mmap(-1, 300_000), m.write(b'x'))", "host_leak"),
    ],
    ids=["memory", "descriptors", "threads", "shared memory"],
)
def test_a_daemonised_grandchild_that_leaks_is_named(script, tmp_path, leak, kind):
    code = f"""
done, held = os.pipe()
if not os.fork():
    os.setsid()
    if not os.fork():
        tell(); repeat({leak})
    os._exit(0)
os.close(held); os.wait(); os.read(done, 1)
"""
    judgement = judged(*script(code))
    assert judgement.diagnosis == kind
    assert f"pid {(tmp_path / 'pid').read_text()}:" in sentence(judgement)
    assert "job.py" in sentence(judgement)
    assert "hunter2" not in sentence(judgement)


def test_copying_on_write_while_siblings_exit_is_clean(script):
    code = """
pages = bytearray(b"x" * 80 * 2**19)
def write(n): pages[n * 2**19 : (n + 1) * 2**19 : 4096] = bytes(128)
for sibling in range(4):
    if not os.fork():
        time.sleep(0.3 * sibling) if sibling else repeat(write)
        os._exit(0)
for sibling in range(4): os.wait()
"""
    judgement = judged(*script(code))
    assert judgement.verdict == "clean"
    total = next(s for s in judgement.recording.series if s.name == "tree_memory_bytes")
    assert 40 < total.values[-10] / 2**20 < 60


def test_a_running_tree_is_judged_by_its_children(script, tmp_path):
    code = "if not os.fork(): tell(); repeat(grow); repeat(grow); repeat(grow)\ntime.sleep(100)"
    with subprocess.Popen(script(code), start_new_session=True) as parent:
        try:
            wait_for((tmp_path / "pid").exists)
            request = Request(pid=parent.pid, children=True, duration=1.2, interval=0.02)
            judgement = judge(gather(request, None, print))
        finally:
            os.killpg(parent.pid, signal.SIGKILL)
    assert sentence(judgement).startswith(f"Host leak: pid {(tmp_path / 'pid').read_text()}:")


def test_the_exit_of_a_running_tree_is_a_crash():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        request = Request(pid=child.pid, children=True, interval=0.01)
        assert judge(gather(request, None, lambda _: child.kill())).diagnosis == "crash"


@pytest.mark.parametrize(
    ("shell", "verdict", "said"),
    [
        ("exit 7", "failed", "exited with status 7"),
        ("kill -SEGV $$", "failed", "signal 11 (SIGSEGV)"),
        ("kill 0", "failed", "signal 15 (SIGTERM)"),
        ("true", "inconclusive", "too few samples"),
    ],
)
def test_the_summary_says_how_a_command_ended(shell, verdict, said):
    judgement = judged("sh", "-c", shell)
    assert judgement.verdict == verdict
    assert said in sentence(judgement)


def test_naming_what_never_appeared_does_not_lose_the_run():
    judgement = judged("sh", "-c", "sleep 0.1; exit 7", ignore=["shared_memory_bytes"])
    assert "status 7" in sentence(judgement)


def test_its_output_goes_to_stderr_and_its_samples_are_judged_the_same_again(tmp_path):
    done = run_cli(
        "judge", "--json", "--out", tmp_path, "--", "sh", "-c", "cat; exit 3", input="hi"
    )
    assert (done.returncode, done.stderr[:2]) == (1, "hi")
    again = run_cli("judge", "--json", tmp_path / "samples.csv")
    assert json.loads(again.stdout)["summary"] == json.loads(done.stdout)["summary"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("-- no-such-program", "cannot run no-such-program: No such file"),
        ("--ignore thread -- touch ran", "did you mean threads"),
    ],
)
def test_a_command_that_cannot_start_is_bad_input(tmp_path, arguments, said):
    done = run_cli("judge", "--out", "out", *arguments.split(), cwd=tmp_path)
    assert (done.returncode, said in done.stderr) == (2, True)
    assert [path.name for path in tmp_path.rglob("*")] == ["out"]


def test_a_normal_end_leaves_no_process_behind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert any("outlived" in note for note in judged("sh", "-c", FAMILY).notes)
    assert not any(map(is_alive, family(tmp_path)))


@pytest.mark.slow
def test_the_duration_stops_even_what_ignores_sigterm_and_is_no_crash(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert judged("sh", "-c", f"trap '' TERM; {FAMILY} wait", duration=1).verdict == "clean"
    assert not any(map(is_alive, family(tmp_path)))


@pytest.mark.parametrize(
    "number", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.slow), signal.SIGHUP]
)
def test_a_signal_gets_a_verdict_and_leaves_no_process_behind(tmp_path, number):
    with judging(tmp_path, f"{FAMILY} wait", start_new_session=True) as process:
        pids = family(tmp_path)
        os.killpg(process.pid, number)
        assert json.loads(process.communicate()[0])["verdict"] in ("inconclusive", "clean")
    assert not any(map(is_alive, pids))


def test_killing_the_judge_leaves_no_process_behind(tmp_path):
    with judging(tmp_path, f"{FAMILY} wait", start_new_session=True) as process:
        pids = [*family(tmp_path), psutil.Process(process.pid).children()[0].pid]
        os.killpg(process.pid, signal.SIGKILL)
    wait_for(lambda: not any(map(is_alive, pids)), timeout=20)


def test_under_nohup_a_hang_up_stops_neither_the_judge_nor_the_command(tmp_path):
    with judging(
        tmp_path, "read go; kill -HUP $$; exit 5", "nohup", stdin=subprocess.PIPE
    ) as nohup:
        nohup.send_signal(signal.SIGHUP)
        assert "status 5" in json.loads(nohup.communicate(b"go\n")[0])["summary"]


def test_the_results_are_saved_when_the_terminal_is_gone(tmp_path):
    window, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with judging(tmp_path, "sleep 100", "setsid", "--ctty", **streams) as process:
        os.close(terminal)
        os.close(window)
        assert process.wait() in (0, 3)
    assert (tmp_path / "out" / "report.html").exists()
    assert "was stopped" in (tmp_path / "out" / "result.json").read_text()


@pytest.mark.slow
@pytest.mark.waits
@pytest.mark.parametrize("copies", [True, False])
def test_forked_workers_that_keep_copying_their_parents_pages_are_named(script, copies):
    code = f"""
pages = bytearray(b"x" * 80 * 2**19)
for worker in range(2):
    if not os.fork():
        for n in range(80):
            if {copies}: pages[n * 2**19 : (n + 1) * 2**19 : 4096] = bytes(128)
            time.sleep(0.15)
        os._exit(0)
os.wait(); os.wait()
"""
    judgement = judged(*script(code))
    assert [symptom.kind for symptom in judgement.symptoms] == ["copy_on_write"] * copies
    assert judgement.verdict == ("leak" if copies else "clean")
    assert ("numpy" in next_step(judgement)) == copies


def test_leaking_descriptors_are_grouped_by_what_they_are(script):
    code = "import socket; repeat(lambda n: (socket.socket(), n % 2 and open(os.devnull)))"
    assert re.search(r"in socket \(6\d%\), /dev/null \(3\d%", sentence(judged(*script(code))))


@pytest.mark.slow
@pytest.mark.waits
def test_shared_memory_that_is_closed_and_never_unlinked_is_not_clean():
    code = """
import time
from multiprocessing import shared_memory
for _ in range(60):
    one = shared_memory.SharedMemory(create=True, size=400_000)
    one.buf[:] = b"x" * 400_000; one.close(); time.sleep(0.1)
"""
    judgement = judged(sys.executable, "-W", "ignore", "-c", code)
    assert (judgement.verdict, "never unlinked" in sentence(judgement)) == ("inconclusive", True)
