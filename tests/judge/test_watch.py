"""Each block runs in a fresh interpreter, whose heap has no free room to hide a leak in."""

import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from support.processes import ROOT
from tensorsoak_judge import watch
from tensorsoak_judge.support.errors import JudgeError


def in_fresh_interpreter(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=100)


def test_the_documented_test_passes_healthy_work_and_fails_a_leak_that_holds_the_gil():
    (example,) = re.findall(r"```py\n(.*?)```", (ROOT / "docs/judge.md").read_text(), re.DOTALL)
    # A call through PyDLL keeps the GIL, and no other thread is ever given a turn.
    work = """
import ctypes, sys
sys.setswitchinterval(1000)
kept = []
def train(steps):
    for _ in range(150):
        kept.append(b"x" * {}); ctypes.PyDLL(None).usleep(20_000)
"""
    codes = [f"{work.format(size)}{example}test_training_does_not_leak()" for size in (0, 300_000)]
    with ThreadPoolExecutor() as pool:
        healthy, leaking = pool.map(in_fresh_interpreter, codes)
    assert (healthy.returncode, healthy.stderr) == (0, "")
    assert re.search(r"AssertionError: .*memory_bytes.* grows by", leaking.stderr)


def test_off_the_main_thread_it_sees_no_sampler_and_leaves_the_tests_processes_alone():
    def watched():
        with watch() as outer, watch():
            child = subprocess.Popen(["sleep", "100"])
        return outer.judgement, child

    before = psutil.Process().children(recursive=True)
    with ThreadPoolExecutor() as pool:
        judgement, child = pool.submit(watched).result()
    with child:
        started = set(psutil.Process().children(recursive=True)) - set(before)
        child.kill()
    assert [process.pid for process in started] == [child.pid]
    counts = next(s for s in judgement.recording.series if s.name == "tree_processes").values
    assert counts[0] == 1 + len(before)
    assert not any("sampler" in series.name for series in judgement.recording.series)


def test_an_exception_passes_through_and_no_signal_handler_is_set():
    handlers = [signal.getsignal(number) for number in signal.Signals]
    with pytest.raises(KeyError), watch() as w:
        assert [signal.getsignal(number) for number in signal.Signals] == handlers
        with pytest.raises(JudgeError, match="until the `with watch"):
            _ = w.judgement
        raise KeyError
    assert w.judgement.verdict == "inconclusive"
