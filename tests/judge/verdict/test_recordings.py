"""The verdict on tfjs-node itself, recorded once a second for 90 s."""

from pathlib import Path

import numpy as np
import pytest

from support.verdicts import judge
from tensorsoak_judge.model.recording import Role, Series, Unit
from tensorsoak_judge.sources.classify.facts import with_facts
from tensorsoak_judge.verdict.findings import Kind, Verdict

RECORDINGS = Path(__file__).parents[2] / "data" / "series"
COLUMNS = {
    "logical": (Role.LOGICAL, Unit.COUNT),
    "native": (Role.NATIVE, Unit.COUNT),
    "rss": (Role.MEMORY, Unit.BYTES),
    "heap_used": (Role.MEMORY, Unit.BYTES),
}


def recording(name):
    table = np.genfromtxt(RECORDINGS / f"tfjs-node-{name}.csv", delimiter=",", names=True)
    columns = (Series(name, table["time"], table[name], *kind) for name, kind in COLUMNS.items())
    return list(map(with_facts, columns))


def test_a_warm_up_and_a_collected_heap_are_clean():
    judgement = judge(recording("healthy"))
    assert [finding.verdict for finding in judgement.series] == [Verdict.CLEAN] * 4
    assert (judgement.verdict, judgement.diagnosis) == (Verdict.CLEAN, None)


def test_the_rollover_is_a_native_leak_from_the_wrap_on():
    judgement = judge(recording("rollover"))
    assert [symptom.kind for symptom in judgement.symptoms] == [Kind.NATIVE_LEAK]
    logical, native, rss, _ = judgement.series
    assert logical.verdict is Verdict.CLEAN
    assert native.onset == pytest.approx(45, abs=1)
    assert native.rate_per_second == pytest.approx(22_377, rel=0.02)
    assert rss.onset == pytest.approx(45, abs=2)
