"""The routes, fields and metrics of release 0.2.0's service and npm package."""

import re
import subprocess

import pytest

from support.processes import Service, environment, run_cli, wait_for
from support.release import lost_fields
from support.release_0_2_0 import STORED, lost_series, read_json
from support.tfjs import tfjs_variables


def test_released_requests_get_their_released_statuses_and_fields(service):
    wait_for(lambda: len(service.get("/v1/history").json()["samples"]) > 1)
    replayed = []
    for exchange in read_json(STORED / "http.json"):
        if state := exchange.get("wait_for_state"):
            service.status_when(lambda status, state=state: status["state"] == state)
        options = {"json": exchange.get("body"), "headers": exchange.get("headers")}
        answer = service.request(*exchange["request"].split(), **options)
        assert answer.status_code == exchange["status"], exchange["request"]
        assert lost_fields(exchange["answer"], answer.json()) == [], exchange["request"]
        replayed += answer.headers.get_list("Idempotent-Replayed")
    assert replayed == ["true"]
    assert "night-7" in {event["client"] for event in service.events()}


def test_every_released_metric_is_exported_with_its_type_and_labels(service):
    assert lost_series("service.prom", service.get("/metrics").text) == []


@pytest.mark.slow
@pytest.mark.parametrize(("mode", "policy"), [("rehearse", "legacy"), ("rehearse,cure", "fixed")])
def test_the_npm_package_keeps_its_name_variables_routes_and_metrics(tmp_path, mode, policy):
    assert run_cli("tfjs", tmp_path).returncode == 0
    assert read_json(tmp_path / "package.json")["name"] == "tensorsoak-tfjs"
    settings = {"TFJS": mode, "HOST": "127.0.0.1", "PORT": "0", "TOKEN": "secret"}
    env = environment(**tfjs_variables(), **{f"TENSORSOAK_{k}": v for k, v in settings.items()})
    command = ["node", "--require", tmp_path, tmp_path / "example/train.js", "120"]
    released = read_json(STORED / "tfjs.json")
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(filter(None, map(re.compile(r"http://[\d.:]+").search, process.stderr)))
            with Service(process, url[0]) as server:
                status = server.status_when(lambda status: status.get("seconds_until_wrap"))
                assert (lost_fields(released["status"], status), status["policy"]) == ([], policy)
                page = server.get("/metrics").text.replace(f'"{policy}"', '"legacy"')
                assert lost_series("tfjs.prom", page) == []

                assert server.post("/v1/counter", json={"ids_left": 9}).status_code == 401
                server.headers["Authorization"] = "Bearer secret"
                for jump in ({"next_id": 10**9}, {"ids_left": 10**8}, {"seconds_left": 60}):
                    answer = server.post("/v1/counter", json=jump).raise_for_status().json()
                    assert lost_fields(released["jump"], answer) == []
        finally:
            process.kill()
