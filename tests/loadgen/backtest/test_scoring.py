"""Outcomes from the real promtool, over a leak of 1 MB a second from 4200 s to a crash at 4800 s.

Scrapes come at 1 s past each half minute, and evaluations at 16 s past.
"""

import pytest

from support.backtest import BYTES, alert, backtest_of, rule_set
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_loadgen.backtest.report import wording

USED = "container_memory_working_set_bytes / container_spec_memory_limit_bytes"
HALF = f"{USED} > 0.5"  # from the scrape at 4501 s
OOM = 'kube_pod_container_status_last_terminated_reason{reason="OOMKilled"}'
LIMITS = 'kube_pod_container_resource_limits{resource="memory", job="ksm"}'
EXPECTED = {
    "Half": (alert("Half", HALF), "caught", 4516),
    "Waits": (alert("Waits", HALF, "2m"), "caught", 4636),
    "WaitsTooLong": (alert("WaitsTooLong", HALF, "10m"), "silent", None),
    "Down": (alert("Down", 'up{job="trainer"} == 0'), "late", 4816),
    "Killed": (alert("Killed", OOM), "late", 4846),
    "Young": (alert("Young", "changes(process_start_time_seconds[5m]) > 0"), "late", 4846),
    "Old": (alert("Old", "time() - process_start_time_seconds > 1000"), "noisy", 1006),
    "Crashed": (alert("Crashed", OOM.replace("OOMKilled", "Error")), "silent", None),
    "Absent": (alert("Absent", 'absent(up{job="trainer"})'), "silent", None),
    "Stale": (alert("Stale", f"absent({BYTES})"), "late", 4816),
    "Watchdog": (alert("Watchdog", "vector(1)"), "noisy", 16),
    "NeverThere": (alert("NeverThere", 'absent(up{job="kubelet"})'), "noisy", 16),
    "TooNarrow": (alert("TooNarrow", f"delta({BYTES}[30s]) > 0"), "silent", None),
    "OtherJob": (alert("OtherJob", f'{BYTES}{{job="api"}} > 0'), "no_data", None),
    "OtherPolicy": (alert("OtherPolicy", 'tensorsoak_info{policy="pool"}'), "silent", None),
    "Either": (alert("Either", f"jvm_bytes > 1 or {HALF}"), "caught", 4516),
    "Unless": (alert("Unless", f"{USED} > 2 unless on () maintenance"), "silent", None),
    "Joined": (alert("Joined", f"{BYTES} / on (pod) {LIMITS} > 0.5"), "caught", 4516),
    "Chained": (alert("Chained", 'pod:used{namespace="ml"} > 0.5'), "caught", 4516),
    "ChainedLabel": (alert("ChainedLabel", 'pod:used{namespace="prod"} > 0.5'), "no_data", None),
    "ChainedOnNothing": (alert("ChainedOnNothing", "pod:heap > 0"), "no_data", None),
    "OnAlerts": (alert("OnAlerts", 'count(ALERTS{alertname="Half"})'), "caught", 4516),
}
RECORDS = [{"record": "pod:used", "expr": USED}, {"record": "pod:heap", "expr": "sum(jvm_bytes)"}]
SLOW = {"interval": "4m", "rules": [alert("Slow", HALF), alert("SlowWaits", HALF, "1m")]}
OTHERS = [
    alert("Twin", HALF, labels={"severity": "warning"}),
    alert("Twin", f"{USED} > 2", labels={"severity": "critical"}),
    alert("Brink", f"{USED} > 0.97"),
    alert("Kept", HALF, keep_firing_for="5m"),
]


@pytest.fixture(scope="module")
def run():
    rules = [rule for rule, _, _ in EXPECTED.values()]
    delayed = {"query_offset": "1m", "rules": [alert("Delayed", HALF)]}
    return backtest_of(rule_set(rules, RECORDS, SLOW, delayed, OTHERS), labels={"namespace": "ml"})


@pytest.fixture(scope="module")
def alerts(run):
    return dict(wording.named(run[0]))


@pytest.mark.parametrize("name", EXPECTED)
def test_an_alert_gets_its_outcome_and_its_time(alerts, name):
    _, outcome, fired = EXPECTED[name]
    assert (alerts[name].outcome, alerts[name].fired_seconds) == (outcome, pytest.approx(fired))
    assert alerts[name].lead_seconds == pytest.approx(fired and 4800 - fired)


def test_the_selector_that_has_no_data_is_named_even_under_a_recording_rule(run, alerts):
    assert alerts["OtherJob"].missing == [f'{BYTES}{{job="api"}}']
    assert alerts["ChainedLabel"].missing == ['pod:used{namespace="prod"}']
    assert alerts["ChainedOnNothing"].missing == ["jvm_bytes"]
    assert alerts["NeverThere"].missing == ['up{job="kubelet"}']
    assert any("--job and --label" in note for note in run[0].notes)


def test_a_group_is_evaluated_at_its_own_interval_and_offset(alerts):
    assert 4516 < alerts["Slow"].fired_seconds < 4516 + 240
    # A wait of 1 minute ends at the next evaluation, 4 minutes on, if the process still lives.
    assert alerts["SlowWaits"].fired_seconds == pytest.approx(alerts["Slow"].fired_seconds + 240)
    assert alerts["SlowWaits"].depends_on_timing
    assert alerts["Delayed"].fired_seconds == pytest.approx(4516 + 60)


def test_an_alert_that_waited_too_long_says_how_far_it_got(run, alerts):
    assert (
        wording.detail(run[1], alerts["WaitsTooLong"])
        == "pending for 4 min 30 s, with `for` at 10 min"
    )


def test_rules_of_one_name_are_kept_apart(alerts):
    assert alerts["Twin (warning)"].outcome == "caught"
    assert alerts["Twin (critical)"].outcome == "silent"


def test_a_bar_lasts_as_long_as_the_alert_is_kept_firing(alerts):
    assert alerts["Half"].firings[0] == pytest.approx((4516, 4816))
    assert alerts["Kept"].firings[0] == pytest.approx((4516, 4816 + 300))


def test_a_cliff_shorter_than_the_interval_is_said_to_hang_on_the_timing(run, alerts):
    # Over 97% for the last 18 s: scrapes 14 s and 6.5 s before the crash see it.
    assert alerts["Brink"].outcome == "silent"
    assert wording.detail(run[1], alerts["Brink"]) == "caught at 2 of 8 timings"
    assert not alerts["Half"].depends_on_timing
    assert alerts["Half"].timings.model_dump() == {
        "tried": 8,
        "fired": 8,
        "caught": 8,
        "earliest_seconds": 4501,
        "latest_seconds": 4501 + 22.5 + 30,
    }


def test_an_alert_with_less_than_the_least_lead_is_late():
    found, *_ = backtest_of(
        rule_set([alert("Half", HALF), alert("Waits", HALF, "2m")]), min_lead=200
    )
    assert [each.outcome for each in found.alerts] == ["caught", "late"]


def test_with_no_crash_the_timeline_outlasts_the_longest_wait():
    rules = rule_set([alert("Patient", "timestamp(up) > 4200", "2h")])
    found, *_ = backtest_of(rules, leak=0, scrape_interval=120)
    assert found.crash_seconds is None
    assert found.alerts[0].fired_seconds == pytest.approx(4200 + 7200, abs=240)


def test_a_short_life_ends_in_a_crash_loop():
    rules = rule_set([alert("Loops", "kube_pod_container_status_restarts_total >= 3")])
    found, *_ = backtest_of(rules, lead_in=290)
    assert found.alerts[0].fired_seconds == pytest.approx(3 * 900, abs=45)
    assert any("crashes again every 15 min" in note for note in found.notes)


def test_a_timeline_of_years_is_refused_with_the_flags_that_shorten_it():
    with pytest.raises(BadInputError, match=r"1157 d long, .* --scrape-interval"):
        backtest_of(rule_set([alert("Half", HALF)]), cliff=10**8)


def test_a_rule_that_prometheus_cannot_evaluate_is_named():
    clash = alert("Clash", 'up / on () {__name__=~"container_.*"}')
    with pytest.raises(BadInputError, match=r"rules.yml, line 8: Clash: .*many-to-many"):
        backtest_of(rule_set([clash]))
