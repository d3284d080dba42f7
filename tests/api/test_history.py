import psutil
import pytest

from support.processes import wait_for
from tensorsoak.api.history import Recorder
from tensorsoak.training.settings import Settings
from tensorsoak.training.trainer import Trainer


@pytest.fixture
def snapshot():
    trainer = Trainer(Settings())
    trainer.stop()
    return trainer.snapshot


def samples_since(service, since=0):
    return service.get("/v1/history", params={"since": since}).json()["samples"]


def next_sample(service):
    newest = samples_since(service)[-1]["sequence"]
    return wait_for(lambda: samples_since(service, newest))[0]


@pytest.mark.parametrize(
    ("since", "steps"),
    [(0, [30, 40, 50]), (1, [30, 40, 50]), (3, [40, 50]), (5, []), (10**30, [])],
)
def test_only_the_newest_samples_are_kept_and_since_skips_the_known(snapshot, since, steps):
    snapshots = (snapshot._replace(step=step) for step in (10, 20, 30, 40, 50))
    recorder = Recorder(lambda: next(snapshots), capacity=3)
    for _ in range(5):
        recorder.record()
    assert [sample.step for sample in recorder.since(since).samples] == steps


def test_a_sample_agrees_with_the_status_and_with_the_system(service):
    service.post("/v1/counter", json={"ids_left": 0})
    service.after_steps(100)
    status = service.patch("/v1/trainer", json={"paused": True}).json()
    sample = next_sample(service)
    shared = ["step", "logical", "native", "live", "native_bytes", "host_bytes", "mean_return"]
    assert [sample[key] for key in shared] == [status[key] for key in shared]
    assert sample["native"] > sample["logical"]
    resident = psutil.Process(service.process.pid).memory_info().rss
    assert sample["resident_bytes"] == pytest.approx(resident, rel=0.1)


def test_the_history_outlives_a_reset(service):
    before = service.get("/v1/history").json()
    service.post("/v1/reset")
    after = service.get("/v1/history").json()
    assert after["process"] == before["process"]
    assert before["samples"][-1] in after["samples"]


@pytest.mark.parametrize("since", ["-1", "1.5", "soon"])
def test_a_bad_since_is_refused_by_name(service, since):
    answer = service.get("/v1/history", params={"since": since})
    assert (answer.status_code, answer.json()["detail"].split(":")[0]) == (422, "since")


def test_openapi_types_every_field_of_a_sample(service):
    schema = service.get("/openapi.json").json()["components"]["schemas"]["Sample"]
    assert list(schema["properties"]) == list(samples_since(service)[0])
