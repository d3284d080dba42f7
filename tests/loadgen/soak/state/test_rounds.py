"""The rounds' files, from runs made by hand. tests/cli/test_soak_rounds.py has real ones."""

import gc
import json
import os
import shutil
from itertools import count

import pytest

from support.judgements import flat, judgement_of
from support.soak_runs import loaded, soak_by_hand
from support.soaks import contents, journal_of, result_in
from tensorsoak_judge.support.errors import BadInputError
from tensorsoak_loadgen.scenario.model import Expectation
from tensorsoak_loadgen.soak import results, rounds_output
from tensorsoak_loadgen.soak.evidence import Evidence
from tensorsoak_loadgen.soak.report import files
from tensorsoak_loadgen.soak.results import RunOutcome
from tensorsoak_loadgen.soak.state import journal
from tensorsoak_loadgen.target.program import NodeProgram

PROGRAM = NodeProgram(["node", "train.js"], "tensorsoak-tfjs")
TEN_SECONDS = Evidence(Expectation(), judgement_of([flat("rss")]), seconds=10)


class Killed(BaseException):
    pass


@pytest.fixture(autouse=True)
def _quick_rounds(monkeypatch):
    """Pages, and collecting pytest's heap after each round, would take most of the time."""
    monkeypatch.setattr(files, "write_page", lambda path, _: path.write_text("a page"))
    monkeypatch.setattr(gc, "collect", lambda: 0)


def soak(out, seconds, names=("healthy",), like="healthy", program=PROGRAM, **flags):
    """On a program by default, so that the runner checks the scenarios on no service."""
    scenarios = [loaded(name, like) for name in names]
    return soak_by_hand(
        scenarios, lambda _: TEN_SECONDS, out=out, repeat_for=seconds, program=program, **flags
    )


@pytest.mark.slow
def test_a_kill_at_any_write_loses_no_round_and_rewrites_none(monkeypatch, tmp_path):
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
        assert soak(out, 20, resume=True).outcome is RunOutcome.PASSED
        assert before.items() <= contents(out / "rounds").items()
        assert [each["number"] for each in journal_of(out)] == [1, 2]
        assert (result_in(out)["rounds"], result_in(out)["finished"]) == (2, True)
    assert fatal > 15


def test_what_is_kept_and_listed_is_bounded(monkeypatch, tmp_path):
    monkeypatch.setattr(journal, "ROUNDS_WITH_SAMPLES", 4)
    monkeypatch.setattr(rounds_output, "REPORTS_OF_A_KIND", 1)
    for name in ("LATEST_ROUNDS", "FIRST_SURPRISES", "LATEST_SURPRISES"):
        monkeypatch.setattr(results, name, 2)
    assert soak(tmp_path, 100, ["healthy", "bad"]).outcome is RunOutcome.FAILED

    def having(name):
        return sorted(int(path.parent.name[:6]) for path in tmp_path.glob(f"rounds/*/{name}"))

    assert having("result.json") == list(range(1, 11))
    assert (having("samples.csv"), having("report.html")) == ([2, 4, 6, 7, 8, 9, 10], [2])
    summary = result_in(tmp_path)
    assert [each["number"] for each in summary["surprises"]] == [2, 4, 8, 10]
    assert (len(summary["latest"]), summary["outcomes"]["failed"]) == (2, 5)


def test_another_soak_is_refused_and_overwrite_removes_only_a_soaks_files(tmp_path):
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
def test_a_damaged_journal_is_put_back_from_the_rounds(tmp_path, sound, damaged):
    soak(tmp_path, 30, ["bad", "healthy"])
    whole = (path := tmp_path / "rounds.jsonl").read_text()
    assert sound in whole
    path.write_text(whole.replace(sound, damaged, 1))
    assert soak(tmp_path, 30, ["bad", "healthy"], resume=True).outcome is RunOutcome.FAILED
    assert path.read_text() == whole


@pytest.mark.parametrize("also_gone", ["result.json", "rounds"])
def test_a_finished_round_that_is_gone_is_refused_and_not_played_again(tmp_path, also_gone):
    soak(out := tmp_path / "out", 30, ["bad", "healthy"])
    shutil.rmtree(out / "rounds/000001-bad-legacy")
    (out / also_gone).rename(tmp_path / also_gone)
    (path := out / "rounds.jsonl").write_text("\n" + path.read_text())
    before = contents(out)
    with pytest.raises(BadInputError, match="round 1 was finished"):
        soak(out, 30, ["bad", "healthy"], resume=True)
    assert contents(out) == before


def test_a_finished_soak_goes_on_if_it_is_given_more_time(tmp_path):
    soak(tmp_path, 20)
    before = contents(tmp_path / "rounds")
    assert soak(tmp_path, 30, resume=True).rounds == 3
    assert before.items() <= contents(tmp_path / "rounds").items()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"url": "http://127.0.0.1:1"}, "--url"),
        ({"program": PROGRAM}, "the command"),
        ({"like": "rollover"}, "of healthy"),
    ],
)
def test_a_finished_run_does_not_pass_for_another(tmp_path, change, named):
    soak(tmp_path, None, program=None)
    assert soak(tmp_path, None, program=None, resume=True).outcome is RunOutcome.PASSED
    with pytest.raises(BadInputError, match=f"differs in .*{named}"):
        soak(tmp_path, None, resume=True, **{"program": None, **change})


@pytest.mark.parametrize("as_released", [False, True])
def test_a_command_resumes_with_a_new_token_and_not_with_other_arguments(tmp_path, as_released):
    def on(*arguments, **flags):
        return soak(tmp_path, 10, program=NodeProgram(["node", *arguments], "package"), **flags)

    on("--lr", "1", "--token", "old")
    if as_released:
        manifest = json.loads((tmp_path / "resume.json").read_text())
        manifest["asked"]["the command"] = ["node", "--lr", "1", "--token", "REDACTED"]
        (tmp_path / "resume.json").write_text(json.dumps(manifest))
    assert on("--lr", "1", "--token", "new", resume=True).passed
    with pytest.raises(BadInputError, match="differs in the command"):
        on("--lr", "2", "--token", "old", resume=True)


@pytest.mark.parametrize("seconds", [None, 20])
def test_a_scenario_whose_file_name_is_not_utf_8_is_stored_and_resumed(tmp_path, seconds):
    names = [os.fsdecode(b"caf\xe9")]
    first = soak(tmp_path, seconds, names)
    before = contents(tmp_path)
    assert json.loads(soak(tmp_path, seconds, names, resume=True).to_json()) == json.loads(
        first.to_json()
    )
    assert contents(tmp_path) == before
