"""Faults that the service disarms by itself."""

import pytest

from support.processes import wait_for

LEAK = "/v1/faults/ownerless_handles"
STALL = "/v1/faults/stall"


def fault(service, path):
    faults = service.get("/v1/faults").json()["faults"]
    return next(each for each in faults if path.endswith(each["name"]))


def fail(service):
    service.post("/v1/counter", json={"next_id": -5})
    service.status_when(lambda status: status["failure"])


@pytest.mark.parametrize(
    "disturb",
    [
        lambda service: service.patch("/v1/trainer", json={"paused": True}),
        lambda service: service.put(STALL, json={"steps_left": 1}),
        lambda service: service.post("/v1/counter/fast-forward", json={"ids": 2**31 - 10**7}),
        fail,
    ],
    ids=["paused", "stalled", "fast-forwarding", "failed"],
)
def test_a_fault_expires_whatever_the_trainer_is_doing(service, disturb):
    service.put(LEAK, json={"expires_in_seconds": 600})
    disturb(service)
    assert service.put(LEAK, json={"expires_in_seconds": 0.02}).json()["armed"]
    wait_for(lambda: not fault(service, LEAK)["armed"])
    expiry = service.events()[-1]
    assert (expiry["kind"], expiry["client"]) == ("fault", None)
    assert expiry["message"] == "disarmed ownerless_handles: it expired"
    service.post("/v1/reset")


def test_the_same_put_renews_the_expiry_and_restarts_nothing(service):
    service.put(STALL, json={"steps_left": 20, "expires_in_seconds": 100})
    wait_for(lambda: fault(service, STALL)["fired"])
    step, events = service.status()["step"], service.events()
    body = {"steps_left": 20, "variant": "broken"}
    renewed = service.put(STALL, json=body | {"expires_in_seconds": 500}).json()
    assert 100 < renewed["expires_in_seconds"] <= 500
    assert service.put(STALL, json=body).json()["expires_in_seconds"] is None
    assert (service.status()["step"], service.events()) == (step, events)


def test_other_parameters_arm_it_afresh_without_the_old_expiry(service):
    service.put(STALL, json={"steps_left": 1, "expires_in_seconds": 100})
    wait_for(lambda: fault(service, STALL)["fired"])
    assert service.put(STALL, json={"steps_left": 10**6}).json()["expires_in_seconds"] is None
    assert service.after_steps(10)["state"] == "running"


def test_a_renewal_that_comes_too_late_shows_the_lapse(service):
    service.put(LEAK, json={"expires_in_seconds": 1e-9})
    service.put(LEAK, json={"expires_in_seconds": 100})
    assert [event["client"] for event in service.events()[-3:]] == ["", None, ""]


@pytest.mark.parametrize("seconds", [0, -1, "5", True, 1e10])
def test_a_bad_expiry_is_refused(service, seconds):
    answer = service.put(LEAK, json={"expires_in_seconds": seconds})
    assert answer.status_code == 422
    assert answer.json()["detail"].startswith("expires_in_seconds: ")
    assert not fault(service, LEAK)["armed"]
