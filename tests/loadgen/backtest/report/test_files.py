"""The files of a backtest."""

import json
import time
from xml.etree import ElementTree

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families

import tensorsoak_judge
from support.backtest import BYTES, alert, backtest_of, rule_set
from support.browser import open_page
from tensorsoak_loadgen.backtest.report.files import write_files
from tensorsoak_loadgen.backtest.requirements import AlertRequirements
from tensorsoak_loadgen.backtest.result import BacktestResult

MARKUP = '<img src=x onerror="alert(1)"> & more'
COMMAND = ["tensorsoak", "backtest", "leak", "--out", "there", "--overwrite"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("backtest")
    rules = rule_set([alert("Growing", f"{BYTES} > 3e8"), alert("Down", "up == 0")])
    write_files(out, *backtest_of(rules, job=MARKUP), AlertRequirements(), COMMAND)
    return out


def test_result_json_and_junit_tell_the_same(folder):
    result = json.loads((folder / "result.json").read_text())
    assert (result["fault_seconds"], result["crash_seconds"]) == (4200, 4800)
    assert [(a["name"], a["outcome"], a["lead_seconds"]) for a in result["alerts"]] == [
        ("Growing", "caught", 284),
        ("Down", "late", -16),
    ]
    suite = ElementTree.parse(folder / "junit.xml").find("testsuite")
    assert [suite.get(total) for total in ("tests", "failures", "skipped")] == ["3", "0", "1"]


def test_a_result_reads_its_own_json(folder):
    text = (folder / "result.json").read_text()
    assert BacktestResult.model_validate_json(text).to_json() == text.strip()


@pytest.mark.slow
def test_the_judge_finds_the_leak_and_the_crash_in_the_metrics(folder):
    judgement = tensorsoak_judge.judge(folder / "metrics.om", only=[BYTES])
    assert judgement.diagnosis == "crash"
    assert [found.verdict for found in judgement.series] == ["leak"]


def test_the_metrics_end_now_and_hold_what_the_rules_wrote(folder):
    lines = (folder / "metrics.om").read_text().splitlines(keepends=True)
    # The parser is slow, and the exporters' series are written as the service's are.
    text = "".join(line for line in lines if not line.startswith(("container_", "kube_", "node_")))
    families = text_string_to_metric_families(text)
    samples = {family.name: family.samples for family in families}
    last = max(float(sample.timestamp) for each in samples.values() for sample in each)
    assert 0 <= time.time() - last < 120
    assert {s.labels["alertname"] for s in samples["ALERTS"]} == {"Growing", "Down"}
    since = samples["ALERTS_FOR_STATE"][0]
    assert since.value == float(since.timestamp)
    first = samples["process_start_time_seconds"][0]
    assert float(first.timestamp) - first.value == pytest.approx(1)
    assert first.labels["job"] == MARKUP


@pytest.mark.slow
def test_the_report_opens_with_the_rules_and_draws_each_bar_against_the_crash(folder):
    with open_page(viewport={"width": 1280, "height": 900}) as page:
        page.goto((folder / "report.html").as_uri())
        page.wait_for_selector(".chart .plot-container")

        def left(row, part):
            rows = page.locator(".bars").first.locator(".row", has_text=row)
            return rows.locator(part).first.bounding_box()["x"]

        assert left("Growing", "hr.fault") < left("Growing", "i") < left("Growing", "hr.crash")
        assert left("Down", "i") > left("Down", "hr.crash")
        assert page.locator(".bars").first.locator(".hatched i").count() == 2
        assert MARKUP in page.inner_text("header")
        assert f"{BYTES} > 3e8" in page.locator("section").first.inner_text()
        assert page.inner_text("#command") == "tensorsoak backtest leak"
        bar = page.locator(".track i").first
        assert bar.evaluate("bar => getComputedStyle(bar).printColorAdjust") == "exact"
        page.set_viewport_size({"width": 390, "height": 900})
        page.wait_for_function("() => document.documentElement.scrollWidth <= 390")
        assert page.errors == []
