"""One runtime, several threads."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import pytest

from tensorsoak import UnsupportedError


@contextmanager
def busy_elsewhere(x):
    """Another thread is in the middle of `x + 1`. Gives the future of its result."""
    entered, go_on = threading.Event(), threading.Event()

    class SlowOne:
        def __array__(self, *_, **__):
            entered.set()
            go_on.wait(30)
            return np.ones(())

    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(x.__add__, SlowOne())
        entered.wait(30)
        try:
            yield result
        finally:
            go_on.set()


@pytest.mark.parametrize(
    "use",
    [
        "runtime.close()",
        "runtime.jump(5)",
        "runtime.variable(x)",
        "x.read()",
        "x.shape",
        "x.dtype",
        "x.clone()",
        "x.square()",
        "x.sum(0)",
        "x @ x",
        "2 * x",
        "x.assign(x)",
    ],
)
def test_a_second_thread_is_refused_and_changes_nothing(runtime, use):
    x = runtime.variable([[3]])
    with busy_elsewhere(x) as result:
        before = runtime.counts(), runtime.next_id
        with pytest.raises(UnsupportedError, match="another thread"):
            eval(use)
        assert (runtime.counts(), runtime.next_id) == before
    assert result.result().read() == 4


def test_a_dispose_from_another_thread_waits_for_the_kernel(runtime):
    x = runtime.tensor([3])
    finalizer = threading.Thread(target=x.dispose)
    with busy_elsewhere(x) as result:
        finalizer.start()
        finalizer.join(0.02)
        assert not x.disposed
    finalizer.join()
    assert (result.result().read(), x.disposed, runtime.counts()) == (4, True, (1, 1, 1))


def test_a_runtime_and_its_open_scope_can_be_handed_to_another_thread(runtime):
    with ThreadPoolExecutor(1) as pool, runtime.tidy():
        x = runtime.tensor([3]).square()
        assert pool.submit(lambda: x + 1).result().read() == 10
    assert runtime.counts() == (0, 0, 0)


def test_racing_threads_get_right_values_or_an_error(runtime):
    def work(number):
        x, right = runtime.tensor(np.full((64, 64), number)), 0
        while right < 50:
            with suppress(UnsupportedError):
                product = x @ x
                try:
                    assert (product.read() == 64 * number**2).all()
                    right += 1
                finally:
                    product.dispose()
        x.dispose()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, [1, 2, 3]))
    assert runtime.counts() == (0, 0, 0)
