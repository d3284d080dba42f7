"""The rounds' files, from runs made by hand. tests/cli/test_soak_rounds.py has real ones."""

import os
import shutil
from dataclasses import replace
from itertools import count

import pytest

from support.judgements import flat, judgement_of
from support.soaks import contents, journal_of, result_in
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_loadgen.scenario.loader import load_scenario
from tensorsoak_loadgen.scenario.model import Expectation
from tensorsoak_loadgen.soak import comparison, rounds
from tensorsoak_loadgen.soak import stats as tally
from tensorsoak_loadgen.soak.evidence import Evidence, Outcome, Plan, Run, Soak
from tensorsoak_loadgen.soak.report import files as results
from tensorsoak_loadgen.soak.report import round_files
from tensorsoak_loadgen.soak.runner import run_soak
from tensorsoak_loadgen.target.program import NodeProgram

PLAN = Plan("healthy", load_scenario("healthy"), [])
TEN_SECONDS = Evidence(Expectation(), judgement_of([flat("rss")]), seconds=10)


class Killed(BaseException):
    pass


@pytest.fixture
def soak(monkeypatch):
    def play(rehearsal, *_):
        (rehearsal.folder / "samples.csv").write_text("elapsed_seconds\n")
        outcome = Outcome.FAILED if rehearsal.plan.name == "bad" else Outcome.PASSED
        return Run(rehearsal.policy, outcome, "so it went", TEN_SECONDS)

    def soak(out, seconds, names=("healthy",), **flags):
        plans = [replace(PLAN, name=name) for name in names]
        return run_soak(Soak(plans, repeat_for=seconds, out=out, **flags), print, print)

    monkeypatch.setattr(rounds, "play", play)
    monkeypatch.setattr(rounds.Rounds, "_check_every_turn", lambda _: None)
    monkeypatch.setattr(round_files, "write_page", lambda path, _: path.write_text("a page"))
    return soak


@pytest.mark.slow
def test_a_kill_at_any_write_loses_no_round_and_rewrites_none(soak, monkeypatch, tmp_path):
    for fatal in count():
        out, syncs = tmp_path / str(fatal), count()

        def sync(_, syncs=syncs, fatal=fatal):
            if next(syncs) >= fatal:
                raise Killed

        monkeypatch.setattr(os, "fsync", sync)
        try:
            soak(out, 20, resume=True)
            break
        except Killed:
            before = {k: v for k, v in contents(out / "rounds").items() if k.name == "result.json"}
        monkeypatch.setattr(os, "fsync", lambda _: None)
        assert soak(out, 20, resume=True).outcome is Outcome.PASSED
        assert before.items() <= contents(out / "rounds").items()
        assert [each["number"] for each in journal_of(out)] == [1, 2]
        assert (result_in(out)["rounds"], result_in(out)["finished"]) == (2, True)
    assert fatal > 15


def test_what_is_kept_and_listed_is_bounded(soak, monkeypatch, tmp_path):
    monkeypatch.setattr(round_files, "ROUNDS_WITH_SAMPLES", 4)
    monkeypatch.setattr(round_files, "REPORTS_OF_A_KIND", 1)
    for name in ("LATEST_ROUNDS", "FIRST_SURPRISES", "LATEST_SURPRISES"):
        monkeypatch.setattr(tally, name, 2)
    assert soak(tmp_path, 100, ["healthy", "bad"]).outcome is Outcome.FAILED

    def having(name):
        return sorted(int(path.parent.name[:6]) for path in tmp_path.glob(f"rounds/*/{name}"))

    assert having("result.json") == list(range(1, 11))
    assert (having("samples.csv"), having("report.html")) == ([2, 4, 6, 7, 8, 9, 10], [2])
    summary = result_in(tmp_path)
    assert [each["number"] for each in summary["surprises"]] == [2, 4, 8, 10]
    assert (len(summary["latest"]), summary["outcomes"]["failed"]) == (2, 5)


def test_another_soak_is_refused_and_overwrite_removes_only_a_soaks_files(soak, tmp_path):
    soak(tmp_path, 30)
    (tmp_path / "rounds/000002-healthy-legacy/notes.txt").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(BadInputError, match="the scenarios: then healthy, now other"):
        soak(tmp_path, 30, ["other"], resume=True)
    with pytest.raises(BadInputError, match="--overwrite"):
        soak(tmp_path, 30)
    assert contents(tmp_path) == before
    soak(tmp_path, 10, ["other"], overwrite=True)
    shutil.rmtree(tmp_path / "rounds/000001-other-legacy")
    assert list(map(str, contents(tmp_path / "rounds"))) == ["000002-healthy-legacy/notes.txt"]
    assert [each["scenario"] for each in journal_of(tmp_path)] == ["other"]


@pytest.mark.parametrize(
    ("sound", "damaged"),
    [
        ("\n", "\n\n"),
        ('"scenario":"bad"', '"scenario":"Bad"'),
        ('"number":2', '"number":3'),
        ('"played_seconds":30.0', '"played_seconds":NaN'),
    ],
)
def test_a_damaged_journal_is_put_back_from_the_rounds(soak, tmp_path, sound, damaged):
    soak(tmp_path, 30, ["bad", "healthy"])
    whole = (journal := tmp_path / "rounds.jsonl").read_text()
    assert sound in whole
    journal.write_text(whole.replace(sound, damaged, 1))
    assert soak(tmp_path, 30, ["bad", "healthy"], resume=True).outcome is Outcome.FAILED
    assert journal.read_text() == whole


@pytest.mark.parametrize("also_gone", ["result.json", "rounds"])
def test_a_finished_round_that_is_gone_is_refused_and_not_played_again(soak, tmp_path, also_gone):
    soak(out := tmp_path / "out", 30, ["bad", "healthy"])
    shutil.rmtree(out / "rounds/000001-bad-legacy")
    (out / also_gone).rename(tmp_path / also_gone)
    (journal := out / "rounds.jsonl").write_text("\n" + journal.read_text())
    before = contents(out)
    with pytest.raises(BadInputError, match="round 1 was finished"):
        soak(out, 30, ["bad", "healthy"], resume=True)
    assert contents(out) == before


def test_a_finished_soak_goes_on_if_it_is_given_more_time(soak, tmp_path):
    soak(tmp_path, 20)
    before = contents(tmp_path / "rounds")
    assert soak(tmp_path, 30, resume=True).result["rounds"] == 3
    assert before.items() <= contents(tmp_path / "rounds").items()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"url": "http://127.0.0.1:1"}, "--url"),
        ({"program": NodeProgram(["node", "train.js"], "tensorsoak-tfjs")}, "the command"),
        ({"scenario": load_scenario("rollover")}, "of healthy"),
    ],
)
def test_a_finished_run_does_not_pass_for_another(monkeypatch, tmp_path, change, named):
    passed = Run("legacy", Outcome.PASSED, "so it went", TEN_SECONDS)
    monkeypatch.setattr(comparison, "play", lambda *_: passed)
    monkeypatch.setattr(results, "write_page", lambda path, _: path.write_text("a page"))
    run_soak(Soak([PLAN], out=tmp_path), print, print)
    assert run_soak(Soak([PLAN], out=tmp_path, resume=True), print, print).outcome is Outcome.PASSED
    with pytest.raises(BadInputError, match=f"differs in .*{named}"):
        run_soak(Soak([replace(PLAN, **change)], out=tmp_path, resume=True), print, print)
