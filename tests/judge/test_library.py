import numpy as np
import pytest

import tensorsoak_judge
from support.processes import DATA
from tensorsoak_judge import JudgeError, judge

LEAKING = 200.0 + 2 * np.arange(100)


def test_an_array_is_judged_in_its_unit_and_on_its_clock():
    (finding,) = judge(
        LEAKING, times=1.7e9 + 10 * np.arange(100), unit="MiB", limit="598MiB"
    ).series
    assert finding.rate_per_second == pytest.approx(0.2 * 2**20, rel=0.02)
    assert finding.seconds_to_limit == pytest.approx(1000, rel=0.05)


def test_named_arrays_get_their_diagnosis():
    assert judge({"logical": [5] * 100, "native": LEAKING}).diagnosis == "native_leak"


def test_a_file_and_its_recording_are_judged_alike():
    path = DATA / "inputs" / "mprof.dat"
    assert judge(path).symptoms == judge(tensorsoak_judge.read(path)).symptoms != ()


@pytest.mark.parametrize(
    "call",
    [
        lambda: judge("absent.csv"),
        lambda: judge(["a", "b"]),
        lambda: judge([[1, 2], [3, 4]]),
        lambda: judge([1, 2], times=[0]),
        lambda: judge([1, 2], times=[1, 0]),
        lambda: judge([1, 2], unit="furlongs"),
        lambda: judge([1, 2], limit="lots"),
    ],
)
def test_every_error_has_the_one_root(call):
    with pytest.raises(JudgeError):
        call()
