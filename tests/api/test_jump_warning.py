"""A jump's warning, checked against what then happens."""

import pytest


def jump(service, **body):
    return service.post("/v1/counter", json=body).json()["warning"]


def collisions(service):
    return service.metrics()["tensorsoak_events_total{collision}"]


@pytest.mark.parametrize("policy", ["legacy", "workaround", "fixed", "wide"])
@pytest.mark.parametrize("next_id", [-100, 0, 5, 10**6])
def test_it_warns_exactly_when_a_collision_follows(service, policy, next_id):
    service.post("/v1/reset", json={"policy": policy})
    before = collisions(service)
    warning = jump(service, next_id=next_id)
    service.after_steps(40)
    assert bool(warning) == (collisions(service) > before)
    assert bool(warning) == (policy in ("legacy", "workaround") and next_id < 10**6)


def test_a_second_jump_to_the_wrap_is_warned_of_the_leak_beyond_it(service):
    assert jump(service, ids_left=13) is None
    service.status_when(lambda status: status["native"] > status["logical"])
    assert jump(service, seconds_left=60) == (
        "ID -2147483648 belongs to a leaked tensor and is 1,200,000 IDs ahead, about 60.0 s:"
        " legacy will hand it out again, which can fail the run."
    )


def test_it_looks_an_hour_ahead(service):
    service.patch("/v1/trainer", json={"paused": True})
    assert "ID 0 belongs to a live tensor" in jump(service, next_id=-3599 * 20_000)
    assert jump(service, next_id=-3601 * 20_000) is None


def test_a_narrow_counter_is_warned_of_the_weights_beyond_its_wrap(service):
    service.post("/v1/reset", json={"id_bits": 20})
    assert f"{2**19 + 13:,} IDs ahead" in jump(service, ids_left=13)
