"""Through many wraps, a cured program gives the bytes and the counts of one that never wraps."""

import pytest

from support.tfjs_programs import MAX_ID, JavaScriptError, running

pytestmark = pytest.mark.slow

# Each handle of a step is in turn the first negative one, and the one that gets -1.
LAPS = 24
JUMPS = [next_id for left in range(LAPS) for next_id in (MAX_ID - left, -1 - left)]
MIXED = "mixedWorkload('.').then((step) => void (globalThis.step = step))"
FIT = "void (step = fitWorkload())"


@pytest.fixture(params=["rehearsed", "native"])
def cured(request, tmp_path):
    native = request.param == "native"
    with running(tmp_path, "cure" if native else "rehearse,cure", debugged=native) as program:
        yield program


def steps(program, workload, jumps):
    """The results and the counts of two steps after each jump. None is no jump."""
    program(workload)
    seen = []
    for i, next_id in enumerate(jumps):
        if next_id is not None:
            program.jump(next_id)
        seen += [program(f"step({2 * i})"), program(f"step({2 * i + 1})"), program("counts()")]
    return seen


def steps_on_bare_tfjs_node(folder, workload, count):
    with running(folder / "bare", bare=True) as program:
        return steps(program, workload, [None] * count)


def test_weights_strings_several_outputs_and_a_saved_model_survive_every_lap(cured, tmp_path):
    expected = steps_on_bare_tfjs_node(tmp_path, MIXED, len(JUMPS))
    assert len(set(expected[::3])) == len(JUMPS)
    assert steps(cured, MIXED, JUMPS) == expected
    assert cured.server.status()["wraps"] == LAPS


def test_model_fit_gives_the_same_weights_bit_for_bit(cured, tmp_path):
    jumps = [None, MAX_ID - 500, -500, MAX_ID - 77, -77]
    expected = steps_on_bare_tfjs_node(tmp_path, FIT, len(jumps))
    assert len(set(expected[::3])) == len(jumps)
    assert steps(cured, FIT, jumps) == expected
    assert cured.server.status()["wraps"] == 2


@pytest.mark.parametrize("workload", [MIXED, FIT], ids=["mixed", "fit"])
def test_without_the_cure_the_same_workload_leaks_and_then_fails(workload, tmp_path):
    with running(tmp_path, "rehearse") as program:
        seen = steps(program, workload, [None, MAX_ID])
        assert seen[5]["native"] > seen[2]["native"] + 20
        program.jump(-1)
        with pytest.raises(JavaScriptError):
            [program(f"step({i})") for i in range(3)]


def test_a_lap_costs_one_scalar_for_each_tensor_that_lives_through_it(cured):
    cured("void (weights = Array.from({length: 50}, (_, i) => uploaded([i])))")
    before = cured.server.status()["handles_allocated"]
    cured.jump(-1)
    cured("for (let i = 0; i < 200; i++) tf.neg(weights[0]).dispose()")
    assert cured.server.status()["handles_allocated"] - before == 200 + 50
    assert cured("counts()") == {"logical": 50, "native": 50}
