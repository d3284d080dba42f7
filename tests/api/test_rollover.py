"""The real server process, through its failures."""

import pytest

from support.processes import serving, wait_for


def test_the_rollover_leaks_real_memory_while_logical_stays_flat():
    with serving() as service:
        healthy = service.after_steps(1000)
        assert healthy["logical"] == healthy["native"] == healthy["live"]
        jumped = service.post("/v1/counter", json={"seconds_left": 0.25}).json()
        assert jumped["new_next_id"] == 2**31 - 5000
        service.status_when(lambda status: status["native"] > 2000)
        before = service.metrics()
        service.status_when(lambda status: status["native"] > 40_000)
        after = service.metrics()
        assert [event["kind"] for event in service.events()] == ["jump", "wrap"]

    def grew(name):
        return after[name] - before[name]

    assert after["tensorsoak_logical_tensors"] == healthy["logical"]
    handles = grew("tensorsoak_handles_allocated_total")
    assert grew("tensorsoak_native_tensors") == grew("tensorsoak_live_tensors") == handles
    resident = grew("process_resident_memory_bytes")
    assert grew("tensorsoak_native_bytes") == pytest.approx(resident, rel=0.25)
    assert 5e6 < resident / handles * 20_000 < 25e6


def test_the_cliff_fails_the_run_and_a_reset_recovers(service):
    service.patch("/v1/trainer", json={"rate": "max"})
    service.post("/v1/counter", json={"ids_left": 13})
    failed = service.status_when(lambda status: status["failure"])
    assert (failed["state"], failed["failure"]["kind"]) == ("failed", "out_of_memory")
    assert 0.99 < failed["native_bytes"] / failed["memory_limit_bytes"] <= 1
    assert [service.get(probe).status_code for probe in ("/healthz", "/readyz")] == [200, 503]
    assert service.post("/v1/counter", json={"next_id": 5}).status_code == 409
    before = service.metrics()

    assert service.post("/v1/reset").json()["state"] == "running"
    after = service.metrics()
    assert service.get("/readyz").status_code == 200
    assert before["process_resident_memory_bytes"] - after["process_resident_memory_bytes"] > 230e6
    for counter in ("errors_total{out_of_memory}", "steps_total", "handles_allocated_total"):
        assert after[f"tensorsoak_{counter}"] >= before[f"tensorsoak_{counter}"] > 0


def test_a_jump_to_minus_five_wrecks_the_workaround(service):
    service.post("/v1/reset", json={"policy": "workaround"})
    service.post("/v1/counter", json={"next_id": -5})
    failed = service.status_when(lambda status: status["failure"])
    assert failed["live"] > failed["native"]
    assert [event["kind"] for event in service.events()[-3:]] == ["jump", "collision", "failure"]


def test_a_hot_patch_stops_the_leak_and_keeps_what_has_leaked(service):
    service.post("/v1/counter", json={"ids_left": 1})
    service.status_when(lambda status: status["native"] > 1000)
    patched = service.patch("/v1/trainer", json={"policy": "fixed"}).json()
    assert service.after_steps(500)["native"] == patched["native"]


def test_a_narrow_counter_wraps_by_itself():
    with serving("--id-bits", "12", "--policy", "fixed") as service:
        wait_for(lambda: service.metrics()["tensorsoak_events_total{wrap}"] >= 3)
        status = service.status()
        assert (status["state"], status["live"]) == ("running", status["logical"])
        assert service.post("/v1/counter", json={"ids_left": 13}).json()["new_next_id"] == 2035
