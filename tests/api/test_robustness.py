"""Clients that misbehave. `make endurance` runs the storm for a full minute."""

import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from benchmarks.storm import storm

from support.processes import serving


@pytest.mark.slow
def test_random_commands_from_eight_clients_break_nothing():
    with serving("--memory-limit", "64MiB") as service:
        statuses, complaints = storm(service.url, seconds=4)
        assert complaints == []
        assert {200, 409, 422} <= set(statuses)
        service.post("/v1/reset", json={"policy": "fixed"}).raise_for_status()


def test_slow_and_vanished_clients_hold_nobody_up(service):
    head = b"POST /v1/counter HTTP/1.1\r\nHost: localhost\r\nContent-Length: 14\r\n\r\n"
    never_read = b"GET /openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n" * 100
    address = (service.base_url.host, service.base_url.port)
    with ExitStack() as stalled:
        for sent in [b"", head[:20], head, head + b'{"next_id": 5'] * 10 + [never_read]:
            stalled.enter_context(socket.create_connection(address)).sendall(sent)
            with socket.create_connection(address) as vanishing:
                vanishing.sendall(sent)
        assert service.post("/v1/counter", json={"ids_left": 10**9}).is_success
        assert service.after_steps(100)["next_id"] > 10**9


@pytest.mark.slow
def test_schemathesis_finds_no_500_and_no_breach_of_the_schema(tmp_path):
    checks = [
        "not_a_server_error",
        "status_code_conformance",
        "content_type_conformance",
        "response_schema_conformance",
        "negative_data_rejection",
    ]
    # Left to choose, it would wait an hour for an event.
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"query.wait" = 0\n')
    with serving("--memory-limit", "64MiB") as service:
        run = subprocess.run(
            [
                *(Path(sys.executable).with_name("schemathesis"), "run"),
                *(f"{service.url}/openapi.json", "--checks", ",".join(checks)),
                *("--seed", "1", "--max-examples", "25", "--phases", "examples,coverage,fuzzing"),
                *("--exclude-path", "/readyz"),  # its 503 is no error
            ],
            capture_output=True,
            text=True,
            cwd=tmp_path,
        )
    assert run.returncode == 0, run.stdout + run.stderr
