"""A soak's files and text, from runs made by hand. tests/cli/test_soak.py has real ones."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from support.browser import open_page
from support.judgements import flat, judgement_of, one_leak
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_loadgen.scenario.loader import load_scenario
from tensorsoak_loadgen.scenario.model import POLICIES, Expectation
from tensorsoak_loadgen.soak import comparison, runner
from tensorsoak_loadgen.soak.evidence import Evidence, Outcome, Plan, Run, Soak
from tensorsoak_loadgen.soak.report import files as results
from tensorsoak_loadgen.soak.report.text import describe_run

PLAN = Plan("rollover", load_scenario("rollover"), [], ["tensorsoak", "soak", "rollover"])
CLEAN = Evidence(Expectation(), judgement_of([flat("rss")]))
LEAK = Evidence(Expectation(verdict="leak"), one_leak(left=60))


@pytest.fixture(scope="module")
def tab():
    with open_page(java_script_enabled=False) as page:
        yield page


def shown(tab, folder, run, plan=PLAN):
    results.write_run(folder, plan, run)
    tab.goto((folder / "report.html").as_uri())
    return tab.inner_text("header")


def colour(tab):
    border = tab.locator("header").evaluate("one => getComputedStyle(one).borderTopColor")
    red, green, _ = map(int, border[4:-1].split(","))
    return "green" if green > red else "amber" if green > red / 2 else "red"


def soak(monkeypatch, out, policies, overwrite=False):
    def play(rehearsal, *_):
        plan, policy = rehearsal.plan, rehearsal.policy
        if skip_reason := plan.scenario.skip_reason(policy):
            return Run(policy, Outcome.NOT_APPLICABLE, skip_reason, None)
        return Run(policy, Outcome.PASSED, "as expected", LEAK if policy == "legacy" else CLEAN)

    monkeypatch.setattr(comparison, "play", play)
    plans = [replace(PLAN, policies=policies)]
    runner.run_soak(Soak(plans, out=out, overwrite=overwrite), print, print)


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def test_an_interrupted_run_is_not_called_clean_anywhere(tab, tmp_path):
    run = Run("legacy", Outcome.INCONCLUSIVE, "the run was interrupted", CLEAN)
    headline = "Inconclusive: the run was interrupted."
    assert "clean" not in shown(tab, tmp_path, run).partition("Expected")[0]
    assert (tab.inner_text("h1"), colour(tab)) == (headline, "amber")
    assert tab.title().startswith("inconclusive")
    assert describe_run(PLAN, run).startswith(headline)
    assert "\nverdict: inconclusive\n" in describe_run(PLAN, run)
    assert json.loads((tmp_path / "result.json").read_text())["summary"].startswith(headline)


def test_a_clean_run_that_should_have_leaked_is_red_and_junit_has_the_text(tab, tmp_path):
    shown(tab, tmp_path, Run("legacy", Outcome.FAILED, "expected leak, but found clean", CLEAN))
    assert (tab.inner_text("h1"), colour(tab)) == ("Failed: expected leak, but found clean.", "red")
    failure = ElementTree.parse(tmp_path / "junit.xml").find(".//failure")
    assert "expected leak, but found clean" in failure.text


def test_a_report_describes_its_scenario_variant_and_settings(tab, tmp_path):
    evidence = replace(LEAK, settings={"memory_limit_bytes": 2**30, "rate": 20000.0})
    run = Run("legacy", Outcome.PASSED, "leak, as expected", evidence)
    header = shown(tab, tmp_path, run, replace(PLAN, variant="fixed"))
    assert PLAN.scenario.description in header
    assert ("rollover (variant fixed) under legacy" in header, colour(tab)) == (True, "green")
    cells = tab.get_by_role("table", name="Settings").locator("td").all_inner_texts()
    assert cells == ["20,000 IDs/s", "1 GiB"]


def test_a_patched_leak_is_told_and_marked(tab, tmp_path):
    run = Run("legacy", Outcome.PASSED, "clean", replace(CLEAN, before_patch=LEAK.judgement))
    header = shown(tab, tmp_path, run)
    assert tab.inner_text("h1") == "Until the patch: Host leak: rss grows."
    assert ("2 KiB/s" in header, "Meets the limit" in header) == (True, False)
    drawn = json.loads(tab.text_content(".figure script"))
    assert drawn["events"] == [{"x": 1740823200, "label": "leak begins"}]
    assert describe_run(PLAN, run).startswith("Until the patch: Host leak")


def test_one_report_compares_all_policies_and_links_to_each(monkeypatch, tab, tmp_path):
    soak(monkeypatch, tmp_path, POLICIES)
    tab.goto((tmp_path / "report.html").as_uri())
    assert tab.inner_text("h1") == "Host leak under legacy. Clean under workaround, fixed, wide."
    assert "pool has no counter to jump" in tab.inner_text("header")
    links = tab.get_by_role("link").evaluate_all("all => all.map(a => [a.innerText, a.href])")
    assert [policy for policy, _ in links] == list(POLICIES)
    for policy, address in links:
        assert address == (report := tmp_path / policy / "report.html").as_uri()
        assert f"under {policy}</title>" in report.read_text()


def test_a_comparison_that_was_cut_short_is_amber_and_has_no_dead_link(tab, tmp_path):
    runs = [Run("legacy", Outcome.PASSED, "", LEAK), Run("fixed", Outcome.INCONCLUSIVE, "", None)]
    results.write_comparison(tmp_path, PLAN, runs)
    tab.goto((tmp_path / "report.html").as_uri())
    assert (colour(tab), tab.get_by_role("link").all_inner_texts()) == ("amber", ["legacy"])


def test_overwrite_removes_the_earlier_runs_policies_and_nothing_else(monkeypatch, tmp_path):
    soak(monkeypatch, tmp_path / "wide", ["wide"])  # another run, that only shares the name
    soak(monkeypatch, tmp_path, ["legacy", "fixed", "pool"])
    (tmp_path / "fixed/notes.txt").write_text("mine")
    before = files_in(tmp_path)
    with pytest.raises(BadInputError, match="--overwrite"):
        soak(monkeypatch, tmp_path, ["legacy"])
    assert files_in(tmp_path) == before
    soak(monkeypatch, tmp_path, ["legacy"], overwrite=True)
    ours = ["junit.xml", "report.html", "result.json", "resume.json"]
    kept = ["fixed", "fixed/notes.txt", *ours, "wide", *(f"wide/{name}" for name in ours)]
    assert files_in(tmp_path) == kept
