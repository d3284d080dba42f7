"""`import tensorsoak`, as release 0.1.0 documents it."""

import inspect
from operator import attrgetter

import pytest

import tensorsoak

SIGNATURES = {
    "Runtime": "policy='legacy', id_bits=32, memory_limit=None",
    "Runtime.tensor": "self, values, dtype='float32'",
    "Runtime.variable": "self, initial",
    "Runtime.tidy": "self",
    "Runtime.jump": "self, next_id",
    "Runtime.counts": "self",
    "Runtime.close": "self",
    "Tensor.square": "self",
    "Tensor.sum": "self, axis=None",
    "Tensor.read": "self",
    "Tensor.clone": "self",
    "Tensor.keep": "self",
    "Tensor.dispose": "self",
    "Variable.assign": "self, value",
}
ERRORS = [
    "DisposedError",
    "IdsExhaustedError",
    "KernelError",
    "OutOfMemoryError",
    "UnknownIdError",
    "UnsupportedError",
]


def test_every_released_name_is_exported():
    classes = {"Counts", "Policy", "Runtime", "Tensor", "TensorsoakError", "Variable"}
    exported = {}
    exec("from tensorsoak import *", exported)
    assert {*classes, *ERRORS} <= {*exported} & {*dir(tensorsoak)}
    assert all(issubclass(exported[name], tensorsoak.TensorsoakError) for name in ERRORS)
    assert {"legacy", "workaround", "fixed", "pool", "wide"} <= {*tensorsoak.Policy}
    assert tensorsoak.__version__[0].isdigit()


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_signature_has_gained_only_optional_parameters(name):
    released = inspect.signature(eval(f"lambda {SIGNATURES[name]}: None")).parameters.values()
    present = [*inspect.signature(attrgetter(name)(tensorsoak)).parameters.values()]
    kept, added = present[: len(released)], present[len(released) :]
    assert [(p.name, p.default) for p in kept] == [(p.name, p.default) for p in released]
    assert all(parameter.default is not parameter.empty for parameter in added)


def test_a_released_program_still_runs():
    with tensorsoak.Runtime("legacy", id_bits=32, memory_limit=2**20) as runtime:
        weight = runtime.variable([[1, 2], [3, 4]])
        assert (weight.id, weight.shape, weight.dtype) == (None, (2, 2), "float32")
        with runtime.tidy():
            weight.assign((weight @ weight + 1 - 2) * 4 / 2)
            total = weight.sum(axis=0).keep()
            copy = total.clone()
        assert (total.read().tolist(), copy.disposed) == ([40, 60], True)
        counts = runtime.counts()
        assert counts == (counts.logical, counts.native, counts.live) == (2, 2, 2)
        runtime.jump(next_id=1000)
        assert (runtime.next_id, runtime.policy, total.square().id) == (1000, "legacy", 1000)
        assert runtime.native_bytes > 0


def test_errors_carry_their_ids():
    with tensorsoak.Runtime("workaround") as runtime:
        first = runtime.tensor([1, 2])
        first.square()
        with pytest.raises(tensorsoak.KernelError) as refused:
            first @ first
        runtime.jump(0)
        second = runtime.tensor([3])
        second.square()
        second.dispose()
        with pytest.raises(tensorsoak.UnknownIdError) as unknown:
            first.read()
    assert (refused.value.ids, unknown.value.id) == ((0, 0), 0)
