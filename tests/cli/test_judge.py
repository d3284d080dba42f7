import html
import json
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.processes import COMMAND, DATA, environment, run_cli, wait_for
from tensorsoak.cli.main import main

MIB = 1 << 20
LEAKING = "time,rss\n" + "".join(f"{t},{(200 + max(0, t - 100)) * MIB}\n" for t in range(300))


@pytest.fixture
def judge(monkeypatch, capsys, tmp_path):
    """Runs the command in this process, beside leak.csv. Gives its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    Path("leak.csv").write_text(LEAKING)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["tensorsoak", "judge", *shlex.split(line)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def test_a_leak_on_standard_input_has_its_onset_rate_and_time_left():
    done = run_cli("judge", "-", "--json", "--limit", "499MiB", input=LEAKING)
    result = json.loads(done.stdout)
    assert (done.returncode, result["verdict"], result["diagnosis"]) == (1, "leak", "host_leak")
    (rss,) = result["series"]
    assert rss["onset"] == pytest.approx(100, abs=10)
    assert rss["rate_per_second"] == pytest.approx(MIB, rel=0.05)
    assert rss["seconds_to_limit"] == pytest.approx(100, rel=0.1)


def test_growth_under_the_threshold_is_clean(judge):
    status, output, _ = judge("leak.csv --min-growth 1GiB")
    assert (status, output.splitlines()[-1]) == (0, "verdict: clean")


@pytest.mark.parametrize("rows", [0, 1, 5])
def test_too_little_data_is_inconclusive_and_still_gets_a_report(judge, rows):
    Path("short.csv").write_text("".join(LEAKING.splitlines(keepends=True)[: rows + 1]))
    assert judge("short.csv --out run")[0] == 3
    assert "Inconclusive" in Path("run/report.html").read_text()


def test_out_keeps_samples_and_a_command_that_give_the_same_result(judge):
    judge("leak.csv --out run --json")
    result = Path("run/result.json").read_text()
    assert judge("run/samples.csv --json")[1] == result
    shown = re.search(r'id="command">tensorsoak judge (.*)<', Path("run/report.html").read_text())
    assert judge(html.unescape(shown[1]))[1] == result


@pytest.mark.parametrize(
    "name", ["two_services.csv", "batches_with_duration.csv", "grafana_rounded.csv"]
)
def test_saved_samples_keep_targets_notes_and_the_clock(judge, name):
    _, first, _ = judge(f"{DATA / 'inputs' / name} --out run --json --skip 3")
    assert judge("run/samples.csv --json")[1] == first


def test_a_file_may_follow_two_dashes_as_in_any_command(judge):
    assert judge("-- leak.csv")[0] == 1


def test_a_full_disk_names_its_file_and_does_not_lose_the_verdict(judge):
    Path("run").mkdir()
    Path("run/.result.json.partial").symlink_to("/dev/full")
    status, output, errors = judge("leak.csv --out run")
    assert (status, output.splitlines()[-1]) == (2, "verdict: leak (host_leak)")
    assert "run/result.json: No space left" in errors


def test_an_earlier_run_is_replaced_only_on_request(judge):
    Path("run").mkdir()
    Path("run/result.json").write_text("earlier")
    status, _, errors = judge("leak.csv --out run")
    assert (status, Path("run/result.json").read_text()) == (2, "earlier")
    assert "--overwrite" in errors
    assert judge("leak.csv --out run --overwrite")[0] == 1
    assert json.loads(Path("run/result.json").read_text())["verdict"] == "leak"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "give one source"),
        ("leak.csv --pid 5", "give one source"),
        ("absent.csv", "absent.csv: No such file"),
        (".", "Is a directory"),
        ("127.0.0.1:9/metrics", "did you mean http://127.0.0.1:9/metrics"),
        ("127.0.0.1:9/metrics --duration 3s", "a URL starts with http://"),
        ("python train.py", "goes after --"),
        ("ftp://127.0.0.1/x", "not a valid http"),
        ("http://", "not a valid http"),
        (
            "leak.csv --duration 5s",
            "--duration is for a metrics page or --pid or a command, not for a file",
        ),
        ("leak.csv --native rs", "did you mean rss"),
        ("leak.csv --out leak.csv", "is a file"),
        ("leak.csv --limit lots", "512MiB"),
        ("leak.csv --decimal dot", "point"),
        ("http://127.0.0.1:9 --query up", "--range"),
        ("http://127.0.0.1:9 --query up --range 1h --end noon", "2025-03-01T06:00Z"),
        ("http://127.0.0.1:9 --interval 0", "from 10ms"),
        ("--pid 99999999999999999999", "no process"),
    ],
)
def test_bad_usage_gets_one_line(judge, line, message):
    status, output, errors = judge(line)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert message in errors


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_real_rollover_is_judged_even_when_the_watch_is_stopped(service, tmp_path, stop):
    flags = ["--duration", "1h", "--interval", "20ms", "--json", "--out", tmp_path]
    command = [*COMMAND, "judge", f"{service.url}/metrics", *flags]
    samples = tmp_path / "samples.csv"
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment()) as process:
        try:
            before = wait_for(lambda: samples.exists() and samples.read_text().count("\n"))
            service.post("/v1/counter", json={"ids_left": 1}).raise_for_status()
            wait_for(lambda: samples.read_text().count("\n") > 2 * before + 60)
            process.send_signal(stop)
            result = json.loads(process.communicate(timeout=60)[0])
        finally:
            process.kill()
    assert (process.returncode, result["diagnosis"]) == (1, "native_leak")
    assert "Native leak" in (tmp_path / "report.html").read_text()
