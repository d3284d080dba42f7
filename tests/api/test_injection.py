"""Faults, the fast-forward and the forensics, over HTTP."""

import pytest

FORWARD = "/v1/counter/fast-forward"


def forwarded(service):
    return service.status_when(lambda status: status["fast_forward"]["state"] != "running")


def test_a_fault_is_armed_listed_and_disarmed(service):
    armed = service.put("/v1/faults/function_cache", json={"every_steps": 2}).json()
    assert armed["parameters"] == {"variant": "broken", "every_steps": 2, "state_bytes": 4096}
    service.after_steps(100)
    assert service.metrics()["tensorsoak_fault_armed{function_cache}"] == 1
    disarmed = service.delete("/v1/faults/function_cache").json()
    service.after_steps(100)
    assert disarmed in service.get("/v1/faults").json()["faults"]
    assert service.metrics()["tensorsoak_function_instances"] == disarmed["fired"] >= 50


def test_a_stalled_trainer_still_takes_commands(service):
    service.put("/v1/faults/stall", json={"steps_left": 1})
    service.status_when(lambda _: service.get("/v1/faults").json()["faults"][-1]["fired"])
    step = service.get("/v1/handles").json()["step"]
    assert service.delete("/v1/faults/stall").is_success
    assert service.after_steps(10)["step"] > step


@pytest.mark.parametrize(
    ("name", "body", "status", "text"),
    [
        ("nope", {}, 404, "there are model_reload"),
        ("stall", {"variant": "finalizer"}, 422, "variant: Input should be 'broken' or 'fixed'"),
        ("stall", {"steps": 1}, 422, "it takes variant, steps_left"),
        ("string_overrun", {"min_calls": 500}, 422, "at most max_calls"),
        ("string_overrun", {"options": "a\0"}, 422, "options"),
    ],
)
def test_a_bad_fault_is_refused(service, name, body, status, text):
    answer = service.put(f"/v1/faults/{name}", json=body)
    assert (answer.status_code, text in answer.json()["detail"]) == (status, True)
    assert not any(fault["armed"] for fault in service.get("/v1/faults").json()["faults"])


def test_a_fast_forward_leaks_past_the_wrap_and_is_not_counted_as_training(service):
    service.post("/v1/reset", json={"start_id": 2**31 - 10**6})
    before = service.patch("/v1/trainer", json={"paused": True}).json()
    assert service.post(FORWARD, json={"ids": before["ids_until_wrap"] + 10**6}).status_code == 202
    after = forwarded(service)
    assert after["handles_allocated"] == before["handles_allocated"]
    assert (after["logical"], after["native"]) == (17, 17 + 10**6)
    leak, _ = service.get("/v1/handles").json()["ranges"]
    assert (leak["first_hex"], leak["unowned_entries"]) == ("0x80000000", 10**6)


def test_a_fast_forward_stops_at_the_memory_limit(service):
    before = service.metrics()["process_resident_memory_bytes"]
    service.post("/v1/counter", json={"ids_left": 1})
    service.post(FORWARD, json={"ids": 2**30})
    status = forwarded(service)
    grown = service.metrics()["process_resident_memory_bytes"] - before
    assert grown < 1.03 * status["memory_limit_bytes"]
    assert (status["fast_forward"]["state"], status["failure"]["kind"]) == (
        "failed",
        "out_of_memory",
    )


def test_training_goes_on_during_a_fast_forward_until_it_is_cancelled(service):
    service.post("/v1/reset", json={"policy": "pool"})
    service.post(FORWARD, json={"ids": 2**50})
    assert service.post(FORWARD, json={"ids": 1}).status_code == 409
    assert service.after_steps(200)["fast_forward"]["done"] > 0
    cancelled = service.delete(FORWARD).json()
    after = service.after_steps(50)
    assert (after["fast_forward"], after["native"]) == (cancelled, 17)
    assert service.delete(FORWARD).status_code == 409
