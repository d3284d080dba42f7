"""The alert rules, under `promtool test rules`. In a lossy run every fourth scrape fails."""

import csv
import re

import pytest
import yaml
from promtool import Case, generated, promtool, verify
from service_model import (
    DROPPED,
    FUNCTION_CACHE,
    HALF,
    MB,
    MODEL_RELOAD,
    OWNERLESS,
    change,
    collide,
    reset,
    restart,
    scrapes,
    wrap_in,
)

from support.processes import DATA, ROOT
from support.prometheus import RULES

DOCS = ROOT / "docs/monitoring.md"
MINUTE, HOUR = 60, 3600
WRAP = "WrapApproaching WrapImminent"
LEAKS = {
    "LogicalLeak": DROPPED,
    "NativeLeak": OWNERLESS,
    "NativeBytesLeak": FUNCTION_CACHE,
    "HostLeak": MODEL_RELOAD,
}
GROUPS = yaml.safe_load(RULES.read_text())["groups"]
ALERTS = [rule for group in GROUPS for rule in group["rules"] if "alert" in rule]


@pytest.mark.parametrize(("every", "seconds"), [(1, 90), (15, 120), (30, 600), (60, 1200)])
@pytest.mark.slow
def test_nothing_fires_without_a_fault_though_every_fourth_scrape_fails(tmp_path, every, seconds):
    at = max(15, every)
    scripts = {
        "healthy": {},
        "warm-up": {t * every: change(base_bytes=(70 + t) * MB) for t in range(1, 9)},
        "one step": {at: change(logical=5000, native=9000, native_bytes=200 * MB)},
        "one step on the host": {at: change(host_bytes=600 * MB)},
        "reset": {at: reset(), 3 * at: reset()},
        "pause": {at: change(state="paused"), seconds - 2 * at: change(state="running")},
        "a step every 5 s": {0: change(rate=1)},
        "one more lost scrape": {5 * every: change(up=False), 6 * every: change(up=True)},
        "wrap under fixed": {at: wrap_in(10, policy="fixed")},
        "zero under fixed": {at: change(policy="fixed", next_id=-200_000)},
        "wrap under workaround": {at: wrap_in(10, policy="workaround")},
        "wrap under wide": {at: wrap_in(10, policy="wide")},
        "pool": {at: reset(policy="pool")},
        # A period close to a divisor of the scrape interval looks like a slow ramp.
        **{f"sawtooth of {s} s": {at: change(sawtooth_seconds=s)} for s in (0.99, 1.98, 2.13, 2.2)},
    }
    cases = {name: Case(scrapes(s, seconds, every, lossy=True)) for name, s in scripts.items()}
    cases["no scrape fails"] = Case(scrapes({}, seconds, every))
    verify(tmp_path, cases, every=every, rules=generated(tmp_path, every))


@pytest.mark.slow
def test_each_leak_fires_only_its_own_alert_and_a_reset_does_not_take_it_back(tmp_path):
    cases = {}
    for alert, gains in LEAKS.items():
        script = {5: change(gains=gains), 44: reset()}
        firing = {25: "", 35: alert, 79: alert}
        cases[alert] = Case(scrapes(script, 80, lossy=True), firing)
    cases["one leak, then another"] = Case(
        scrapes({5: change(gains=DROPPED), 44: reset(gains=FUNCTION_CACHE)}, 80, lossy=True),
        {40: "LogicalLeak", 79: "LogicalLeak NativeBytesLeak"},
    )
    cases["a leak right after memory was freed"] = Case(
        scrapes({0: change(native=10**6), 20: reset(gains=OWNERLESS)}, 80), {50: "NativeLeak"}
    )
    verify(tmp_path, cases)


@pytest.mark.parametrize("lossy", [False, True], ids=["whole", "lossy"])
def test_a_rollover_is_forecast_then_caught_within_30_s_and_before_the_cliff(tmp_path, lossy):
    # The wrap is at 10 s. 1 GiB at 19 MB/s lasts 56.5 s, and is half gone after 28.3 s.
    firing = {
        4: "",
        6: WRAP,
        12: "",
        36: "NativeLeak",
        42: "NativeLeak MemoryLimitNear",
        65: "NativeLeak MemoryLimitNear",
        68: "NativeLeak MemoryLimitNear TrainingFailed",
    }
    restarted = {second: f"{names} Restarting" for second, names in firing.items()}
    before = change(handles=10**9, next_id=-(10**9), native=10**5, native_bytes=100 * MB)
    cases = {
        "first run": Case(
            scrapes({5: wrap_in(5), 72: reset()}, 75, lossy=lossy),
            firing | {75: "NativeLeak MemoryLimitNear"},
        ),
        "restarted": Case(
            scrapes({0: before, 2: restart(), 5: wrap_in(5)}, 70, lossy=lossy), restarted
        ),
    }
    verify(tmp_path, cases)


def test_tensors_uploaded_on_first_use_are_no_leak_and_hide_no_rollover(tmp_path):
    uploads = {"native": 250, "native_bytes": 2 * MB}

    def case(preloaded, script, firing):
        start = {0: change(logical=preloaded, gains=uploads, limit=2**33)}
        return Case(scrapes(start | script, 70, lossy=True), firing)

    cases = {
        "all are uploaded": case(10_000, {40: change(gains=None)}, {}),
        "cured, past the wrap": case(10**7, {5: change(policy="fixed", next_id=-HALF)}, {}),
        "rollover": case(10**7, {30: change(next_id=-HALF)}, {29: "", 60: "NativeLeak"}),
        "growth past the logical count": case(10_000, {}, {45: "", 70: "NativeLeak"}),
    }
    verify(tmp_path, cases)


def test_hours_of_slow_uploads_are_no_faint_leak(tmp_path):
    script = {0: change(logical=24_000, gains={"native": 5}), 80 * MINUTE: change(gains=None)}
    cases = {"a": Case(scrapes(script, 90 * MINUTE, 60))}
    verify(tmp_path, cases, every=60, rules=generated(tmp_path, 60))


@pytest.mark.slow
def test_the_other_alerts_fire_and_clear(tmp_path):
    collision = "OrphanedTensors LifetimeErrors TrainingFailed"
    scripts = {
        "collision": (
            {5: collide(), 12: reset()},
            {4: "", 6: collision, 12: "LifetimeErrors", 66: ""},
        ),
        "error before the first scrape": (
            {0: restart(state="failed", kernel=1)},
            {1: "LifetimeErrors TrainingFailed", 66: "TrainingFailed"},
        ),
        "old error": ({0: change(kernel=1)}, {}),
        "stall": (
            {5: change(stalled=True), 40: change(stalled=False)},
            {20: "", 28: "TrainingStalled", 42: ""},
        ),
        "stall after a restart": (
            {5: restart(stalled=True)},
            {6: "Restarting", 28: "Restarting TrainingStalled"},
        ),
        "down": ({5: change(up=False), 40: change(up=True)}, {30: "", 36: "TargetDown", 40: ""}),
        "wrap averted by a patch": ({0: wrap_in(600), 8: change(policy="fixed")}, {6: WRAP, 8: ""}),
        "wrap averted by pool": ({0: wrap_in(600), 8: reset(policy="pool")}, {6: WRAP, 8: ""}),
    }
    cases = {
        name: Case(scrapes(script, 66, lossy=True), firing)
        for name, (script, firing) in scripts.items()
    }
    verify(tmp_path, cases)


def test_the_forecast_counts_to_where_each_policy_is_harmed(tmp_path):
    def case(policy, next_id, ids_left, firing, rate=20_000):
        seconds = (
            'round(tensorsoak:ids_until_harm{instance="$instance"} / tensorsoak:handles_per_second)'
        )
        script = {0: change(policy=policy, next_id=next_id, rate=rate)}
        return Case(scrapes(script, 5), {5: firing}, [(5, seconds, round(ids_left / rate) - 5)])

    cases = {"legacy, back to 0": case("legacy", -(10**7), 10**7, WRAP)}
    for minutes, firing in {
        361: "",
        359: "WrapApproaching",
        31: "WrapApproaching",
        29: WRAP,
    }.items():
        ids = minutes * MINUTE * 20_000
        cases[f"legacy {minutes}"] = case("legacy", HALF - ids, ids, firing)
        cases[f"workaround {minutes}"] = case("workaround", -ids, ids, firing)
    cases["a whole lap"] = case("workaround", 100, 2**32 - 100, "WrapApproaching", rate=10**6)
    verify(tmp_path, cases)


@pytest.mark.slow
def test_the_default_rules_still_catch_the_faults_with_a_scrape_every_15_s(tmp_path):
    def case(script, firing):
        return Case(scrapes(script, 120, 15), firing)

    cases = {
        alert: case({15: change(gains=gains, limit=2**33)}, {15: "", 30 + 24: alert})
        for alert, gains in LEAKS.items()
    }
    cases["rollover"] = case({0: wrap_in(30, limit=2**33)}, {16: WRAP, 31: "", 120: "NativeLeak"})
    cases["stall"] = case({15: change(stalled=True)}, {55: "TrainingStalled"})
    cases["down"] = case({15: change(up=False)}, {46: "TargetDown"})
    cases["collision"] = case(
        {45: collide()}, {60: "OrphanedTensors LifetimeErrors TrainingFailed"}
    )
    verify(tmp_path, cases, every=15, evaluate_every=1)


@pytest.mark.slow
def test_a_faint_leak_is_caught_over_the_long_window(tmp_path):
    def case(script, firing):
        return Case(scrapes(script, 100 * MINUTE, 30, lossy=True), firing)

    cases = {
        alert: case(
            {0: change(gains={k: v / 100 for k, v in gains.items()}), 90 * MINUTE: reset()},
            {55 * MINUTE: "", 80 * MINUTE: alert, 100 * MINUTE: ""},
        )
        for alert, gains in LEAKS.items()
    }
    cases["one step"] = case({10 * MINUTE: change(host_bytes=600 * MB)}, {})
    cases["restart"] = case({MINUTE: restart()}, {4 * MINUTE: "Restarting", 8 * MINUTE: ""})
    steps = {n * 25 * MINUTE + MINUTE: change(host_bytes=(n + 1) * 100 * MB) for n in range(2)}
    cases["a warm-up and a later step"] = case(steps, {})
    cases["a count's step hides a faint leak only for a while"] = case(
        {0: change(gains={"host_bytes": 30_000}), 25 * MINUTE: change(logical=5000, native=5000)},
        {70 * MINUTE: "HostLeak"},
    )
    # 30 kB/s uses the last 54 MB in 30 minutes, which is so from the 67th minute.
    cases["creeping up to the limit"] = case(
        {0: change(native_bytes=900 * MB, gains={"native_bytes": 30_000}), 90 * MINUTE: reset()},
        {60 * MINUTE: "", 72 * MINUTE: "NativeBytesLeak MemoryLimitNear"},
    )
    cases["full, but hours from the limit"] = case(
        {0: change(native_bytes=600 * MB, gains={"native_bytes": 30_000})},
        {80 * MINUTE: "NativeBytesLeak"},
    )
    verify(tmp_path, cases, every=30, evaluate_every=MINUTE, rules=generated(tmp_path, 30))


@pytest.mark.slow
def test_a_reset_after_a_faint_leak_blames_no_bytes_and_leaves_the_true_rate(tmp_path):
    script = {0: change(gains={k: v / 100 for k, v in OWNERLESS.items()}), 72 * MINUTE: reset()}
    cases = {"a": Case(scrapes(script, 79 * MINUTE, 15), {71 * MINUTE: "NativeLeak"})}
    alerts = [native_leak_of(7, minute * MINUTE) for minute in (71, 77)]
    verify(tmp_path, cases, every=15, rules=generated(tmp_path, 15), alerts=alerts)


def native_leak_of(rate, second, instance="a", job="tensorsoak"):
    labels = {"job": job, "instance": instance, "severity": "critical", "signal": "native_excess"}
    annotations = {
        "summary": "Native tensors outgrow logical ones.",
        "description": f"{instance} gains {rate} native tensors a second"
        " that the host does not know of.",
        "runbook": "runbook.md#tensorsoaknativeleak",
    }
    firing = [{"exp_labels": labels, "exp_annotations": annotations}]
    return {"eval_time": f"{second}s", "alertname": "TensorsoakNativeLeak", "exp_alerts": firing}


def test_a_leak_in_a_level_that_another_rule_records_is_given_its_rate(tmp_path):
    run = [{("tensorsoak:level", 'signal="native_excess"'): 500 * second} for second in range(31)]
    cases, alerts = {"a": Case(run, {30: "NativeLeak"})}, [native_leak_of(500, 30, job="own")]
    verify(tmp_path, cases, job="own", alerts=alerts)


INCIDENT_RATE = 22_377
INCIDENT_WRAP = HALF // INCIDENT_RATE  # 26.7 hours


@pytest.mark.slow
def test_the_incident_at_true_scale_is_forecast_by_six_hours(tmp_path):
    # Each check reads the last evaluation before it, which is up to 5 minutes old.
    firing = {
        INCIDENT_WRAP - 6 * HOUR - MINUTE: "",
        INCIDENT_WRAP - 6 * HOUR + 5 * MINUTE: "WrapApproaching",
        INCIDENT_WRAP - 31 * MINUTE: "WrapApproaching",
        INCIDENT_WRAP - 25 * MINUTE: WRAP,
    }
    run = scrapes({0: change(rate=INCIDENT_RATE)}, INCIDENT_WRAP, 30)
    cases, rules = {"day two": Case(run, firing)}, generated(tmp_path, 30)
    verify(tmp_path, cases, every=30, evaluate_every=5 * MINUTE, rules=rules)


def test_the_incidents_last_minutes_are_caught_before_the_cliff(tmp_path):
    handles = (INCIDENT_WRAP - 30) * INCIDENT_RATE
    run = scrapes({0: change(rate=INCIDENT_RATE, handles=handles, next_id=handles)}, 85)
    firing = {
        29: WRAP,
        60: "NativeLeak MemoryLimitNear",
        85: "NativeLeak MemoryLimitNear TrainingFailed",
    }
    verify(tmp_path, {"day two": Case(run, firing)})


def test_the_docs_adapter_judges_recordings_of_real_tfjs_node(tmp_path):
    (adapter,) = re.findall(r"```yaml\n(groups:.*?)```", DOCS.read_text(), re.DOTALL)
    (tmp_path / "tfjs.yml").write_text(adapter)
    page = (DATA / "series/tfjs-node-scrape.prom").read_text()
    names = {
        "logical": "tfjs_logical_tensors",
        "native": "tfjs_native_tensors",
        "rss": "process_resident_memory_bytes",
    }
    assert all(f"\n{name} " in page for name in names.values())

    def recording(run):
        rows = csv.DictReader((DATA / f"series/tfjs-node-{run}.csv").read_text().splitlines())
        return [{(names[column], ""): float(row[column]) for column in names} for row in rows]

    ids = [HALF + (second - 10) * INCIDENT_RATE for second in range(20)]
    counter = [{("tfjs_next_id", ""): (id + HALF) % (2 * HALF) - HALF} for id in ids]
    cases = {
        "healthy": Case(recording("healthy")),
        "rollover": Case(recording("rollover"), {45: "", 45 + 30: "NativeLeak"}),
        "counter": Case(counter, {5: WRAP, 15: ""}),
    }
    verify(tmp_path, cases, rules=(tmp_path / "tfjs.yml", RULES), job="trainer")


def test_the_rules_are_blind():
    assert not re.search("tensorsoak_fault_|tensorsoak_events_total", RULES.read_text())


def test_the_trainers_rules_read_only_what_the_service_exports(service):
    exported = {name.partition("{")[0] for name in service.metrics()}
    trainers = [group for group in GROUPS if group["name"] != "tensorsoak-runner"]
    read = set(re.findall(r"\b(?:tensorsoak|process)_\w+", str(trainers)))
    assert len(read) > 10
    assert read <= exported


def test_promtool_finds_nothing_in_the_rules_or_the_metrics(service):
    assert "SUCCESS" in promtool("check", "rules", "--lint-fatal", RULES)
    assert promtool("check", "metrics", input=service.get("/metrics").text) == ""


@pytest.mark.parametrize("rule", ALERTS, ids=lambda rule: rule["alert"])
def test_each_alert_is_documented_and_points_to_its_runbook_entry(rule):
    name, severity = rule["alert"], rule["labels"]["severity"]
    assert rule["annotations"]["runbook"] == f"runbook.md#{name.lower()}"
    assert f"\n## {name}\n" in (ROOT / "docs/runbook.md").read_text()
    assert f"| `{name}` | {severity} |" in DOCS.read_text()
