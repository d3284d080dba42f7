import threading
from contextlib import contextmanager

import pytest

from support.processes import wait_for
from tensorsoak.training.errors import BusyError
from tensorsoak.training.events import MAX_EVENTS, EventKind, EventLog
from tensorsoak.training.settings import Settings
from tensorsoak.training.trainer import MAX_WAITING_COMMANDS, Trainer


@contextmanager
def running(**settings):
    trainer = Trainer(Settings(**settings))
    trainer.start()
    try:
        yield trainer
    finally:
        trainer.stop()


def test_one_seed_fails_at_one_step_whatever_the_rate():
    failures = set()
    for rate in (20_000, 77_777, None):
        with running(rate=rate, seed=5, start_id=2**31 - 3000, memory_limit=4 << 20) as trainer:
            failures.add(wait_for(lambda trainer=trainer: trainer.snapshot.failure))
    assert [failure.kind for failure in failures] == ["out_of_memory"]


@pytest.mark.parametrize("part", ["step", "log_incidents"])
def test_an_unexpected_exception_shows_as_failed_and_a_reset_recovers(part):
    with running() as trainer:
        trainer.submit(lambda simulation: setattr(simulation.run, part, lambda *_: 1 / 0)).result()
        failure = wait_for(lambda: trainer.snapshot.failure)
        assert (trainer.snapshot.state, failure.kind) == ("failed", "internal")
        assert "ZeroDivisionError" in failure.message
        trainer.submit(lambda simulation: simulation.reset()).result()
        wait_for(lambda: trainer.snapshot.step > 10)
        assert trainer.snapshot.state == "running"


def test_a_flood_of_commands_is_refused():
    with running() as trainer:
        started, release = threading.Event(), threading.Event()
        trainer.submit(lambda _: (started.set(), release.wait(30)))
        started.wait(30)
        waiting = [trainer.submit(lambda _: "done") for _ in range(MAX_WAITING_COMMANDS)]
        with pytest.raises(BusyError):
            trainer.submit(lambda _: "done")
        release.set()
        assert {future.result(30) for future in waiting} == {"done"}


def test_the_event_log_is_bounded_and_folds_repeats():
    log = EventLog()
    for step in range(1000):
        log.add(EventKind.JUMP, step, "")
    for step in range(1000):
        log.add(EventKind.WRAP, step, "")
    assert len(log.recent) == MAX_EVENTS
    assert [(event.kind, event.count) for event in log.recent[-2:]] == [("jump", 1), ("wrap", 1000)]
