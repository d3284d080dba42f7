import os
import subprocess
import sys

import psutil
import pytest

from support.processes import wait_for
from tensorsoak_judge.sources.dispatch import gather
from tensorsoak_judge.sources.process.single import open_process, sample_process
from tensorsoak_judge.sources.request import Request
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.verdict.overall import judge


def watched(**flags):
    return judge(gather(Request(interval=0.01, **flags), None, print))


def test_a_process_is_down_once_it_is_a_zombie():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        process = open_process(child.pid)
        assert sample_process(process)["process_resident_memory_bytes"] > 0
        child.kill()
        wait_for(lambda: psutil.Process(child.pid).status() == psutil.STATUS_ZOMBIE)
        assert sample_process(process) == {"up": 0}
        with pytest.raises(BadInputError, match="exited"):
            open_process(child.pid)
    assert sample_process(process) == {"up": 0}


def test_a_process_that_exits_ends_the_watch_as_a_crash():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        request = Request(pid=child.pid, duration=3600, interval=0.01)
        recording = gather(request, None, note=lambda _: child.kill())
    assert judge(recording).diagnosis == "crash"


def test_a_watch_too_long_to_read_back_is_refused_at_once():
    with pytest.raises(BadInputError, match="use --interval 1s"):
        watched(pid=os.getpid(), duration=7 * 86400)


def test_a_lone_process_keeps_its_released_series_and_gains_descriptors_and_threads():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        findings = watched(pid=child.pid, duration=0.3).series
    last = {finding.series.name: finding.series.values[-1] for finding in findings}
    assert last.pop("process_resident_memory_bytes") > 0
    assert last == {"process_open_fds": 3, "process_threads": 1}


def test_reading_a_mapped_file_is_no_leak(tmp_path):
    (tmp_path / "data").write_bytes(bytes(60 << 20))
    code = """
import mmap, time
file = open("data", "rb"); data = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
print(flush=True)
for n in range(240): data[n << 18 : (n + 1) << 18 : 4096]; time.sleep(0.02)
input()
"""
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-S", "-c", code], cwd=tmp_path, **streams) as child:
        child.stdout.readline()
        resident = watched(pid=child.pid, duration=1.5).series[0]
        child.kill()
    assert resident.series.values[-1] - resident.series.values[0] > 6 << 20
    assert resident.verdict == "clean"
