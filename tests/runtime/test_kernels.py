"""Every kernel against numpy, and against the wrong tensor."""

import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, mutually_broadcastable_shapes, valid_tuple_axes

from tensorsoak import KernelError, Runtime
from tensorsoak.runtime import ops
from tensorsoak.runtime.rollout import Rollout

SIDES = st.sampled_from([1, 2, 3, 4, 5, 16, 19, 35])


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


def assert_close(tensor, expected, tolerance=2e-5):
    assert tensor.shape == np.shape(expected)
    np.testing.assert_allclose(tensor.read(), expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("op", [operator.add, operator.sub, operator.mul, operator.truediv])
@given(mutually_broadcastable_shapes(num_shapes=2, max_dims=4, min_side=0, max_side=5))
def test_arithmetic_broadcasts_as_numpy_does(op, shapes):
    a, b = (normal(*shape, seed=seed) for seed, shape in enumerate(shapes.input_shapes))
    with Runtime() as runtime:
        assert_close(op(runtime.tensor(a), runtime.tensor(b)), op(a, b))
        assert_close(op(a, runtime.tensor(b)), op(a, b))


@given(array_shapes(min_dims=0, max_dims=4, min_side=0), st.data())
def test_square_and_sum(shape, data):
    x, axes = normal(*shape), data.draw(st.none() | valid_tuple_axes(len(shape)))
    with Runtime() as runtime:
        assert_close(runtime.tensor(x).square(), x * x)
        assert_close(runtime.tensor(x).sum(axes), x.sum(axes))


@given(SIDES | st.just(0), SIDES | st.just(0), SIDES | st.just(0))
def test_matrix_products(rows, inner, columns):
    a, b, hidden = (
        normal(rows, inner),
        normal(inner, columns, seed=1),
        normal(rows, columns, seed=2),
    )
    with Runtime() as runtime:
        t = runtime.tensor
        assert_close(t(a) @ t(b), a @ b)
        assert_close(ops.transposed_matmul(t(a.T), t(b)), a @ b)
        assert_close(ops.tanh_backward(t(a), t(b.T), t(hidden)), a @ b * (1 - hidden**2), 1e-4)


@given(SIDES, SIDES, SIDES)
def test_dense(rows, inner, columns):
    x, weights, bias = normal(rows, inner), normal(inner, columns, seed=1), normal(columns)
    with Runtime() as runtime:
        inputs = [runtime.tensor(each) for each in (x, weights, bias)]
        assert_close(ops.dense(*inputs, tanh=False), x @ weights + bias)
        assert_close(ops.dense(*inputs, tanh=True), np.tanh(x @ weights + bias))


def test_tanh_is_accurate_everywhere(runtime):
    x = np.append(np.linspace(-12, 12, 10001), [1e30, -np.inf, np.nan]).reshape(-1, 1)
    y = ops.dense(runtime.tensor(x), runtime.tensor([[1]]), runtime.tensor([0]), tanh=True)
    np.testing.assert_allclose(y.read(), np.tanh(x), rtol=0, atol=1e-6)


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_softmax_does_not_overflow(runtime, columns):
    logits = normal(50, columns) * np.geomspace(0.1, 200, 50, dtype=np.float32)[:, None] + 100
    exponentials = np.exp(logits - logits.max(1, keepdims=True))
    expected = exponentials / exponentials.sum(1, keepdims=True)
    assert_close(ops.softmax(runtime.tensor(logits)), expected)


def test_rows_are_taken_and_put(runtime):
    x = np.arange(12).reshape(4, 3)
    tensor = runtime.tensor(x, "int32")
    ops.put_rows(tensor, ops.take_rows(tensor, 0, 2), 2)
    assert tensor.read().tolist() == x[[0, 1, 0, 1]].tolist()


def test_samples_follow_the_probabilities_and_the_key(runtime):
    probabilities = runtime.tensor(np.tile([0.2, 0, 0.5, 0.3], (40_000, 1)))
    first, again, other = (ops.sample(probabilities, key).read() for key in (1, 1, 2))
    np.testing.assert_allclose(np.bincount(first) / 40_000, [0.2, 0, 0.5, 0.3], atol=0.01)
    assert (first == again).all()
    assert (first == other).mean() == pytest.approx(0.2**2 + 0.5**2 + 0.3**2, abs=0.01)


def test_advantages(runtime):
    lengths = np.array([3, 500, 120, 1])
    left = lengths - np.arange(500)[:, None]
    returns = np.ma.masked_array(1 - 0.99**left, left <= 0)
    expected = (returns - returns.mean(1, keepdims=True)).filled(0).ravel()
    assert_close(ops.advantages(runtime.tensor(lengths, "int32"), 500, 0.99), expected)


def test_policy_gradient(runtime):
    p, actions, advantages = np.abs(normal(5, 3)), np.array([0, 2, 1, 1, 0]), normal(5)
    inputs = runtime.tensor(p), runtime.tensor(actions, "int32"), runtime.tensor(advantages)
    expected = 0.5 * advantages[:, None] * (p - np.eye(3)[actions])
    assert_close(ops.policy_gradient(*inputs, 0.5), expected)


def test_adam(runtime):
    p, m, v = normal(6), np.zeros(6), np.zeros(6)
    parameter, moments = runtime.tensor(p), (runtime.tensor(m), runtime.tensor(v))
    for update in range(1, 6):
        g = normal(6, seed=update)
        ops.adam(parameter, moments, runtime.tensor(g), update, 0.02, 1e-4)
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        p = p - 0.02 * m / (1 - 0.9**update) / (np.sqrt(v / (1 - 0.999**update)) + 1e-4)
    assert_close(parameter, p)


def test_cartpole_obeys_the_equations_of_motion(runtime):
    before, actions = normal(200, 4) * [1.5, 1, 0.15, 1], np.arange(200) % 2
    after = before.copy()
    for state, (_, velocity, angle, spin), action in zip(after, before, actions, strict=True):
        # Lagrange's equations for a 1 kg cart and a 0.1 kg, 1 m pole, solved directly.
        mass = [[1.1, 0.05 * np.cos(angle)], [np.cos(angle), 2 / 3]]
        forces = [20 * action - 10 + 0.05 * spin**2 * np.sin(angle), 9.8 * np.sin(angle)]
        acceleration, spin_change = np.linalg.solve(mass, forces)
        state += 0.02 * np.array([velocity, acceleration, spin, spin_change])

    def stands(states):
        return (abs(states[:, 0]) <= 2.4) & (abs(states[:, 2]) <= np.radians(12))

    expected = np.where(stands(before)[:, None], after, before)
    states, lengths = runtime.tensor(before), runtime.tensor(np.zeros(200), "int32")
    assert ops.cartpole(states, runtime.tensor(actions, "int32"), lengths) == stands(expected).sum()
    assert_close(states, expected)
    assert (lengths.read() == stands(before)).all()


def test_a_rollout_is_its_kernels_called_one_by_one():
    def tensors(runtime):
        t, zeros = runtime.tensor, np.zeros
        layers = [t(normal(*shape)) for shape in [(4, 16), (16,), (16, 2), (2,)]]
        state = [t(normal(8, 4) / 9), t(zeros(8), "int32"), t([2.4, 2, 0.21, 2])]
        record = [t(zeros((24, 4))), t(zeros(24), "int32")]
        return [ops.upload(each) for each in (*state, *record, *layers)]

    with Runtime() as fused, Runtime() as eager:
        ours, theirs = tensors(fused), tensors(eager)
        standing = Rollout(*ours[:3], ours[5:], *ours[3:5]).step(row=8, key=5)
        states, lengths, scale, observations, actions, *layers = theirs
        with eager.tidy():
            seen = states / scale
            logits = ops.dense(ops.dense(seen, *layers[:2], tanh=True), *layers[2:], tanh=False)
            chosen = ops.sample(ops.softmax(logits), 5)
            ops.put_rows(observations, seen, 8)
            ops.put_rows(actions, chosen, 8)
            assert ops.cartpole(states, chosen, lengths) == standing
        assert (fused.next_id, fused.counts()) == (eager.next_id, eager.counts())
        assert all((a.read() == b.read()).all() for a, b in zip(ours, theirs, strict=True))


KERNELS = {
    "add": (operator.add, "f3,2 f2"),
    "square": (lambda x: x.square(), "f3"),
    "sum": (lambda x: x.sum(1), "f3,2"),
    "matmul": (operator.matmul, "f3,2 f2,4"),
    "take_rows": (lambda x: ops.take_rows(x, 6, 2), "f8"),
    "put_rows": (lambda a, b: ops.put_rows(a, b, 1), "f3,2 f2,2"),
    "dense": (lambda *a: ops.dense(*a, tanh=True), "f3,2 f2,4 f4"),
    "tanh_backward": (ops.tanh_backward, "f3,2 f4,2 f3,4"),
    "softmax": (ops.softmax, "f3,2"),
    "sample": (lambda p: ops.sample(p, 0), "f3,2"),
    "advantages": (lambda lengths: ops.advantages(lengths, 4, 0.9), "i3"),
    "policy_gradient": (lambda *a: ops.policy_gradient(*a, 1), "f3,2 i3 f3"),
    "adam": (lambda p, m, v, g: ops.adam(p, (m, v), g, 1, 0.1, 0.1), "f3 f3 f3 f3"),
    "cartpole": (ops.cartpole, "f3,4 i3 i3"),
}


@pytest.mark.parametrize("name", KERNELS)
def test_a_wrong_tensor_in_any_place_is_refused_by_id(runtime, name):
    kernel, signature = KERNELS[name]

    def make(spec):
        shape = [int(side) for side in spec[1:].split(",")]
        return ops.upload(runtime.tensor(np.zeros(shape), {"f": "float32", "i": "int32"}[spec[0]]))

    right = [make(spec) for spec in signature.split()]
    kernel(*right)
    for place, spec in enumerate(signature.split()):
        wrong_dtype = [] if name == "take_rows" else [{"f": "i", "i": "f"}[spec[0]] + spec[1:]]
        wrong_shape = [] if name == "square" else ["f7" if spec[0] == "f" else "i7,7"]
        for wrong in map(make, wrong_dtype + wrong_shape):
            counts = runtime.counts()
            with pytest.raises(KernelError, match=f"ID {wrong.id} is") as raised:
                kernel(*right[:place], wrong, *right[place + 1 :])
            assert wrong.id in raised.value.ids
            assert runtime.counts() == counts
