"""The two programs that show the rollover and the collision. They use only the public library."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tensorsoak import Policy, Runtime, TensorsoakError

ROLLOVER_START = 2_147_483_635
ROLLOVER_REPORTS = (1, 2, 10, 100, 250)
COLLISION_START = -5


@dataclass(frozen=True)
class Observation:
    label: str
    logical: int
    native: int
    live: int
    error: TensorsoakError | None


def rollover(runtime: Runtime) -> Iterator[Observation]:
    _jump(runtime, ROLLOVER_START)
    for i in range(1, ROLLOVER_REPORTS[-1] + 1):
        _iteration(runtime, i)
        if i in ROLLOVER_REPORTS:
            yield Observation(f"iteration {i}", *runtime.counts(), error=None)


def collision(runtime: Runtime) -> Iterator[Observation]:
    w = runtime.tensor([10, 20])

    def give_w_its_id() -> None:
        with runtime.tidy():
            square = w.square()
            w.read()
            square.read()

    yield _attempt(runtime, "w holds ID 0", give_w_its_id)
    _jump(runtime, COLLISION_START)
    yield _attempt(runtime, "one iteration", lambda: _iteration(runtime, 1))
    yield _attempt(runtime, "read w", w.read)
    yield _attempt(runtime, "dispose w", w.dispose)


def _iteration(runtime: Runtime, i: int) -> None:
    with runtime.tidy():
        x = runtime.tensor([1, 2, 3, 4])
        ((x + i).square() - x).sum().read()


def _jump(runtime: Runtime, next_id: int) -> None:
    if runtime.policy is not Policy.POOL:
        runtime.jump(next_id)


def _attempt(runtime: Runtime, label: str, action: Callable[[], object]) -> Observation:
    try:
        action()
    except TensorsoakError as error:
        return Observation(label, *runtime.counts(), error=error)
    return Observation(label, *runtime.counts(), error=None)
