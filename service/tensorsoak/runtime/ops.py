"""The kernels beyond a Tensor's arithmetic, one by one. kernels.h defines each."""

from tensorsoak.runtime._native import ffi, lib
from tensorsoak.runtime.tensor import Tensor


def upload(tensor: Tensor) -> Tensor:
    """Gives a host tensor its ID now, not at its first use."""
    tensor._input()
    return tensor


def take_rows(x: Tensor, first: int, count: int) -> Tensor:
    return x._apply("take_rows", lib.ts_kernel_take_rows, (x._input(),), first, count)


def put_rows(target: Tensor, rows: Tensor, first: int) -> None:
    backend, target_id, rows_id = target._backend, target._input(), rows._input()
    status = lib.ts_kernel_put_rows(backend.store, target_id, rows_id, first)
    backend.check(status, "put_rows")


def transposed_matmul(a: Tensor, b: Tensor) -> Tensor:
    """a.T @ b"""
    return a._apply("matmul", lib.ts_kernel_matmul, (a._input(), b._input()), True)


def dense(x: Tensor, weights: Tensor, bias: Tensor, *, tanh: bool) -> Tensor:
    ids = (x._input(), weights._input(), bias._input())
    return x._apply("dense", lib.ts_kernel_dense, ids, tanh)


def tanh_backward(gradient: Tensor, weights: Tensor, hidden: Tensor) -> Tensor:
    ids = (gradient._input(), weights._input(), hidden._input())
    return gradient._apply("tanh_backward", lib.ts_kernel_tanh_backward, ids)


def softmax(logits: Tensor) -> Tensor:
    return logits._apply("softmax", lib.ts_kernel_softmax, (logits._input(),))


def sample(probabilities: Tensor, key: int) -> Tensor:
    return probabilities._apply("sample", lib.ts_kernel_sample, (probabilities._input(),), key)


def advantages(lengths: Tensor, steps: int, discount: float) -> Tensor:
    ids = (lengths._input(),)
    return lengths._apply("advantages", lib.ts_kernel_advantages, ids, steps, discount)


def policy_gradient(
    probabilities: Tensor, actions: Tensor, advantages: Tensor, scale: float
) -> Tensor:
    ids = (probabilities._input(), actions._input(), advantages._input())
    return probabilities._apply("policy_gradient", lib.ts_kernel_policy_gradient, ids, scale)


def adam(
    parameter: Tensor,
    moments: tuple[Tensor, Tensor],
    gradient: Tensor,
    update: int,
    learning_rate: float,
    epsilon: float,
) -> None:
    backend = parameter._backend
    ids = [tensor._input() for tensor in (parameter, *moments, gradient)]
    status = lib.ts_kernel_adam(backend.store, *ids, update, learning_rate, epsilon)
    backend.check(status, "adam")


def cartpole(states: Tensor, actions: Tensor, lengths: Tensor) -> int:
    """Returns how many poles still stand."""
    backend, running = states._backend, ffi.new("int32_t *")
    ids = (states._input(), actions._input(), lengths._input())
    status = lib.ts_kernel_cartpole(backend.store, *ids, running)
    backend.check(status, "cartpole")
    return int(running[0])
