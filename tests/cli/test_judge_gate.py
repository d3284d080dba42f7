"""What a CI job uses: a budget, proof of a fix, a later start, and junit.xml."""

import json
import re
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from support.processes import COMMAND, run_cli, wait_for


def write(path, mebibytes_an_hour, hours=10, name="rss_mib"):
    times = [hours * n / 100 for n in range(101)]
    rows = (f"{3600 * time},{300 + mebibytes_an_hour * time:.3f}\n" for time in times)
    path.write_text("".join([f"seconds,{name}\n", *rows]))
    return path


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    folder = tmp_path_factory.mktemp("before")
    done = run_cli("judge", write(folder / "leak.csv", 20), "--out", folder / "out")
    assert done.returncode == 1
    assert "Next: " in done.stdout
    return folder / "out"


@pytest.mark.parametrize(
    ("run", "outcome", "status", "junit"),
    [
        ((0,), "fixed", 0, None),
        ((5,), "still_leaks", 1, "failure"),
        ((0, 1), "inconclusive", 3, "error"),
        ((0, 10, "heap_mib"), "inconclusive", 3, "error"),
    ],
    ids=["fixed", "slower", "too short", "unpaired"],
)
def test_a_fix_is_proved_only_by_a_run_that_could_show_a_tenth(
    before, tmp_path, run, outcome, status, junit
):
    source = write(tmp_path / "after.csv", *run)
    done = run_cli("judge", source, "--compare", before, "--json", "--out", tmp_path / "out")
    (compared,) = json.loads(done.stdout)["comparison"]
    assert (done.returncode, compared["series"], compared["outcome"]) == (
        status,
        "rss_mib",
        outcome,
    )
    assert "earlier run" in (tmp_path / "out/report.html").read_text()
    case = ElementTree.parse(tmp_path / "out/junit.xml").find(".//*[@classname='judge.comparison']")
    assert [child.tag for child in case] == [junit] * bool(junit)


def test_a_fix_that_is_proved_only_in_part_is_headlined_as_inconclusive(tmp_path):
    rows = "".join(f"{360 * n},{300 + 2 * n},{200 + 2 * n}\n" for n in range(101))
    (tmp_path / "both.csv").write_text(f"seconds,rss_mib,heap_mib\n{rows}")
    run_cli("judge", tmp_path / "both.csv", "--out", tmp_path / "before")
    done = run_cli("judge", write(tmp_path / "rss.csv", 0), "--compare", tmp_path / "before")
    headline, own, unproved, fixed, *_, last = done.stdout.splitlines()
    assert headline.startswith("Inconclusive: no fix is proved for 1 of the 2 series")
    assert own.startswith("  This run alone: No leak")
    assert (unproved[:22], fixed[:14]) == ("Inconclusive: heap_mib", "Fixed: rss_mib")
    assert (done.returncode, last) == (3, "verdict: inconclusive")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--max-rate", "10MiB"], "10MiB/h"),
        (["--compare", "nowhere"], "result.json"),
        (["--compare", "."], "no series leaked"),
        (["--after", "("], "--after is not a regular expression"),
    ],
)
def test_a_bad_gate_is_refused_before_the_run(tmp_path, flags, said):
    (tmp_path / "result.json").write_text('{"verdict": "clean", "series": []}')
    done = run_cli("judge", *flags, "--", "touch", "ran", cwd=tmp_path)
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "ran").exists()


def test_clean_series_are_folded_and_the_headline_says_what_could_have_shown(tmp_path):
    flat = write(tmp_path / "flat.csv", 0)
    folded, listed = (run_cli("judge", flat, *flags).stdout for flags in ([], ["--all"]))
    # 5 MiB in 10 hours is 512 KiB/h, and a part of the run is left to a warm-up.
    assert 512 < int(re.match(r".*could have shown a steady leak of (\d+) KiB/h", folded)[1]) < 1024
    assert ("1 clean: rss_mib" in folded, "WOULD SHOW" in folded) == (True, False)
    assert "WOULD SHOW" in listed


# It does not flush, so on a pipe its line would come only at the end.
LOADS_THEN_WORKS = """
import time
kept = []
for _ in range(150):
    kept.append(b"x" * 300_000); time.sleep(0.02)
print("epoch 1")
time.sleep(1)
"""


@pytest.mark.slow
@pytest.mark.parametrize(("pattern", "status"), [(r"^epoch \d$", 0), ("never", 3)])
def test_a_command_is_judged_from_its_first_line_that_matches(pattern, status):
    flags = ["--interval", "20ms", "--after", pattern]
    done = run_cli("judge", *flags, "--", sys.executable, "-c", LOADS_THEN_WORKS)
    assert (done.returncode, done.stderr) == (status, "epoch 1\n")
    assert ("matched --after" in done.stdout.splitlines()[0]) == (status == 3)


def test_no_argument_of_the_command_reaches_any_output(tmp_path):
    (tmp_path / "job.sh").write_text("exit 0")
    command = ["sh", "job.sh", "--key", "hunter2", "-H", "Authorization: Bearer hunter2"]
    done = run_cli("judge", "--skip", "0", "--out", "out", "--", *command, cwd=tmp_path)
    texts = [done.stdout, *(path.read_text() for path in (tmp_path / "out").iterdir())]
    assert not any("hunter2" in text for text in texts)
    assert "judge --skip 0 -- sh job.sh …" in (tmp_path / "out/report.html").read_text()


def test_ctrl_c_reaches_the_command_as_ctrl_c(tmp_path):
    program = "import time\ntry: open('ready', 'w'); time.sleep(100)\nfinally: open('saved', 'w')"
    command = [*COMMAND, "judge", "--", sys.executable, "-c", program]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as judge:
        wait_for((tmp_path / "ready").exists)
        judge.send_signal(signal.SIGINT)
    assert (tmp_path / "saved").exists()
