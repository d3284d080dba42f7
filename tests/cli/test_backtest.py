"""`tensorsoak backtest`, with the real promtool. tests/scenarios runs the real service too."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest

from support.backtest import EPOCH, alert, history_file
from support.processes import run_cli
from support.tools import require


def test_without_promtool_it_says_how_to_get_it(tmp_path):
    done = run_cli("backtest", "rollover", env={"PATH": str(tmp_path)})
    assert (done.returncode, done.stdout) == (2, "")
    assert "install prometheus" in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("rollover --label namespace", "such as namespace=ml"),
        ("rollover --policy pool", "pool has no counter to jump"),
        ("rollover --require TensorsoakNativLeak", "did you mean TensorsoakNativeLeak"),
        ("rollover --fail-on noisy,loud", "not 'loud'"),
        ("rollover --range 1d", "--range is for --history"),
        ("rollover --history a.om --baseline 1GiB", "--baseline is for"),
        ("--history a.om --incident 2025-03-01", "--incident takes START/END"),
        ("--history absent.om", "--history absent.om"),
        ("--history a/metrics.om --out a --overwrite", "would replace the file of --history"),
        ("", "give a SCENARIO"),
    ],
)
def test_bad_input_is_refused_before_anything_runs(flags, message):
    done = run_cli("backtest", *flags.split())
    assert done.returncode == 2
    assert message in done.stderr
    assert "measuring" not in done.stderr


@pytest.fixture
def on_history(tmp_path):
    """Two hours of two pods. `a` is over 5 from 1200 s and from 6000 s, for 300 s each time."""
    require("promtool")
    times = np.arange(0, 7201, 30)
    held = np.where((times % 4800 >= 1200) & (times % 4800 < 1500), 9, 1)
    series = [("held", {"pod": "a"}, times, held), ("held", {"pod": "b"}, times[:20], 1)]
    history = history_file(tmp_path / "history.om", series)

    def run(rules, *flags):
        (path := tmp_path / "rules.yml").write_text(
            json.dumps({"groups": [{"name": "a", "rules": rules}]})
        )
        done = run_cli("backtest", "--history", history, "--rules", path, "--json", *flags)
        alerts = json.loads(done.stdout)["alerts"] if done.stdout else done.stderr
        return done.returncode, alerts

    return run


HIGH, NEVER, UNKNOWN = (
    alert("High", "held > 5"),
    alert("Never", "held > 1024"),
    alert("Other", "jvm"),
)


def test_a_history_tells_how_often_each_alert_would_have_paged(on_history):
    gone = alert("Gone", 'absent(held{pod="b"})')
    new = alert("New", "held unless held offset 10m")
    status, (high, never, unknown, gone, new) = on_history([HIGH, NEVER, UNKNOWN, gone, new])
    assert (status, high["outcome"], high["false_pages"]) == (1, "noisy", 2)
    assert high["firings"] == [[1215, 1515], [6015, 6315]]
    assert (never["outcome"], unknown["outcome"]) == ("quiet", "no_data")
    assert never["why"] == "its value peaks at 9, against a threshold of 1024"
    # In a file, a series ends five minutes after its last sample.
    assert gone["fired_seconds"] == 570 + 300 + 15
    assert [note for note in new["notes"] if "not counted" in note]


@pytest.mark.parametrize(
    ("rules", "flags", "status"),
    [
        ([NEVER, UNKNOWN], "--require Never", 0),
        ([NEVER, UNKNOWN], "--require Other", 1),
        ([UNKNOWN], "", 3),
        ([UNKNOWN], "--fail-on noisy,no_data", 1),
        ([HIGH], "--label pod=b", 0),
        ([HIGH], f"--range 1h --end {EPOCH + 5400}", 0),
    ],
)
def test_the_exit_status_follows_the_outcomes_and_what_is_required(
    on_history, rules, flags, status
):
    assert on_history(rules, *flags.split())[0] == status


def test_firings_outside_the_incident_are_false_pages_and_a_requirement_fails_in_junit(
    on_history, tmp_path
):
    rules = [HIGH, alert("Later", f"held > 5 and on () vector(time()) > {EPOCH + 3000}")]
    incident = ["--incident", "2025-02-20T01:35Z/2025-02-20T01:45Z"]
    status, (high, later) = on_history(
        rules, *incident, "--require", "High", "--out", tmp_path / "out"
    )
    assert (high["outcome"], high["false_pages"], high["lead_seconds"]) == ("noisy", 1, 285)
    assert (later["outcome"], later["lead_seconds"], status) == ("caught", 285, 1)
    cases = ElementTree.parse(tmp_path / "out/junit.xml").findall("*/testcase[failure]")
    assert [case.get("name") for case in cases] == ["High"]


@pytest.mark.parametrize(
    ("rule", "flags", "message"),
    [
        (alert("Slow", "deriv(held[3h]) > 0"), "", "Slow needs over 3 h: give a longer --range"),
        (HIGH, "--incident 2025-03-01T06:00Z/2025-03-01T07:00Z", "--incident is not inside"),
    ],
)
def test_a_history_that_cannot_answer_is_refused(on_history, rule, flags, message):
    status, said = on_history([rule], *flags.split())
    assert status == 2
    assert message in said
