"""`judge` and `import tensorsoak_judge` in release 0.2.0, and the samples that it stored."""

import inspect
import json
import sys
import time
from datetime import UTC, datetime

import pytest

import tensorsoak_judge
from support.processes import run_cli
from support.release import lost_fields
from support.release_0_2_0 import STORED, assert_same_findings, copy_of, files_in, read_json

SIGNATURES = {
    "judge": """source, *, times=None, unit=None, only=None, skip=None, min_growth=None,
        min_count=None, limit=None""",
    "read": "path, *, pattern=None, interval=None",
    "watch": "*, interval=None, skip=0, min_growth=None, min_count=None",
}


def judged(*arguments, status):
    done = run_cli("judge", "--json", *arguments)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("source", ["pods.csv", "judge/samples.csv"])
def test_a_file_and_its_saved_samples_give_the_stored_result(source, tmp_path):
    released = read_json(STORED / "judge/result.json")
    present = judged(STORED / source, "--limit", "1GiB", "--out", tmp_path, status=1)
    assert lost_fields(released, present) == []
    assert_same_findings(released, present)
    assert read_json(tmp_path / "result.json") == present
    assert {*files_in(STORED / "judge"), "report.html"} <= {*files_in(tmp_path)}
    saved = (tmp_path / "samples.csv").read_text()
    assert saved == (STORED / "judge/samples.csv").read_text()
    meta = "samples.meta.json"
    assert_same_findings(released, judged(tmp_path / "samples.csv", status=1))
    assert read_json(tmp_path / meta)["started_at"] == "2025-03-01T06:00:00Z"


@pytest.mark.parametrize(
    ("folder", "status"),
    [("judge-command", 1), ("soak/legacy", 1), ("soak/fixed", 0), ("drill", 1)],
)
def test_stored_samples_give_the_stored_findings(folder, status):
    present = judged(STORED / folder / "samples.csv", status=status)
    assert_same_findings(read_json(STORED / folder / "result.json"), present)


@pytest.mark.parametrize(
    ("folder", "name"),
    [("judge", 'latency_ms{pod="api"}'), ("judge-command", "tree_memory_bytes")],
)
def test_a_stored_series_that_was_left_out_can_be_judged(folder, name):
    done = run_cli("judge", STORED / folder / "samples.csv", "--only", name, "--json")
    assert [series["name"] for series in json.loads(done.stdout)["series"]] == [name]


def test_a_stored_folder_is_replaced_only_with_overwrite(tmp_path):
    out = copy_of("judge", tmp_path)
    assert run_cli("judge", STORED / "pods.csv", "--out", out).returncode == 2
    assert files_in(out) == files_in(STORED / "judge")
    judged(out / "samples.csv", "--only", '{pod="worker"}', "--out", out, "--overwrite", status=0)
    assert read_json(out / "result.json")["verdict"] == "clean"


@pytest.mark.parametrize(
    ("command", "status", "verdict"),
    [(["sh", "-c", "exit 7"], 1, "failed"), (["true"], 3, "inconclusive")],
)
def test_a_gate_keeps_its_exit_statuses(command, status, verdict):
    assert judged("--", *command, status=status)["verdict"] == verdict


def test_a_command_that_cannot_start_is_bad_input(tmp_path):
    assert run_cli("judge", "--", tmp_path / "absent").returncode == 2


@pytest.mark.slow
@pytest.mark.waits
def test_a_gate_keeps_the_names_of_its_series(tmp_path):
    program = "import time\nfor i in range(60): globals()[i] = b'x' * 2**20; time.sleep(0.1)"
    present = judged("--out", tmp_path, "--", sys.executable, "-c", program, status=1)
    assert lost_fields(read_json(STORED / "judge-command/result.json"), present) == []
    assert present["symptoms"][0]["series"].startswith('memory_bytes{pid="')
    header = (tmp_path / "samples.csv").read_text().partition("\n")[0]
    for measure in ("memory_bytes", "descriptors", "threads"):
        assert f'"{measure}{{pid=""' in header
        assert f"tree_{measure}" in header.split(",")
    assert {"processes", "tree_processes"} <= {*header.split(",")}


def test_the_library_keeps_its_names():
    exported = {}
    exec("from tensorsoak_judge import *", exported)
    assert {"JudgeError", "Judgement", "Recording", *SIGNATURES} <= {*exported}


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_signature_has_gained_only_optional_parameters(name):
    released = inspect.signature(eval(f"(lambda {SIGNATURES[name]}: None)")).parameters
    present = dict(inspect.signature(getattr(tensorsoak_judge, name)).parameters)
    assert next(iter(present)) == next(iter(released))
    for old in released.values():
        new = present.pop(old.name)
        assert (new.kind, new.default) == (old.kind, old.default), old.name
    assert all(added.default is not added.empty for added in present.values())


def test_a_program_that_judges_arrays_still_runs():
    rss, times = [200 + 2 * minute for minute in range(60)], range(0, 3600, 60)
    judgement = tensorsoak_judge.judge(rss, times=times, unit="MiB", limit="1GiB")
    assert isinstance(judgement, tensorsoak_judge.Judgement)
    assert isinstance(judgement.recording, tensorsoak_judge.Recording)
    assert (judgement.verdict, judgement.diagnosis) == ("leak", "host_leak")
    assert (judgement.symptoms[0].kind, [*judgement.notes]) == ("host_leak", [])
    (series,) = judgement.series
    assert (series.verdict, type(series.reason)) == ("leak", str)
    assert 0 <= series.onset < 1800
    assert series.rate_per_second == pytest.approx(2 * 2**20 / 60, rel=0.05)
    assert series.seconds_to_limit == pytest.approx((1024 - 318) * 30, rel=0.05)

    arrays = {"rss": rss, "open_fds": [20] * 60}
    options = {"times": times, "unit": {"rss": "MiB"}, "skip": 60, "min_count": 5}
    assert tensorsoak_judge.judge(arrays, **options, min_growth="1MiB").verdict == "leak"
    assert tensorsoak_judge.judge(arrays, **options, only=["open_fds"]).verdict == "clean"


def test_a_program_that_reads_files_still_runs(tmp_path):
    recording = tensorsoak_judge.read(STORED / "judge/samples.csv")
    assert recording.started_at == datetime(2025, 3, 1, 6, tzinfo=UTC)
    for source in (recording, STORED / "pods.csv", str(STORED / "pods.csv")):
        assert tensorsoak_judge.judge(source).diagnosis == "host_leak"

    (log := tmp_path / "app.log").write_text("".join(f"rss: {200 + i} MB\n" for i in range(100)))
    recording = tensorsoak_judge.read(log, pattern=r"rss: (?P<rss>\d+ MB)", interval=10)
    assert tensorsoak_judge.judge(recording).series[0].rate_per_second == pytest.approx(1e5)
    with pytest.raises(tensorsoak_judge.JudgeError):
        tensorsoak_judge.read(tmp_path / "absent.csv")


@pytest.mark.slow
@pytest.mark.waits
def test_a_test_that_watches_a_block_still_runs():
    held = []
    with tensorsoak_judge.watch(interval=0.05, skip=0.1, min_growth="8MiB", min_count=50) as watch:
        for _ in range(100):
            held.append(b"x" * 2**21)
            time.sleep(0.03)
    assert (watch.judgement.verdict, watch.judgement.diagnosis) == ("leak", "host_leak")
