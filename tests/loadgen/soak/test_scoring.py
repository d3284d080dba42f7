import pytest

from tensorsoak_judge.verdict.findings import Judgement, Kind, Symptom, Verdict
from tensorsoak_loadgen.scenario.model import Expectation
from tensorsoak_loadgen.soak.drill import DrillAlert
from tensorsoak_loadgen.soak.evidence import Evidence
from tensorsoak_loadgen.soak.scoring import score


def found(verdict, *kinds):
    return Judgement(Verdict(verdict), tuple(Symptom(Kind(k), f"a {k}") for k in kinds), ())


CLEAN, LEAK = found("clean"), found("leak", "native_leak")
CLIFF = found("failed", "crash", "native_leak")
NOTHING, A_LEAK = Expectation(), Expectation(verdict="leak", diagnosis="native_leak")
A_CRASH = Expectation(verdict="failed", diagnosis="crash")
OUT_OF_MEMORY = {"failure": {"kind": "out_of_memory"}}


@pytest.mark.parametrize(
    ("expected", "judgement", "more", "outcome", "reason"),
    [
        (NOTHING, CLEAN, {}, "passed", "clean, as expected"),
        (A_LEAK, LEAK, {}, "passed", "as expected"),
        (A_LEAK, CLEAN, {}, "failed", "but found clean"),
        (A_LEAK, found("leak", "host_leak"), {}, "failed", "found leak (host_leak)"),
        (NOTHING, LEAK, {"warnings": ["unfired"]}, "failed", "expected clean"),
        (NOTHING, CLEAN, {"warnings": ["unfired"]}, "inconclusive", "unfired"),
        (A_LEAK, CLEAN, {"warnings": ["no wrap"]}, "inconclusive", "no wrap"),
        (NOTHING, found("inconclusive"), {}, "inconclusive", "no verdict"),
        (NOTHING, CLEAN, {"interrupted": True}, "inconclusive", "interrupted"),
        (
            Expectation(before_patch="native_leak"),
            LEAK,
            {"interrupted": True},
            "inconclusive",
            "inter",
        ),
        (A_CRASH, LEAK, {"shortened": True}, "inconclusive", "too short"),
        (NOTHING, LEAK, {"shortened": True}, "failed", "expected clean"),
        (A_LEAK, LEAK, {"interrupted": True}, "passed", "as expected"),
        (A_LEAK, CLIFF, OUT_OF_MEMORY, "passed", "up to the memory limit"),
        (A_LEAK, CLIFF, {}, "failed", "but a crash"),
        (NOTHING, CLIFF, OUT_OF_MEMORY, "failed", "expected clean"),
        (A_CRASH, found("failed", "crash"), {"warnings": ["too soon"]}, "failed", "but a crash"),
        (Expectation(verdict="failed", failure="kernel"), CLIFF, OUT_OF_MEMORY, "failed", "kernel"),
        (
            Expectation(verdict="failed", also=["orphans"]),
            CLIFF,
            OUT_OF_MEMORY,
            "failed",
            "orphans",
        ),
        (Expectation(before_patch="native_leak"), CLEAN, {"before_patch": LEAK}, "passed", "clean"),
        (
            Expectation(before_patch="native_leak"),
            CLEAN,
            {"before_patch": CLEAN},
            "failed",
            "patch",
        ),
        (A_LEAK, LEAK, {"alerts": [DrillAlert("A", "tolerated", 1)]}, "passed", "as expected"),
        (A_LEAK, LEAK, {"alerts": [DrillAlert("A", "already firing")]}, "passed", "as expected"),
        (A_LEAK, LEAK, {"alerts": [DrillAlert("A", "unexpected", 1)]}, "failed", "unexpectedly"),
        (A_LEAK, LEAK, {"alerts": [DrillAlert("A", "late", 99)]}, "failed", "A fired too late"),
    ],
)
def test_the_outcome(expected, judgement, more, outcome, reason):
    scored, why = score(Evidence(expected, judgement, **more))
    assert (scored, reason in why) == (outcome, True), why
