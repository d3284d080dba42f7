"""Outcomes from the real promtool, over a leak of 1 MB a second from 4200 s to a crash at 4800 s.

Scrapes come at 1 s past each half minute, and evaluations at 16 s past. cAdvisor lags by 12.5 s.
"""

import pytest

from support.backtest import BYTES, alert, backtest_of, by_name, rule_set
from tensorsoak_judge.support import BadInputError
from tensorsoak_loadgen.backtest.report import wording

USED = f"{BYTES} / 601e6"
HALF = f"{USED} > 0.5"  # from the scrape at 4501 s
WORKING_SET = 'container_memory_working_set_bytes{container="trainer"}'
OOM = 'kube_pod_container_status_last_terminated_reason{reason="OOMKilled"}'
LIMITS = 'kube_pod_container_resource_limits{resource="memory", job="ksm"}'
# The rule, its outcome, when it first fires, and a part of its `why`.
EXPECTED = {
    "Half": (HALF, "caught", 4516, None),
    "Waits": ((HALF, "2m"), "caught", 4636, None),
    "WaitsTooLong": ((HALF, "10m"), "silent", None, "pending for 4 min 30 s, with `for` at 10 min"),
    "WaitsPastIt": ((f"max_over_time({BYTES}[1h]) > 3e8", "6m"), "late", 4876, "`for` is 6 min"),
    "Equal": ((f"({BYTES} > bool 3e8) == 1", "10m"), "silent", None, "pending for 4 min 30 s"),
    "Down": ('up{job="trainer"} == 0', "late", 4816, "does not hold before the crash"),
    "Killed": (OOM, "late", 4846, "does not hold before the crash"),
    "Young": ("changes(process_start_time_seconds[5m]) > 0", "late", 4846, "does not move"),
    "Old": ("time() - process_start_time_seconds > 1000", "noisy", 1006, "pages once"),
    "NoisyOnlyWhenHealthy": ("time() - process_start_time_seconds > 6000", "noisy", None, "once"),
    "Crashed": (OOM.replace("OOMKilled", "Error"), "silent", None, "never appears"),
    "Absent": ('absent(up{job="trainer"})', "silent", None, "is never absent"),
    "Stale": (f"absent({BYTES})", "late", 4816, "before the crash"),
    "Watchdog": ("vector(1)", "noisy", 16, "pages once"),
    "NeverThere": ('absent(up{job="ledger"})', "no_data", None, 'its label job is "trainer"'),
    "HalfOrNeverThere": (f"{HALF} or absent(jvm_bytes)", "caught", 4516, None),
    "TooNarrow": (f"delta({BYTES}[30s]) > 0", "silent", None, "30 s never holds enough samples"),
    "TooHigh": (f"{BYTES} > 7e8", "silent", None, "peaks at 546 MiB, against a threshold of 668"),
    "Unmatched": (f"{WORKING_SET} / {LIMITS} > 0.4", "silent", None, "differ in the labels id,"),
    "Clash": ('up / on () {__name__=~"container_.*"}', "silent", None, "many-to-many"),
    "OtherJob": (f'{BYTES}{{job="api"}} > 0', "no_data", None, f'{BYTES}{{job="api"}}'),
    "OtherPolicy": ('tensorsoak_info{policy="pool"}', "silent", None, "never appears"),
    "Either": (f"jvm_bytes > 1 or {HALF}", "caught", 4516, None),
    "Unless": (f"{USED} > 2 unless on () maintenance", "silent", None, "peaks at 0.952"),
    "Joined": (f"{WORKING_SET} / on (pod) {LIMITS} > 0.5", "caught", 4546, None),
    "SpecLimit": (
        "container_memory_working_set_bytes / container_spec_memory_limit_bytes > 0.9",
        "noisy",
        16,
        "stays at",
    ),
    "Chained": ('pod:used{namespace="ml"} > 0.5', "caught", 4516, None),
    "ChainedLabel": ('pod:used{namespace="prod"} > 0.5', "no_data", None, 'namespace="prod"'),
    "ChainedOnNothing": ("pod:heap > 0", "no_data", None, "nothing matches jvm_bytes"),
    "ChainedOnEmpty": ("pod:full", "silent", None, "pod:full records nothing: its value peaks"),
    "Brink": (f"{USED} > 0.97", "silent", None, "peaks at 0.952"),
    "Flipped": (f"700 * 1000^2 < {BYTES}", "silent", None, "peaks at 572 * 1000 ^ 2"),
    "Low": (f'{BYTES}{{pod!="#1"}} > 2^10  # 1 KiB', "noisy", 16, "pages once"),
}
RECORDS = [
    {"record": "pod:used", "expr": USED},
    {"record": "pod:heap", "expr": "sum(jvm_bytes)"},
    {"record": "pod:full", "expr": f"{USED} > 2"},
]
TWINS = [
    alert("Twin", HALF, labels={"severity": "warning"}),
    alert("Twin", "up == 2", labels={"severity": "critical"}),
]
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("backtest outcomes")]


@pytest.fixture(scope="module")
def run():
    rules = [
        alert(name, *([rule] if isinstance(rule, str) else rule))
        for name, (rule, *_) in EXPECTED.items()
    ]
    return backtest_of(rule_set([*rules, *TWINS], RECORDS), labels={"namespace": "ml"})


@pytest.fixture(scope="module")
def alerts(run):
    return dict(wording.named(run[0]))


@pytest.mark.parametrize("name", EXPECTED)
def test_an_alert_gets_its_outcome_its_time_and_its_cause(alerts, name):
    (_, outcome, fired, why), found = EXPECTED[name], alerts[name]
    assert (found.outcome, found.fired_seconds) == (outcome, pytest.approx(fired))
    assert found.lead_seconds == pytest.approx(fired and 4800 - fired)
    assert why in found.why if why else found.why is None
    assert bool(found.false_pages) == (outcome == "noisy")


def test_the_selector_that_has_no_data_is_named_even_under_a_recording_rule(run, alerts):
    assert alerts["ChainedOnNothing"].missing == ["jvm_bytes"]
    assert alerts["NeverThere"].missing == ['up{job="ledger"}']
    assert any("--job and --label" in note for note in run[0].notes)


def test_the_alerts_with_no_data_fold_into_one_line(run):
    lines = [line for line in wording.describe(*run[:2]).splitlines() if "no_data" in line]
    assert len(lines) == 1
    assert "NeverThere, OtherJob, ChainedLabel and 1 more" in lines[0]


def test_an_alert_gets_a_note_where_clusters_differ(alerts):
    assert "kube-prometheus-stack drops container_spec_*" in alerts["SpecLimit"].notes[0]
    assert not alerts["Joined"].notes


def test_rules_of_one_name_are_kept_apart(alerts):
    assert alerts["Twin (warning)"].outcome == "caught"
    assert alerts["Twin (critical)"].outcome == "silent"


def test_a_cliff_shorter_than_the_interval_is_said_to_depend_on_the_timing(run, alerts):
    # Over 97% for the last 18 s: scrapes 14 s and 6.5 s before the crash see it.
    assert "caught at 2 of 8 timings" in wording.detail(run[1], alerts["Brink"])
    assert alerts["Half"].timings.model_dump() == {
        "tried": 8,
        "fired": 8,
        "caught": 8,
        "earliest_seconds": 4501,
        "latest_seconds": 4501 + 22.5 + 30,
    }


@pytest.mark.parametrize(
    ("name", "expression", "wait"),
    [
        # The last scrape that is in time at every timing comes 59 s before the crash, at 542 MB.
        # A hundredth of the leak's 600 MB is kept in hand, for the error of its measured slope.
        ("Brink", f"{USED} > 0.89", "0s"),
        ("TooHigh", f"{BYTES} > 5.3e8", "0s"),
        ("Flipped", f"530 * 1000^2 < {BYTES}", "0s"),
        ("WaitsTooLong", HALF, "3m"),
        ("Equal", f"({BYTES} > bool 3e8) == 1", "3m"),
        # The healthy process holds 1 MB, which is 977 times 2^10.
        ("Low", f'{BYTES}{{pod!="#1"}} > 980 * 2^10', "0s"),
    ],
)
def test_the_nearest_rule_that_is_always_caught_is_suggested(alerts, name, expression, wait):
    suggestion = alerts[name].suggestion
    assert (suggestion.expr, suggestion.wait) == (expression, wait)
    assert suggestion.lead_seconds > 15


def test_where_no_threshold_would_do_that_is_said(alerts):
    assert alerts["Young"].suggestion is None
    assert "no nearby rule was found" in alerts["Young"].why
    assert alerts["Half"].suggestion is None


def test_an_alert_with_less_than_the_least_lead_is_late_and_its_suggestion_is_not():
    result, *_ = backtest_of(rule_set([alert("Waits", HALF, "2m")]), min_lead=200)
    assert result.alerts[0].outcome == "late"
    assert result.alerts[0].suggestion.lead_seconds > 200


def test_with_no_crash_the_timeline_outlasts_the_longest_wait():
    rules = rule_set([alert("Patient", "timestamp(up) > 4200", "2h")])
    result, *_ = backtest_of(rules, leak=0, scrape_interval=120)
    assert result.crash_seconds is None
    assert by_name(result)["Patient"].fired_seconds == pytest.approx(4200 + 7200, abs=240)


def test_a_timeline_of_years_is_refused_with_the_flags_that_shorten_it():
    with pytest.raises(BadInputError, match=r"1157 d long, .* --scrape-interval"):
        backtest_of(rule_set([alert("Half", HALF)]), cliff=10**8)
