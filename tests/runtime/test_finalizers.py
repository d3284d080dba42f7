import gc
import threading

from tensorsoak import Runtime
from tensorsoak.runtime import ops
from tensorsoak.runtime.finalizers import Finalizers
from tensorsoak.runtime.runtime import backend_of


def watched(runtime, finalizers, value):
    with runtime.tidy():
        return finalizers.watch(ops.upload(runtime.tensor(value)))


def test_a_collection_on_another_thread_leaves_the_release_to_the_owner(runtime):
    finalizers = Finalizers(backend_of(runtime))
    watched(runtime, finalizers, 1)
    collector = threading.Thread(target=gc.collect)
    collector.start()
    collector.join()
    assert runtime.counts() == (1, 1, 1)
    finalizers.collect(dropped=1)
    assert runtime.counts() == (0, 0, 0)


def test_a_finalizer_after_an_explicit_dispose_does_nothing():
    runtime = Runtime("pool")
    finalizers = Finalizers(backend_of(runtime))
    watched(runtime, finalizers, 1).dispose()
    successor = ops.upload(runtime.tensor(2))
    finalizers.collect(dropped=0)
    assert (successor.id, successor.read(), runtime.counts()) == (0, 2, (1, 1, 1))


def test_a_late_finalizer_spares_the_new_owner_of_its_id():
    runtime = Runtime("workaround")
    finalizers = Finalizers(backend_of(runtime))
    watched(runtime, finalizers, 1)
    runtime.jump(0)
    ops.upload(runtime.tensor(9)).dispose()  # collides, and deletes the watched tensor's handle
    runtime.jump(0)
    successor = ops.upload(runtime.tensor(2))
    finalizers.collect(dropped=1)
    assert (successor.id, successor.read(), runtime.counts().logical) == (0, 2, 1)
