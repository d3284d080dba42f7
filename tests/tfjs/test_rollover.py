"""The incident's two programs. A rehearsal must give what a true native wrap does."""

import pytest

from support.tfjs_programs import MAX_ID, MIN_ID, JavaScriptError, running

ROLLOVER = "Array.from({length: 250}, (_, i) => ({sum: iteration(i + 1), ...counts()}))"
SUMS = [sum((x + i) ** 2 - x for x in (1, 2, 3, 4)) for i in range(1, 251)]


@pytest.fixture(params=["rehearsed", pytest.param("native", marks=pytest.mark.slow)])
def start(request, tmp_path):
    if request.param == "native":
        return lambda mode="": running(tmp_path, mode, debugged=True)
    return lambda mode="": running(tmp_path, f"rehearse,{mode}")


def test_the_rollover_leaks_1737_handles(start):
    with start() as program:
        program.jump(2147483635)
        rows = program(ROLLOVER)
        status = program.server.status()
    assert [rows[i - 1]["native"] for i in (1, 2, 10, 100, 250)] == [0, 1, 57, 687, 1737]
    assert {row["logical"] for row in rows} == {0}
    assert [row["sum"] for row in rows] == SUMS
    assert status == status | {"policy": "legacy", "native": 1737, "logical": 0, "wraps": 1}
    assert (status["next_id"], status["ids_until_wrap"]) == (MIN_ID + 1737, 2**32 - 1737)


def test_the_cured_rollover_leaks_nothing(start):
    with start("cure") as program:
        program.jump(2147483635)
        rows = program(ROLLOVER)
        status = program.server.status()
    assert rows == [{"sum": total, "logical": 0, "native": 0} for total in SUMS]
    assert status == status | {"policy": "fixed", "wraps": 1, "next_id": MIN_ID + 1737}


def test_a_collision_fails_on_the_dtype_and_takes_the_weight_with_it(start):
    with start() as program:
        program("void (w = uploaded([10, 20]))")
        program.jump(-5)
        with pytest.raises(JavaScriptError, match="'Tidx' of float is not in the list of allowed"):
            program("iteration(1)")
        with pytest.raises(JavaScriptError, match=r"Get data .* not referenced \(tensor_id: 0\)"):
            program("w.arraySync()")
        with pytest.raises(JavaScriptError, match=r"Input .* not referenced \(tensor_id: 0\)"):
            program("void w.square()")
        with pytest.raises(JavaScriptError, match=r"Delete .* not referenced \(tensor_id: 0\)"):
            program("w.dispose()")
        # IDs -5 to -1 have leaked. The orphan is outside the table.
        assert program("counts()") == {"logical": 0, "native": 5}
        status = program.server.status()
    assert (status["logical"], status["native"]) == (0, 5)


def test_the_cure_frees_minus_one_and_spares_the_weight(start):
    with start("cure") as program:
        program("void (w = uploaded([10, 20]))")
        program.jump(-5)
        assert program("[iteration(1), w.arraySync()]") == [SUMS[0], [10, 20]]
        assert program("w.dispose(); counts()") == {"logical": 0, "native": 0}


@pytest.mark.slow
def test_a_collision_is_silent_when_dtype_and_shape_agree(start):
    with start() as program:
        program("void (w = uploaded([10, 20]), x = uploaded([1, 2]))")
        program.jump(0)
        assert program("x.square().arraySync()") == [10, 20]


@pytest.mark.slow
def test_the_cure_holds_when_the_counter_lands_right_on_an_id_in_use(start):
    with start("cure") as program:
        program("void (w = uploaded([10, 20]), x = uploaded([1, 2]))")
        for next_id in (0, 1, 2, -1, MAX_ID):
            program.jump(next_id)
            halves = program("tf.tidy(() => tf.unstack(x).map((half) => half.arraySync()))")
            assert (halves, program("w.arraySync()")) == ([1, 2], [10, 20])
        assert program("counts()") == {"logical": 2, "native": 2}
