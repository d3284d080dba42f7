"""Histories in OpenMetrics files."""

import numpy as np
import pytest

from support.backtest import (
    EPOCH,
    alert,
    history_config,
    history_file,
    rule_set,
    try_rules,
    unheard,
)
from tensorsoak_judge.support import BadInputError
from tensorsoak_loadgen.backtest.history import selection
from tensorsoak_loadgen.backtest.history.reader import read_history, with_real_incident
from tensorsoak_loadgen.backtest.report import wording
from tensorsoak_loadgen.backtest.report.page import backtest_page

TIMES = np.arange(0, 7201, 30)
RULES = rule_set([alert("New", "held unless held offset 10m")])


def read(tmp_path, pods, rules=RULES, **settings):
    series = [("held", {"pod": pod}, times, 1) for pod, times in pods.items()]
    config = history_config(history_file(tmp_path / "history.om", series), **settings)
    return read_history(config, rules, (), unheard)


def tried(tmp_path, rules, incident=None, **settings):
    """On two pods. Gives the result and the history."""
    rules = rule_set(rules)
    history = read(tmp_path, {"a  1": TIMES, "b": TIMES[100:]}, rules, **settings)
    if incident:
        history = with_real_incident(history, [EPOCH + time for time in incident])
    return try_rules(history, rules)[:2]


def test_a_firing_that_may_be_older_than_the_history_does_not_catch_an_incident(tmp_path):
    with pytest.raises(BadInputError, match="whether Always was firing already"):
        tried(tmp_path, [alert("Always", "held > 0", "15m")], incident=(600, 3600))


def test_a_history_shorter_than_a_groups_interval_is_refused(tmp_path):
    rules = rule_set({"interval": "6h", "rules": [alert("Rare", "held > 0")]})
    with pytest.raises(BadInputError, match="Rare needs over 6 h"):
        read(tmp_path, {"a": TIMES}, rules)


@pytest.mark.slow
@pytest.mark.parametrize("begins", [3000, 3060])
def test_a_slow_group_is_not_sure_to_catch_what_is_over_within_its_interval(tmp_path, begins):
    rules = rule_set({"interval": "5m", "rules": [alert("New", "count(held) > 1")]})
    history = read(tmp_path, {"a": TIMES, "b": TIMES[begins // 30 :]}, rules)
    history = with_real_incident(history, (EPOCH + begins, EPOCH + begins + 250))
    assert not try_rules(history, rules)[0].alerts[0].is_always_caught


def test_no_alert_is_quiet_in_an_empty_history(tmp_path):
    result, _ = tried(tmp_path, [alert("Errors", "(sum(errors) or vector(0)) > 5")])
    assert result.alerts[0].outcome == "no_data"


def test_samples_from_before_the_range_can_page_in_it_and_do_not_make_an_alert_quiet(tmp_path):
    series = [("held", {}, TIMES[:150], 1), ("other", {}, TIMES, 1)]
    config = history_config(history_file(tmp_path / "history.om", series), range=1800)
    expected = {
        "held > 5": ("no_data", ["held"]),
        "max_over_time(held[1h]) > 5": ("no_data", ["held"]),
        "held offset 30m unless held": ("noisy", ["held"]),
        "other > 5": ("quiet", []),
    }
    rules = rule_set([alert("Any", expression) for expression in expected])
    result, *_ = try_rules(read_history(config, rules, (), unheard), rules)
    assert {each.expr: (each.outcome, each.missing) for each in result.alerts} == expected


def test_an_alert_on_a_record_that_mostly_fails_is_not_quiet(tmp_path):
    clash = {"record": "clash", "expr": "vector(1) / on () held"}
    result, history = tried(tmp_path, [clash, alert("High", "clash > 5"), alert("Other", "jvm")])
    assert result.alerts[0].outcome == "no_data"
    assert "High  clash: Prometheus fails" in wording.describe(result, history)


def test_an_alert_on_a_scalar_is_scored(tmp_path):
    result, _ = tried(tmp_path, [alert("Scalar", "scalar(max(held)) > bool 5")])
    assert result.alerts[0].outcome == "noisy"


def test_an_alert_that_would_merge_the_pods_that_a_label_leaves_out_gets_a_note(tmp_path):
    merges = {"sum": True, "sum without (pod)": True, "sum by (pod)": False}
    rules = [alert("Sum", f"{each} (held) > 1") for each in merges]
    result, _ = tried(tmp_path, rules, labels={"pod": "b"})
    assert [bool(each.notes) for each in result.alerts] == list(merges.values())


def test_a_rule_is_shown_as_it_can_be_pasted(tmp_path):
    rule = alert("New", 'held{pod!="a  1"} # not the old one\n  and on () held', "1h")
    result, history = tried(tmp_path, [rule], incident=(2900, 3600))
    table = backtest_page(result, history, []).sections[0]
    shown = [table.rows[0][table.header.index(name)] for name in ("For", "Change to", "With for")]
    assert shown == ["1h", 'held{pod!="a  1"} and on () held', "5m"]


@pytest.mark.parametrize("source", ["htp://me:secret@127.0.0.1:1", "me:secret@127.0.0.1:1"])
def test_a_mistyped_url_is_refused_without_its_password(source):
    said = []
    with pytest.raises(BadInputError, match="http") as refusal:
        read_history(history_config(source), RULES, (), said.append)
    assert "secret" not in f"{refusal.value} {said}"


@pytest.mark.parametrize(("pod", "outcome"), [("old", "quiet"), ("young", "noisy")])
def test_a_first_window_counts_only_if_the_file_shows_that_the_pod_began(tmp_path, pod, outcome):
    history = read(tmp_path, {"old": TIMES, "young": TIMES[100:]}, labels={"pod": pod})
    assert try_rules(history, RULES)[0].alerts[0].outcome == outcome


def test_a_gap_in_every_series_is_noted(tmp_path):
    assert not read(tmp_path, {"a": TIMES[:100], "b": TIMES[100:]}).notes
    (note,) = read(tmp_path, {"a": TIMES[:101], "b": TIMES[140:]}).notes
    assert "no samples for 20 min, with the longest gap from 2025-02-20T00:50:00Z" in note


def test_samples_too_far_apart_for_a_rule_to_see_are_refused(tmp_path):
    with pytest.raises(BadInputError, match="--history are 30 min apart"):
        read(tmp_path, {"a": TIMES[::60]})


def test_a_large_file_is_refused_unread_unless_the_flags_narrow_it(tmp_path, monkeypatch):
    monkeypatch.setattr(selection, "MAX_SAMPLES", 2 * len(TIMES))
    fleet = dict.fromkeys("abcd", TIMES)
    assert len(read(tmp_path, fleet, labels={"pod": "a"}).series) == 1
    assert len(read(tmp_path, fleet, range=600).series) == 4
    path = tmp_path / "history.om"
    path.write_text("a line that the reader would refuse\n" + path.read_text())
    with pytest.raises(BadInputError, match=r"--label.*--range"):
        read_history(history_config(path), RULES, (), unheard)
