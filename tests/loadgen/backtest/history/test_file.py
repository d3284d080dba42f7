"""Histories in OpenMetrics files."""

import numpy as np
import pytest

from support.backtest import alert, history_config, history_file, rule_set, try_rules, unheard
from tensorsoak_judge.support import BadInputError
from tensorsoak_loadgen.backtest.history import selection
from tensorsoak_loadgen.backtest.history.reader import read_history
from tensorsoak_loadgen.backtest.rules.dependencies import Dependencies

TIMES = np.arange(0, 7201, 30)
RULES = Dependencies(rule_set([alert("New", "held unless held offset 10m")]))


def read(tmp_path, pods, **settings):
    series = [("held", {"pod": pod}, times, 1) for pod, times in pods.items()]
    config = history_config(history_file(tmp_path / "history.om", series), **settings)
    return read_history(config, RULES, (), unheard)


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
