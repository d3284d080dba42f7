import pickle

import numpy as np
import pytest

from tensorsoak import (
    DisposedError,
    KernelError,
    OutOfMemoryError,
    Runtime,
    UnknownIdError,
    UnsupportedError,
)


def test_a_tensor_takes_no_id_until_a_kernel_uses_it(runtime):
    x = runtime.tensor([1, 2])
    assert x.read().tolist() == [1, 2]
    assert (x.id, runtime.counts()) == (None, (1, 0, 0))
    assert (x.square().id, x.id, runtime.counts()) == (1, 0, (2, 2, 2))


def test_a_tensor_does_not_share_memory_with_its_source_or_its_reads(runtime):
    source = np.ones(2, np.float32)
    x = runtime.tensor(source)
    source[0] = x.read()[1] = 9
    assert x.read().tolist() == [1, 1]


def test_clones_share_a_handle_until_the_last_is_disposed(runtime):
    with runtime.tidy():
        x = runtime.tensor([3]).square().keep()
    clone = x.clone()
    assert runtime.counts() == (2, 1, 1)
    x.dispose()
    x.dispose()
    assert clone.read() == 9
    clone.dispose()
    assert runtime.counts() == (0, 0, 0)


def test_a_variable_outlives_scopes_and_frees_what_it_replaces(runtime):
    with runtime.tidy():
        variable = runtime.variable(runtime.tensor([1]))
    for _ in range(3):
        with runtime.tidy():
            variable.assign(variable * 2)
    variable.assign(variable)
    assert (variable.read(), runtime.counts()) == (8, (1, 1, 1))


def test_nested_scopes_each_dispose_their_own(runtime):
    with runtime.tidy():
        outer, kept = runtime.tensor(1), runtime.tensor(2)
        with runtime.tidy():
            inner = outer + 1
            kept.keep()
        assert (inner.disposed, outer.disposed) == (True, False)
    assert (outer.disposed, kept.disposed) == (True, False)


def test_a_scope_cleans_up_after_an_error_and_lets_it_through(runtime):
    with pytest.raises(KernelError, match="broadcast"), runtime.tidy():
        runtime.tensor([1, 2]) + np.ones(3)
    assert runtime.counts() == (0, 0, 0)


def test_a_collision_is_silent_when_dtype_and_shape_agree():
    runtime = Runtime("workaround")
    old = runtime.tensor([3]).square()
    runtime.jump(old.id - 1)
    assert runtime.tensor([5]).square().read() == 9
    assert runtime.counts() == (4, 2, 4)


def test_a_failed_delete_names_the_id_and_still_lowers_the_logical_count():
    runtime = Runtime("workaround")
    victim = runtime.tensor([3])
    victim.square().dispose()
    runtime.jump(0)
    with runtime.tidy():
        runtime.tensor([5]).square()
    for expected in (0, -1):
        with pytest.raises(UnknownIdError) as raised:
            victim.dispose()
        assert (raised.value.id, raised.value.kind) == (0, "delete_unknown_id")
        assert runtime.counts().logical == expected
    with pytest.raises(UnknownIdError, match="input ID 0"):
        victim.square()


def test_errors_can_cross_to_another_process():
    for error in (UnknownIdError("gone", "read_unknown_id", 5), KernelError("wrong", (1, 2))):
        copy = pickle.loads(pickle.dumps(error))
        assert (str(copy), vars(copy)) == (str(error), vars(error))


def test_the_memory_limit_is_an_error_that_freeing_cures():
    runtime = Runtime("fixed", memory_limit=100_000)
    x = runtime.tensor(np.ones(10_000))
    first = x.square()
    with pytest.raises(OutOfMemoryError, match="100,000"):
        x.square()
    first.dispose()
    assert x.square().read().sum() == 10_000


@pytest.mark.parametrize("use", ["read", "square", "clone", "sum"])
def test_use_after_dispose_or_close_is_an_error(runtime, use):
    disposed, closed = runtime.tensor([1]), runtime.tensor([1]).square()
    disposed.dispose()
    with pytest.raises(DisposedError, match="disposed"):
        getattr(disposed, use)()
    runtime.close()
    with pytest.raises(DisposedError, match="closed"):
        getattr(closed, use)()
    assert runtime.native_bytes == 0


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda r: Runtime("nope"), ValueError, "legacy, workaround"),
        (lambda r: Runtime(id_bits=7), ValueError, "8 to 32"),
        (lambda r: Runtime("pool").jump(5), UnsupportedError, "no counter"),
        (lambda r: r.jump(2**31), ValueError, "2147483647"),
        (lambda r: r.tensor(["a"]), TypeError, "real numbers"),
        (lambda r: r.tensor([2**31], "int32"), ValueError, "int32"),
        (lambda r: r.tensor([1], "float64"), ValueError, "float32 or int32"),
        (lambda r: r.tensor(np.ones((1,) * 5)), ValueError, "4 axes"),
        (lambda r: r.variable([1]).assign([2]), TypeError, "a Tensor is needed"),
        (lambda r: r.tensor(1) + Runtime().tensor(1), ValueError, "different runtimes"),
    ],
)
def test_bad_input_is_named(runtime, action, error, message):
    with pytest.raises(error, match=message):
        action(runtime)
