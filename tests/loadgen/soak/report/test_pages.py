"""A soak's files and text, from runs made by hand. tests/cli/test_soak.py has real ones."""

import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from support.browser import open_page
from support.judgements import flat, judgement_of, one_leak
from support.soak_runs import loaded, soak_by_hand
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_judge.verdict import Forecast
from tensorsoak_loadgen.scenario.model import POLICIES, Expectation
from tensorsoak_loadgen.soak.config import SoakConfig
from tensorsoak_loadgen.soak.evidence import Evidence, ScoredRun
from tensorsoak_loadgen.soak.report.files import run_result, write_run
from tensorsoak_loadgen.soak.report.run import describe_run
from tensorsoak_loadgen.soak.results import RunOutcome
from tensorsoak_loadgen.soak.schedule import ScheduleEntry
from tensorsoak_loadgen.target.program import NodeProgram

ROLLOVER = loaded("rollover")
CLEAN = Evidence(Expectation(), judgement_of([flat("rss")]))
LEAK = Evidence(Expectation(verdict="leak"), one_leak(left=60))


@pytest.fixture(scope="module")
def tab():
    with open_page(java_script_enabled=False) as page:
        yield page


def scored(outcome, reason, evidence, scenario=ROLLOVER):
    return ScoredRun(
        ScheduleEntry(1, 0, scenario, "legacy", SoakConfig([scenario])), outcome, reason, evidence
    )


def shown(tab, folder, run):
    write_run(folder, run, run_result(run))
    tab.goto((folder / "report.html").as_uri())
    return tab.inner_text("header")


def colour(tab):
    border = tab.locator("header").evaluate("one => getComputedStyle(one).borderTopColor")
    red, green, _ = map(int, border[4:-1].split(","))
    return "green" if green > red else "amber" if green > red / 2 else "red"


def leak_under_legacy(policy):
    return LEAK if policy == "legacy" else CLEAN


def soak(out, policies, evidence_under=leak_under_legacy, **flags):
    return soak_by_hand([ROLLOVER], evidence_under, out=out, policies=policies, **flags)


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def test_an_interrupted_run_is_not_called_clean_anywhere(tab, tmp_path):
    run = scored(RunOutcome.INCONCLUSIVE, "the run was interrupted", CLEAN)
    headline = "Inconclusive: the run was interrupted."
    assert "clean" not in shown(tab, tmp_path, run).partition("Expected")[0]
    assert (tab.inner_text("h1"), colour(tab)) == (headline, "amber")
    assert tab.title().startswith("inconclusive")
    assert describe_run(run).startswith(headline)
    assert "\nverdict: inconclusive\n" in describe_run(run)
    assert json.loads((tmp_path / "result.json").read_text())["summary"].startswith(headline)


def test_a_clean_run_that_should_have_leaked_is_red_and_junit_has_the_text(tab, tmp_path):
    shown(tab, tmp_path, scored(RunOutcome.FAILED, "expected leak, but found clean", CLEAN))
    assert (tab.inner_text("h1"), colour(tab)) == ("Failed: expected leak, but found clean.", "red")
    failure = ElementTree.parse(tmp_path / "junit.xml").find(".//failure")
    assert "expected leak, but found clean" in failure.text


def test_a_report_describes_its_scenario_variant_and_settings(tab, tmp_path):
    evidence = replace(LEAK, settings={"memory_limit_bytes": 2**30, "rate": 20000.0})
    run = scored(
        RunOutcome.PASSED, "leak, as expected", evidence, loaded("rollover", variant="fixed")
    )
    header = shown(tab, tmp_path, run)
    assert ROLLOVER.scenario.description in header
    assert ("rollover (variant fixed) under legacy" in header, colour(tab)) == (True, "green")
    cells = tab.get_by_role("table", name="Settings").locator("td").all_inner_texts()
    assert cells == ["20,000 IDs/s", "1 GiB"]


def test_a_patched_leak_is_told_and_marked(tab, tmp_path):
    run = scored(RunOutcome.PASSED, "clean", replace(CLEAN, before_patch=LEAK.judgement))
    header = shown(tab, tmp_path, run)
    assert tab.inner_text("h1") == "Until the patch: Host leak: rss grows."
    assert ("2 KiB/s" in header, "Meets the limit" in header) == (True, False)
    drawn = json.loads(tab.text_content(".figure script"))
    assert drawn["events"] == [{"x": 1740823200, "label": "leak begins"}]
    assert describe_run(run).startswith("Until the patch: Host leak")


def test_one_report_compares_all_policies_and_links_to_each(tab, tmp_path):
    soak(tmp_path, POLICIES)
    tab.goto((tmp_path / "report.html").as_uri())
    assert tab.inner_text("h1") == "Host leak under legacy. Clean under workaround, fixed, wide."
    assert tab.inner_text("main").count("pool has no counter to jump") == 1
    links = tab.get_by_role("link").evaluate_all("all => all.map(a => [a.innerText, a.href])")
    assert [policy for policy, _ in links] == list(POLICIES)
    for policy, address in links:
        assert address == (report := tmp_path / policy / "report.html").as_uri()
        assert f"under {policy}</title>" in report.read_text()


def forecasting(policy):
    forecast = Forecast("", 3600, f"the counter does this under {policy}")
    return replace(CLEAN, judgement=replace(CLEAN.judgement, forecasts=(forecast,)))


def test_a_policy_that_only_delays_the_harm_is_not_shown_like_the_cure(tab, tmp_path):
    shown = []
    soak(tmp_path, ["workaround", "fixed"], forecasting, show=shown.append)
    assert [re.split("  +", row) for row in shown[-1].splitlines()[1:]] == [
        ["workaround", "passed", "clean", "clean for now"],
        ["fixed", "passed", "clean", "clean"],
        [""],
        ["Under workaround, the counter does this under workaround."],
    ]
    tab.goto((tmp_path / "report.html").as_uri())
    assert tab.inner_text("h1") == "Clean for now under workaround. Clean under fixed."
    for part in ("header", "table"):
        assert "the counter does this under workaround" in tab.inner_text(part)
        assert "the counter does this under fixed" not in tab.inner_text(part)


def test_a_policy_that_is_patched_to_the_cure_is_clean_for_good(tab, tmp_path):
    soak_by_hand([loaded("hot-patch")], forecasting, out=tmp_path, policies=["workaround", "fixed"])
    tab.goto((tmp_path / "report.html").as_uri())
    assert tab.inner_text("h1") == "Clean under workaround, fixed."


def test_the_terminal_names_each_skipped_policy_once(tmp_path):
    shown = []
    soak(tmp_path, POLICIES, show=shown.append, program=NodeProgram(["node"], "tensorsoak-tfjs"))
    for policy in ("workaround", "pool", "wide"):
        assert "\n".join(shown).count(f"{policy} needs the simulator") == 1


@pytest.mark.parametrize("repeat_for", [None, 0.001])
def test_no_file_or_text_holds_a_commands_secret(tmp_path, repeat_for):
    command = ["sh", "-c", "node a.js --token hush1", "--key", "hush2", "-H", "Bearer hush3"]
    flags = {"program": NodeProgram(command, "tensorsoak-tfjs"), "repeat_for": repeat_for}
    texts = []
    soak(tmp_path, ["legacy", "fixed"], show=texts.append, **flags)
    texts += [path.read_text() for path in tmp_path.rglob("*.*")]
    assert "-- sh …" in (tmp_path / "report.html").read_text()
    assert not any(f"hush{number}" in text for text in texts for number in (1, 2, 3))


def test_a_comparison_that_was_cut_short_is_amber_and_has_no_dead_link(tab, tmp_path):
    def interrupted_under_fixed(policy):
        if policy == "fixed":
            raise KeyboardInterrupt
        return LEAK

    soak(tmp_path, ["legacy", "fixed", "wide"], interrupted_under_fixed)
    tab.goto((tmp_path / "report.html").as_uri())
    assert (colour(tab), tab.get_by_role("link").all_inner_texts()) == ("amber", ["legacy"])


@pytest.mark.slow
def test_overwrite_removes_the_earlier_runs_policies_and_nothing_else(tmp_path):
    soak(tmp_path / "wide", ["wide"])  # another run, that only shares the name
    soak(tmp_path, ["legacy", "fixed", "pool"])
    (tmp_path / "fixed/notes.txt").write_text("mine")
    before = files_in(tmp_path)
    with pytest.raises(BadInputError, match="--overwrite"):
        soak(tmp_path, ["legacy"])
    assert files_in(tmp_path) == before
    soak(tmp_path, ["legacy"], overwrite=True)
    ours = ["junit.xml", "report.html", "result.json", "resume.json", "samples.csv"]
    kept = ["fixed", "fixed/notes.txt", *ours, "wide", *(f"wide/{name}" for name in ours)]
    assert files_in(tmp_path) == kept
