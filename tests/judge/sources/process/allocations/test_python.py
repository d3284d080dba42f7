"""Real Python programs under --where. A line that leaks says so in a comment."""

import json
import os
import signal
import subprocess
import sys
import venv

import psutil
import pytest

from support.processes import COMMAND, run_cli, wait_for
from support.where import traced, write_program
from tensorsoak_judge.model.storage import load


def in_real_time(test):
    return pytest.mark.slow(pytest.mark.waits(test))


def test_the_line_is_named_though_the_program_is_killed(tmp_path):
    folder = tmp_path / "a folder"
    script = write_program(
        folder / "job.py",
        "import base64\n"
        "def encode(n):\n"
        "    kept.append(base64.b64encode(bytes(60_000)))  # leaks </pre><b>\n"
        "repeat(encode, 80)\n"
        "os.kill(os.getpid(), 9)\n",
    )
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\nif sys.argv[0].endswith('job.py'): print('its own', flush=True)"
    )
    run = traced(folder, "python", script, env={"PYTHONPATH": str(tmp_path)})

    assert (run.status, run.result["kinds"]) == (1, ["crash", "host_leak"])
    assert "its own" in run.output
    (site,) = run.result["sites"]
    assert (site["file"], site["line"], site["unit"]) == ("job.py", 8, "bytes")
    assert [frame["function"] for frame in site["stack"]] == [
        "b64encode", "encode", "repeat", "<module>"
    ]  # fmt: skip
    assert 0 < site["rate_per_second"] < 1.5 * 80_000 / 0.05
    assert "Leak: job.py:8 in encode keeps " in run.text
    assert "\n    kept.append(base64.b64encode(bytes(60_000)))  # leaks </pre><b>\n" in run.text
    page = (run.out / "report.html").read_text()
    assert "# leaks &lt;/pre&gt;&lt;b&gt;" in page
    assert "</pre><b>" not in page
    again = run_cli("judge", run.out / "samples.csv", "--json")
    assert json.loads(again.stdout)["sites"] == run.result["sites"]


def test_an_interpreter_without_memray_is_stopped_before_it_runs(tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    python = tmp_path / "bare/bin/python"
    run = traced(tmp_path, python, "-c", "open('ran', 'w')")
    assert run.status == 2
    assert f"{python} -m pip install memray" in run.output
    assert not (tmp_path / "ran").exists()
    assert not any(run.out.iterdir())


def test_where_is_refused_for_a_file(tmp_path):
    (tmp_path / "a.csv").write_text("rss\n1\n")
    done = run_cli("judge", "--where", tmp_path / "a.csv")
    assert (done.returncode, "--where" in done.stderr) == (2, True)


@in_real_time
def test_threads_and_every_kind_of_worker_are_traced(tmp_path):
    kinds = ["fork", "spawn", "forkserver", "subprocess", "thread"]
    steps = "".join(f"def by_{kind}(n): kept.append(bytes(30_000))\n" for kind in kinds)
    write_program(
        tmp_path / "job.py",
        f"import multiprocessing as mp, subprocess, threading\n{steps}"
        "if sys.argv[1:]: repeat(by_subprocess); os._exit(0)\n"
        "if __name__ == '__main__':\n"
        "    workers = [\n"
        "        mp.get_context(k).Process(target=repeat, args=[globals()['by_' + k]], name=k)\n"
        "        for k in ('fork', 'spawn', 'forkserver')\n"
        "    ] + [threading.Thread(target=repeat, args=[by_thread])]\n"
        "    for worker in workers: worker.start()\n"
        "    subprocess.run([sys.executable, __file__, 'child'])\n"
        "    for worker in workers: worker.join()\n",
    )
    run = traced(tmp_path, "python", "-m", "job")
    assert sorted(run.functions) == sorted(f"by_{kind}" for kind in kinds)
    assert len({site["target"] for site in run.result["sites"]}) == len(kinds)
    workers = {site["function"]: site["worker"] for site in run.result["sites"]}
    assert workers["by_spawn"] == "worker spawn"


@in_real_time
def test_a_full_buffer_and_waiting_garbage_are_no_sites(tmp_path):
    write_program(
        tmp_path / "job.py",
        "def step(n):\n"
        "    kept.append(b'x' * 500_000); del kept[:-40]\n"
        "    cycle = [bytes(50_000)]; cycle.append(cycle)\n"
        "repeat(step, 240)\n",
    )
    run = traced(tmp_path, "python", "job.py")
    assert (run.status, run.functions) == (0, []), run.text
    assert "of reference cycles" in run.text


@in_real_time
def test_cycles_that_pile_up_by_the_hundred_megabytes_are_named(tmp_path):
    write_program(
        tmp_path / "job.py",
        "def record(n):\n"
        "    if n % 10 == 0: clip = [bytes(12_000_000)]; clip.append(clip)\n"
        "repeat(record, 200)\n",
    )
    run = traced(tmp_path, "python", "job.py")
    assert run.functions == ["record"], run.text
    assert "break the cycle" in run.result["next_step"]


@in_real_time
def test_a_smaller_pile_of_cycles_is_no_leak(tmp_path):
    write_program(
        tmp_path / "job.py",
        "def record(n):\n"
        "    if n % 40 == 0: clip = [b'x' * 9_000_000]; clip.append(clip)\n"
        "repeat(record, 600)\n",
    )
    run = traced(tmp_path, "python", "job.py")
    assert (run.status, run.functions) == (3, []), run.text
    assert "reference cycles from job.py:7 in record" in run.text


@in_real_time
def test_a_malloc_that_memray_misses_is_unaccounted_for(tmp_path):
    write_program(
        tmp_path / "job.py",
        "import cffi\n"
        "ffi = cffi.FFI(); ffi.cdef('void *malloc(size_t);'); libc = ffi.dlopen(None)\n"
        "repeat(lambda n: libc.malloc(100_000))\n",
    )
    run = traced(tmp_path, "python", "job.py")
    assert (run.status, run.functions) == (1, [])
    assert [one["cause"] for one in run.result["unaccounted"]] == ["unseen"]


@in_real_time
def test_the_tracers_own_descriptors_are_not_seen_to_close(tmp_path):
    write_program(
        tmp_path / "job.py",
        "class Slow:\n"
        "    def __del__(self, sleep=time.sleep): sleep(1)\n"
        "teardown = Slow()\n"
        "repeat(lambda n: os.dup(0), 80)\n",
    )
    run = traced(tmp_path, "python", "job.py")
    assert (run.result["kinds"], run.functions) == (["resource_leak"], [])
    (counts,) = (
        s.values for s in load(run.out / "samples.csv").series if s.metric == "descriptors"
    )
    assert counts[-1] == counts.max()


@in_real_time
def test_an_interpreter_that_is_not_traced_is_not_clean(tmp_path):
    write_program(tmp_path / "job.py", "repeat(bool)")
    run = traced(tmp_path, "sh", "-c", f"PYTHONPATH=src '{sys.executable}' job.py; true")
    assert run.status == 3
    assert "is not traced: " in run.result["summary"]
    assert "judged without sites: sh" in run.text


@in_real_time
def test_a_program_outlives_the_loss_of_its_reader_and_is_not_clean(tmp_path):
    write_program(tmp_path / "job.py", "open('started', 'w'); repeat(lambda n: [*range(9999)])")
    arguments = "judge", "--where", "--json", "--", sys.executable, "job.py"
    with subprocess.Popen([*COMMAND, *arguments], cwd=tmp_path, stdout=subprocess.PIPE) as judge:
        wait_for((tmp_path / "started").exists)
        children = psutil.Process(judge.pid).children()
        (reader,) = (one for one in children if one.cmdline()[-1].endswith("memray_reader.py"))
        reader.kill()
        result = json.load(judge.stdout)
    assert (judge.returncode, result["kinds"]) == (3, [])
    assert any("its reader failed" in note for note in result["notes"])


@in_real_time
def test_nothing_outlives_a_killed_judge(tmp_path):
    write_program(tmp_path / "job.py", "open('started', 'w')\nwhile True: repeat(str)")
    arguments = "judge", "--where", "--", sys.executable, "job.py"
    with subprocess.Popen([*COMMAND, *arguments], cwd=tmp_path) as judge:
        wait_for((tmp_path / "started").exists)
        processes = psutil.Process(judge.pid).children(recursive=True)
        os.kill(judge.pid, signal.SIGKILL)
    assert len(processes) == 3  # the subreaper, the program and its reader

    def is_over(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(lambda: all(map(is_over, processes)))
