"""The OpenAPI description, and a client generated from it."""

import importlib
import json
import os
import subprocess

import pytest

from support.processes import ROOT

# It wants an older httpx than the project does, so it runs in an environment of its own.
GENERATOR = "openapi-python-client==0.29.1"


@pytest.fixture
def description(shared_service):
    return shared_service.get("/openapi.json").json()


def test_every_field_and_parameter_is_described(description):
    fields = {
        f"{name}.{field}": details
        for name, schema in description["components"]["schemas"].items()
        for field, details in schema.get("properties", {}).items()
    }
    for path, operations in description["paths"].items():
        for operation in operations.values():
            fields |= {f"{path} {each['name']}": each for each in operation.get("parameters", ())}
    assert len(fields) > 100
    assert [name for name, details in fields.items() if not details.get("description")] == []


def test_every_error_refers_to_the_one_problem_schema(description):
    errors = {
        json.dumps(response["content"])
        for operations in description["paths"].values()
        for operation in operations.values()
        for status, response in operation["responses"].items()
        if status >= "400"
    }
    problem = {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    assert errors == {json.dumps(problem)}


@pytest.mark.slow
def test_a_generated_client_drives_a_rollover(service, tmp_path, monkeypatch):
    (tmp_path / "openapi.json").write_text(service.get("/openapi.json").text)
    generate = "generate --path openapi.json --meta none --output-path generated --fail-on-warning"
    done = subprocess.run(
        ["uv", "tool", "run", GENERATOR, *generate.split()],
        cwd=tmp_path,
        env=os.environ | {"PATH": f"{os.environ['PATH']}:{ROOT}/.tools/bin"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    monkeypatch.syspath_prepend(tmp_path)
    models = importlib.import_module("generated.models")

    def call(operation, **arguments):
        return importlib.import_module(f"generated.api.{operation}").sync(
            client=client, **arguments
        )

    generated = importlib.import_module("generated")
    with generated.Client(service.url, httpx_args={"trust_env": False}) as client:
        jump = "control.jump_v1_counter_post"
        events = "monitoring.events_v1_events_get"
        body = models.Jump(seconds_left=0.2)
        before = call(events).last_sequence
        jumped = call(jump, body=body, idempotency_key="generated", tensorsoak_client="script")
        assert (jumped.new_next_id, jumped.warning) == (2**31 - 4000, None)
        (wrap,) = call(events, after=before + 1, wait=30).events
        assert (wrap.kind, wrap.client) == (models.EventKind.WRAP, None)
        service.after_steps(10)
        status = call("monitoring.status_v1_status_get")
        assert (status.wraps, status.native > status.logical) == (1, True)
        assert call("monitoring.handles_v1_handles_get").ranges[0].first_hex == "0x80000000"

        fault = call(
            "faults.arm_v1_faults_name_put",
            name=models.ArmV1FaultsNamePutName.STALL,
            body=models.ArmStall(steps_left=10**6, expires_in_seconds=60),
        )
        assert (fault.armed, fault.parameters["steps_left"]) == (True, 10**6)
        problem = call(jump, body=models.Jump())
        assert (type(problem), problem.status) == (models.Problem, 422)
