import numpy as np
import pytest

from tensorsoak_judge import JudgeError, judge
from tensorsoak_judge.support.units import parse_duration

HOURS = np.linspace(0, 10, 600)


def judged(mebibytes, max_rate="10MiB/h", hours=HOURS):
    return judge({"rss": 300 + mebibytes}, times=3600 * hours, unit="MiB", max_rate=max_rate)


def test_growth_above_the_budget_is_a_leak_and_below_it_is_clean_with_a_note():
    assert judged(12 * HOURS).verdict == "leak"
    slower = judged(8 * HOURS)
    assert (slower.verdict, slower.symptoms) == ("clean", ())
    assert any("8 MiB/h" in note and "budget of 10 MiB/h" in note for note in slower.notes)


def test_a_flat_run_that_could_not_show_the_budget_says_how_long_to_run():
    (found,) = judged(0 * HOURS, hours=HOURS / 100).series
    assert found.verdict == "inconclusive"
    seconds = parse_duration(found.reason.rpartition("run it for ")[2])
    assert judged(0 * HOURS, hours=np.linspace(0, seconds / 3600, 600)).verdict == "clean"


def test_growth_above_the_budget_but_below_the_threshold_is_not_clean():
    assert judged(0.3 * HOURS, hours=HOURS / 100).verdict == "inconclusive"


def test_a_slow_leak_that_has_sped_up_is_not_clean():
    assert judged(2 * HOURS + 60 * np.maximum(HOURS - 9.3, 0)).verdict != "clean"


def test_unsettled_growth_far_below_the_budget_is_clean():
    unsettled = 0.6 * HOURS
    assert judged(unsettled, None).verdict == "inconclusive"
    assert judged(unsettled).verdict == "clean"


def test_the_budget_is_not_for_counts_and_says_so_if_nothing_is_in_bytes():
    def verdict(fds):
        return judge({"open_fds": fds}, times=3600 * HOURS, max_rate="1GiB/s").verdict

    assert (verdict(10 + 20 * HOURS), verdict(10 + 0 * HOURS)) == ("leak", "inconclusive")


@pytest.mark.parametrize("rate", ["10MiB", "fast/h", "0MiB/h", "1MiB/0s", "1MiB/", -1, 0, np.nan])
def test_a_budget_that_is_no_rate_is_refused(rate):
    with pytest.raises(JudgeError, match="rate"):
        judged(0 * HOURS, rate)


@pytest.mark.parametrize("rate", ["240 MiB/d", "5MiB/30m", 10 * 2**20 / 3600])
def test_a_budget_may_have_any_period(rate):
    assert (judged(11 * HOURS, rate).verdict, judged(9 * HOURS, rate).verdict) == ("leak", "clean")
