"""The routes, fields and metrics of release 0.1.0."""

from prometheus_client.parser import text_string_to_metric_families

from support.processes import serving
from support.release import STORED, lost_fields, stored_json


def test_released_requests_get_their_released_statuses_and_fields(service):
    for exchange in stored_json("http.json"):
        method, path = exchange["request"].split()
        if state := exchange.get("wait_for_state"):
            service.status_when(lambda status, state=state: status["state"] == state)
        answer = service.request(method, path, json=exchange.get("body"))
        assert answer.status_code == exchange["status"], exchange["request"]
        if "answer" in exchange:
            assert lost_fields(exchange["answer"], answer.json()) == [], exchange["request"]


def test_faults_keep_their_parameters_and_defaults(service):
    for name, defaults in stored_json("faults.json").items():
        armed = service.put(f"/v1/faults/{name}", json={}).raise_for_status().json()
        assert defaults.items() <= armed["parameters"].items()
        service.put(f"/v1/faults/{name}", json=defaults | {"variant": "fixed"}).raise_for_status()
        service.delete(f"/v1/faults/{name}").raise_for_status()


def series_on(page):
    return {
        (
            family.type,
            sample.name,
            *(f"{k}={v}" for k, v in sample.labels.items() if k != "version"),
        )
        for family in text_string_to_metric_families(page)
        for sample in family.samples
    }


def test_every_released_metric_is_exported_with_its_type_and_labels(service):
    released = series_on((STORED / "metrics.prom").read_text())
    assert released - series_on(service.get("/metrics").text) == set()


def test_variables_configure_the_service():
    variables = {
        "POLICY": "workaround",
        "RATE": "max",
        "SEED": "7",
        "START_ID": "100",
        "ID_BITS": "30",
        "MEMORY_LIMIT": "64MiB",
        "FAULT": "stall:variant=fixed:steps_left=100",
        "ON_FAILURE": "exit",
        "HOST": "127.0.0.1",
        "TOKEN": "secret",
    }
    with serving(env={f"TENSORSOAK_{name}": text for name, text in variables.items()}) as service:
        settings = {"policy": "workaround", "rate": "max", "seed": 7, "id_bits": 30}
        assert (settings | {"memory_limit_bytes": 2**26}).items() <= service.status().items()
        assert service.metrics()["tensorsoak_fault_armed{stall}"] == 1
        assert "100" in next(e["message"] for e in service.events() if e["kind"] == "jump")
        collision = {"next_id": -5}
        assert service.post("/v1/counter", json=collision).status_code == 401
        service.post("/v1/counter", json=collision, headers={"Authorization": "Bearer secret"})
        assert service.process.wait(30) == 1
