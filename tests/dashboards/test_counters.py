"""`tensorsoak dashboards --counter`, under `promtool test rules`."""

import json

import pytest
import yaml
from promtool import Case, promtool, verify

from support.processes import run_cli

MINUTE, HOUR, EVERY = 60, 3600, 30
WRAP = "WrapApproaching WrapImminent"
OVERFLOWED = "CounterOverflowed"
RULES = "prometheus/rules.yml"


def written(folder, *counters, flags=()):
    options = [part for counter in counters for part in ("--counter", counter)]
    done = run_cli("dashboards", folder, "--scrape-interval", f"{EVERY}s", *options, *flags)
    assert done.returncode == 0, done.stderr
    return [folder / RULES]


def run(metric, value_at, minutes=20, started_at=lambda second: -HOUR, labels=""):
    """Every fourth scrape fails. With no `started_at`, there are no process metrics."""

    def scrape(second):
        start = {("process_start_time_seconds", ""): started_at(second)} if started_at else {}
        return {(metric, labels): value_at(second), **start}

    seconds = range(0, minutes * MINUTE + 1, EVERY)
    return [{} if index % 4 == 3 else scrape(second) for index, second in enumerate(seconds)]


def reaching(limit, seconds, pace=1000):
    return lambda second: limit + pace * (second - seconds)


def test_each_type_is_forecast_and_its_overflow_pages(tmp_path):
    rules = written(tmp_path, "ids=int32", "rows=uint32", "steps=float32", "seq=1000000")
    at = 10 * MINUTE + 10
    firing = {9 * MINUTE: WRAP, 11 * MINUTE: OVERFLOWED, 16 * MINUTE: OVERFLOWED}
    ids, rows = reaching(2**31, at), reaching(2**32, at)
    cases = {
        "int32": Case(run("ids", lambda t: (ids(t) + 2**31) % 2**32 - 2**31), firing),
        "uint32": Case(run("rows", lambda t: rows(t) % 2**32), firing),
        "with no process metrics": Case(run("rows", lambda t: rows(t) % 2**32, 20, None), firing),
        "float32": Case(run("steps", lambda t: min(2**24, reaching(2**24, at)(t))), firing),
        "a number": Case(run("seq", reaching(10**6, at, pace=10)), firing),
        "wrapped before the first scrape": Case(run("ids", reaching(-(10**9), 0)), {0: OVERFLOWED}),
        "six hours off": Case(
            run("rows", reaching(2**32, 6 * HOUR + at)),
            {9 * MINUTE: "", 12 * MINUTE: "WrapApproaching"},
        ),
        "half an hour off": Case(
            run("rows", reaching(2**32, 30 * MINUTE + at)),
            {9 * MINUTE: "WrapApproaching", 12 * MINUTE: WRAP},
        ),
    }
    verify(tmp_path, cases, every=EVERY, rules=rules, job="any")


def test_restarts_bursts_and_pauses_do_not_page(tmp_path):
    at, far = 10 * MINUTE, reaching(2**32, 24 * HOUR)

    def restarted(second):
        return -HOUR if second < at else at

    def after(before, later):
        return lambda second: before(second) if second < at else later(second - at)

    cases = {
        "from 0": run("rows", after(far, reaching(0, 0)), started_at=None),
        "from a checkpoint": run("rows", after(far, lambda t: far(t - HOUR)), started_at=None),
        "by way of 0": run("rows", after(far, lambda t: t and far(t)), started_at=None),
        "0 until it has loaded": run("rows", lambda t: far(t) if t > MINUTE else 0),
        "-1 until it starts": run("rows", after(lambda t: -1, reaching(0, 0))),
        "in bursts": run("rows", lambda t: far(t - t % (4 * MINUTE))),
        "standing near its limit": run("rows", lambda t: 2**32 - 1000),
    }
    cases = {name: Case(scrapes) for name, scrapes in cases.items()}
    cases["restarted just in time"] = Case(
        run("rows", after(reaching(2**32, at + 5), reaching(0, 0)), started_at=restarted),
        {9 * MINUTE: WRAP, 13 * MINUTE: ""},
    )
    verify(tmp_path, cases, every=EVERY, rules=written(tmp_path, "rows=uint32"), job="any")


def test_a_counter_that_moves_once_an_epoch_is_forecast(tmp_path):
    steady = reaching(2**24, 4 * HOUR, pace=100)
    epochs = run("steps", lambda t: steady(t - t % (20 * MINUTE)), minutes=70)
    rules = written(tmp_path, "steps=float32")
    cases = {"a": Case(epochs, {50 * MINUTE: "WrapApproaching", 70 * MINUTE: "WrapApproaching"})}
    verify(tmp_path, cases, every=EVERY, evaluate_every=MINUTE, rules=rules, job="any")


def test_a_selector_stays_text_and_is_held_to_the_job(tmp_path):
    stage = """a  "{{ .X }}" $job \\ é"""
    label = f"stage={json.dumps(stage, ensure_ascii=False)}"
    name = f"steps{{{label}}}"
    rules = written(tmp_path, f"{name}=int32", flags=["--job", "kiln", "--operator"])
    assert "SUCCESS" in promtool("check", "rules", "--lint-fatal", *rules)
    fired = {
        "exp_labels": {
            "job": "kiln",
            "instance": "a",
            "stage": stage,
            "counter": name,
            "severity": "critical",
        },
        "exp_annotations": {
            "summary": "A counter has wrapped, or frozen at its limit.",
            "description": f"The counter {name} of a has overflowed.",
            "runbook": "runbook.md#tensorsoakcounteroverflowed",
        },
    }
    check = {"eval_time": "1m", "alertname": f"Tensorsoak{OVERFLOWED}", "exp_alerts": [fired]}
    wrapped = run("steps", reaching(-(10**9), 0), 1, labels=label)
    cases = {
        "a": Case(wrapped, {60: OVERFLOWED}),
        "another stage": Case(run("steps", reaching(-(10**9), 0), 1, labels='stage="b"')),
    }
    verify(tmp_path, cases, every=EVERY, rules=rules, job="kiln", alerts=[check])
    verify(tmp_path, {"a": Case(wrapped)}, every=EVERY, rules=rules, job="another")

    assert "\n## TensorsoakCounterOverflowed\n" in (tmp_path / "runbook.md").read_text()
    manifest = yaml.safe_load((tmp_path / "kubernetes/prometheusrule.yml").read_text())
    assert manifest["spec"] == yaml.safe_load(rules[0].read_text())
    tile, *_ = json.loads((tmp_path / "grafana/counters.json").read_text())["panels"]
    assert "$job" not in tile["targets"][0]["expr"]


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--counter", "steps"], "int32, uint32, float32"),
        (["--counter", "steps=int33"], "int32, uint32, float32"),
        (["--counter", "rate(steps[1m])=int32"], "name one metric"),
        (["--counter", "steps offset 1h=int32"], "name one metric"),
        (["--counter", "train.steps=int32"], "name one metric"),
        (["--counter", "steps=int32", "--counter", "steps=uint32"], "two types"),
        (["--counter", 'steps{job="a"}=int32', "--job", "b"], "--job"),
    ],
)
def test_a_counter_that_cannot_be_watched_is_refused(tmp_path, flags, named):
    refused = run_cli("dashboards", tmp_path, *flags)
    assert (refused.returncode, list(tmp_path.iterdir())) == (2, [])
    assert named in refused.stderr
