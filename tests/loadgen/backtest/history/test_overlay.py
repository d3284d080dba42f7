"""A leak of 1 MB a second over a pod that holds 3 GB of its 4 GB, in a history of three hours."""

import numpy as np
import pytest

from support.backtest import (
    EPOCH,
    alert,
    by_name,
    history_config,
    history_file,
    rule_set,
    try_rules,
    unheard,
)
from tensorsoak_judge.model import join_name
from tensorsoak_judge.support import BadInputError
from tensorsoak_loadgen.backtest.history import overlay
from tensorsoak_loadgen.backtest.history.container import find_container
from tensorsoak_loadgen.backtest.history.reader import read_history

TIMES = np.arange(0, 3 * 3600 + 1, 30)
CRASH = 2 * 3600
WORKING_SET, LIMIT = "container_memory_working_set_bytes", "kube_pod_container_resource_limits"
RESTARTS = "kube_pod_container_status_restarts_total"
USED = f'{WORKING_SET}{{container="app"}} / on (pod, container) {LIMIT}'
RULES = [
    alert("Nearly", f"{USED} > 0.9", "1m"),
    alert("Jumpy", f"{USED} > 0.8"),
    alert("WholePod", f'{WORKING_SET}{{container=""}} > 3.7e9'),
    alert("Sidecar", f'{WORKING_SET}{{container="proxy"}} > 2e8'),
    alert("Restarted", f"increase({RESTARTS}[5m]) > 0"),
    alert("Killed", 'kube_pod_container_status_last_terminated_reason{reason="OOMKilled"}'),
    alert("Fresh", "time() - process_start_time_seconds < 300"),
    alert("Dropped", f"{WORKING_SET} / container_spec_memory_limit_bytes > 0.9"),
]


def pod(name, times=TIMES):
    app = {"pod": name, "container": "app"}
    held = np.where((times > 1000) & (times < 1100), 3.4e9, 3e9)
    return [
        (WORKING_SET, app, times, held),
        (WORKING_SET, {"pod": name, "container": "proxy"}, times, 1e8),
        (WORKING_SET, {"pod": name}, times, held + 1e8),
        ("process_start_time_seconds", app, times, EPOCH - 9000),
        (RESTARTS, app, times, 0),
        (LIMIT, app | {"resource": "memory"}, times, 4e9),
    ]


def overlaid(tmp_path, series, labels=None, limit=None, rules=RULES, rate=1e6, range=None):
    rules = rule_set(rules)
    config = history_config(history_file(tmp_path / "history.om", series), labels, range)
    history = read_history(config, rules, overlay.NEEDED, unheard)
    container = find_container(history, limit)
    seconds = (container.limit - container.baseline) / rate
    return overlay.overlay(history, container, seconds, lambda s: rate * s, 300), rules


@pytest.mark.slow
def test_the_leads_agree_with_arithmetic_and_the_history_is_the_control(tmp_path):
    result, *_ = try_rules(*overlaid(tmp_path, pod("a") + pod("b"), {"pod": "a"}))
    assert (result.fault_seconds, result.crash_seconds) == (CRASH - 1000, CRASH)
    found = {a.name: (a.outcome, a.lead_seconds, a.false_pages) for a in result.alerts}
    # An evaluation comes 15 s after its scrape, and the first scrape after 90% is 390 s early.
    assert found == {
        "Nearly": ("caught", 390 - 15 - 60, 0),
        "Jumpy": ("noisy", 780 - 15, 1),
        "WholePod": ("caught", 390 - 15, 0),
        "Sidecar": ("silent", None, 0),
        "Restarted": ("late", -45, 0),
        "Killed": ("late", -45, 0),
        "Fresh": ("late", -45, 0),
        "Dropped": ("no_data", None, 0),
    }
    # The history's own peak is 85%, for 60 s.
    suggestion = by_name(result)["Jumpy"].suggestion
    assert (suggestion.expr, suggestion.wait) == (f"{USED} > 0.86", "0s")


@pytest.mark.slow
@pytest.mark.parametrize("phase", [0, 14])
def test_a_kill_is_in_time_at_no_timing_wherever_its_exporter_is_scraped(tmp_path, phase):
    counters = {RESTARTS: {"container": "app"}, "container_oom_events_total": {}}
    series = [(name, {"pod": "a"} | own, TIMES + phase, 0) for name, own in counters.items()]
    series += [each for each in pod("a") if each[0] != RESTARTS]
    rules = [alert("Counted", f"increase({name}[5m]) > 0") for name in counters]
    result, *_ = try_rules(*overlaid(tmp_path, series, rules=rules))
    assert [(each.timings.fired, each.timings.caught) for each in result.alerts] == [(8, 0)] * 2


def test_a_crash_changes_a_historys_series_as_it_does_the_typical_clusters(tmp_path):
    app, status = {"pod": "a", "container": "app", "node": "n"}, "kube_pod_container_status_"
    # Each one's value while healthy, and 30 s before the crash, at it, and 30 s after it.
    expected = [
        (WORKING_SET, app, 3e9, [3.97e9, 3e9, 3e9]),
        ("process_resident_memory_bytes", app, 2e9, [2.97e9, np.nan, 2e9]),
        ("process_start_time_seconds", app, EPOCH, [EPOCH, np.nan, EPOCH + CRASH + 10]),
        ("up", app, 1, [1, 0, 1]),
        (RESTARTS, app, 2, [2, 2, 3]),
        (f"{status}running", app, 1, [1, 0, 1]),
        (f"{status}last_terminated_reason", app | {"reason": "Error"}, 1, [1, 1, np.nan]),
        (f"{status}last_terminated_exitcode", app, 1, [1, 1, 137]),
        ("kube_pod_status_ready", {"pod": "a", "condition": "false"}, 0, [0, 1, 0]),
        ("node_memory_MemFree_bytes", {"node": "n"}, 5e8, [0, 5e8, 5e8]),
        ("node_vmstat_oom_kill", {"node": "n"}, 4, [4, 5, 5]),
        ("node_vmstat_oom_kill", {"node": "other"}, 4, [4, 4, 4]),
    ]
    series = [(metric, labels, TIMES, healthy) for metric, labels, healthy, _ in expected]
    rules = [alert("Any", " or ".join(metric for metric, *_ in expected))]
    incident, _ = overlaid(tmp_path, series, limit=4 * 10**9, rules=rules)
    found = {one.name: one.samples[1][abs(TIMES - CRASH) <= 30] for one in incident.series}
    for metric, labels, _, values in expected:
        np.testing.assert_array_equal(found[join_name(metric, labels)], values, metric)


def test_a_series_that_a_real_leak_might_move_and_the_overlay_does_not_has_a_caveat(tmp_path):
    others = ["container_memory_failcnt", f"pod:{WORKING_SET}:sum", "kube_pod_info"]
    series = [*pod("a"), *((metric, {"pod": "a"}, TIMES, 1) for metric in others)]
    incident, _ = overlaid(tmp_path, series, rules=[alert("Any", " or ".join(others))])
    assert [one.metric for one in incident.series if one.caveat] == others[:2]


def test_a_crash_adds_no_series_of_an_exporter_that_the_history_lacks(tmp_path):
    incident, _ = overlaid(tmp_path, pod("a")[:3], limit=4 * 10**9)
    assert {one.metric for one in incident.series} == {WORKING_SET}


def test_a_given_limit_replaces_the_historys_so_that_a_ratio_is_not_flattered(tmp_path):
    incident, _ = overlaid(tmp_path, pod("a"), limit=5 * 10**9)
    assert incident.fault == CRASH - 2000
    # A limit that changed at the fault would itself set off an alert on the ratio.
    for series in (incident.series, incident.control):
        (limit,) = (one for one in series if one.metric == LIMIT)
        assert set(limit.samples[1]) == {5e9}


def test_a_peak_of_the_pods_own_brings_the_crash_forward(tmp_path):
    held = np.where(TIMES == CRASH - 300, 3.5e9, 3e9)
    incident, _ = overlaid(tmp_path, [(WORKING_SET, {"pod": "a"}, TIMES, held)], limit=4 * 10**9)
    assert incident.crash == CRASH - 300


@pytest.mark.parametrize(
    ("series", "settings", "message"),
    [
        (pod("a") + pod("b"), {}, "select 2 pods.* --label"),
        (pod("a"), {"labels": {"pod": "z"}}, "--label pod=z selects no series"),
        (pod("a") + pod("b", TIMES[:9]), {"labels": {"pod": "b"}}, "--label is not running"),
        (pod("a")[:-1], {}, "no memory limit .* --memory-limit"),
        (pod("a"), {"limit": 10**9}, "higher --memory-limit"),
        (pod("a"), {"rate": 1e4}, "longer --range"),
        # What comes before --range is read only to fill the rules' windows.
        (pod("a"), {"range": 3300}, "longer --range"),
        (pod("a"), {"range": 4200}, "longer --range"),
        (pod("a", TIMES[:99]), {}, "longer --range"),
    ],
)
def test_what_cannot_be_overlaid_is_refused_with_the_flag_to_change(
    tmp_path, series, settings, message
):
    with pytest.raises(BadInputError, match=message):
        overlaid(tmp_path, series, **settings)
