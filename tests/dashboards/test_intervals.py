"""The rules that are generated for a scrape interval keep their promises at that interval."""

import re

import pytest
import yaml
from promtool import Case, generated, promtool, verify
from service_model import (
    DROPPED,
    FUNCTION_CACHE,
    HALF,
    MODEL_RELOAD,
    OWNERLESS,
    change,
    reset,
    restart,
    scrapes,
    wrap_in,
)

from tensorsoak.dashboards.rules import rules_yaml

pytestmark = pytest.mark.slow

MINUTE, HOUR = 60, 3600
ROOMY = 2**40
LEAKS = {
    "rollover": ({"next_id": -HALF}, "NativeLeak"),
    "ownerless_handles": ({"gains": OWNERLESS}, "NativeLeak"),
    "dropped_tensors": ({"gains": DROPPED}, "LogicalLeak"),
    "function_cache": ({"gains": FUNCTION_CACHE}, "NativeBytesLeak"),
    "model_reload": ({"gains": MODEL_RELOAD}, "HostLeak"),
}
WRAP = "WrapApproaching WrapImminent"
# What a real tfjs-node process can know.
TFJS = re.compile(
    r"up|process_.*|tensorsoak_(info|logical_tensors|native_tensors|next_id|ids_until_wrap"
    r"|handles_allocated_total)"
)

each_interval = pytest.mark.parametrize("every", [1, 15, 30, 60])


def scraped(script, seconds, every, phase=0, lossy=False):
    """By the second. Rules are evaluated at multiples of `every`, and scrapes are `phase` later."""
    return [
        None if t % every != phase else {("up", ""): 0} if lossy and t // every % 4 == 3 else scrape
        for t, scrape in enumerate(scrapes(script, seconds))
    ]


def check(folder, cases, every, **options):
    verify(folder, cases, evaluate_every=every, rules=generated(folder, every), **options)


@each_interval
def test_each_leak_is_caught_after_six_scrapes_or_30_s_wherever_they_fall(tmp_path, every):
    due, cases = max(30, 6 * every), {}
    # A scrape just after an evaluation waits longest, and so does a leak too young for a scrape.
    for phase in {0, 1 % every, every // 2}:
        for start in {2 * every + phase + offset for offset in (0, every // 2, max(0, every - 6))}:
            for name, (fault, alert) in LEAKS.items():
                script = {start: change(limit=ROOMY, **fault), start + due: reset()}
                run = scraped(script, start + due, every, phase)
                cases[f"{name} {phase} {start}"] = Case(run, {start: "", start + due: alert})
    check(tmp_path, cases, every)


@each_interval
def test_the_wrap_warnings_come_within_an_interval_of_their_time(tmp_path, every):
    due, cases = 5 * every, {}
    for left, before, after in [
        (6 * HOUR, "", "WrapApproaching"),
        (30 * MINUTE, "WrapApproaching", WRAP),
    ]:
        run = scraped({0: wrap_in(left + due - 0.5)}, due + 2 * every, every, phase=every // 2)
        cases[str(left)] = Case(run, {due - 1: before, due + every: after})
    check(tmp_path, cases, every)


@pytest.mark.parametrize("lossy", [False, True], ids=["whole", "lossy"])
@pytest.mark.parametrize("every", [pytest.param(1, marks=pytest.mark.slow), 15, 30, 60])
def test_a_leak_alert_states_the_true_rate_and_outlasts_alertmanagers_waits(tmp_path, every, lossy):
    """Alertmanager waits 30 s for a new group, and 5 minutes for one that it has sent."""
    end = every + max(30, 6 * every) + every // 2
    held = end + 5 * MINUTE + 30
    endings = {"stops": change(gains=None), "restarts": restart(), "is reset": reset()}
    cases = {
        name: Case(
            scraped(
                {every: change(gains=OWNERLESS, limit=ROOMY), end: ending}, held, every, 0, lossy
            ),
            {end + every * 2: "NativeLeak" + " Restarting" * (name == "restarts")},
        )
        for name, ending in endings.items()
    }
    labels = {"job": "tensorsoak", "severity": "critical", "signal": "native_excess"}
    firing = [
        {
            "exp_labels": labels | {"instance": name},
            "exp_annotations": {
                "summary": "Native tensors outgrow logical ones.",
                "description": f"{name} gains 700 native tensors a second"
                " that the host does not know of.",
                "runbook": "runbook.md#tensorsoaknativeleak",
            },
        }
        for name in endings
    ]
    alerts = [
        {"eval_time": f"{second}s", "alertname": "TensorsoakNativeLeak", "exp_alerts": firing}
        for second in (end - 1, end + every, end + 2 * every, held)
    ]
    check(tmp_path, cases, every, alerts=alerts)


def test_a_leak_alert_ends_some_minutes_after_the_leak(tmp_path):
    run = scrapes({0: change(gains=OWNERLESS), 90: change(gains=None)}, 9 * MINUTE, 15)
    cases = {"a": Case(run, {90: "NativeLeak", 9 * MINUTE: ""})}
    verify(tmp_path, cases, every=15, rules=generated(tmp_path, 15))


@pytest.mark.parametrize(
    ("every", "too_sparse"), [(1, (30, 60)), (15, (30, 60, 300)), (60, (120, 240))]
)
def test_an_alert_says_when_the_samples_are_too_sparse(tmp_path, every, too_sparse):
    end = max(150, 20 * every)
    cases = {
        f"every {actual} s": Case(scraped({}, end, actual), {end: "ScrapesTooSparse"})
        for actual in too_sparse
    }
    cases["as expected"] = Case(scraped({}, end, every, lossy=True))
    outage = max(35, 5 * every)
    cases["an outage"] = Case(
        scraped({7 * every: change(up=False), 7 * every + outage: change(up=True)}, end, every),
        {7 * every + outage - 1: "TargetDown"},
    )
    check(tmp_path, cases, every)


@each_interval
def test_a_process_that_exports_only_counts_and_its_counter_is_watched_too(tmp_path, every):
    start, due = 3 * every, max(30, 6 * every)

    def case(fault, firing):
        run = scraped({start: fault}, start + due, every)
        return Case(
            [s and {k: v for k, v in s.items() if TFJS.fullmatch(k[0])} for s in run], firing
        )

    cases = {
        "healthy": case(change(), {}),
        "idle": case(change(stalled=True), {}),
        "cured": case(wrap_in(5, policy="fixed"), {}),
        "forecast": case(wrap_in(20 * MINUTE), {start + every: WRAP}),
        "rollover": case(change(next_id=-HALF, limit=ROOMY), {start + due: "NativeLeak"}),
        "dropped": case(change(gains=DROPPED, limit=ROOMY), {start + due: "LogicalLeak"}),
        "bytes": case(change(gains=FUNCTION_CACHE, limit=ROOMY), {start + due: "HostLeak"}),
    }
    check(tmp_path, cases, every)


@pytest.mark.parametrize("every", [0.25, 1, 2.5, 15, 60, 240])
def test_any_interval_gives_valid_groups_that_mimir_takes_and_one_pass_backfills(tmp_path, every):
    assert "SUCCESS" in promtool("check", "rules", "--lint-fatal", *generated(tmp_path, every))
    groups = yaml.safe_load(rules_yaml(scrape_interval=every))["groups"]
    assert max(len(group["rules"]) for group in groups) <= 20
    names = [rule["alert"] for group in groups for rule in group["rules"] if "alert" in rule]
    assert len(names) == len(set(names))
    recorded = [rule for group in groups for rule in group["rules"] if "record" in rule]
    assert {rule["record"] for rule in recorded} == {
        "tensorsoak:level",
        "tensorsoak:ids_until_harm",
        "tensorsoak:handles_per_second",
        "tensorsoak:runner_seen_timestamp_seconds",
    }
    assert not any("tensorsoak:" in rule["expr"] for rule in recorded)
