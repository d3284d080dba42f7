"""Following the event log from a script."""

import json
import socket
import subprocess
from contextlib import ExitStack

import pytest

from support.processes import serving


def last_sequence(service):
    return service.get("/v1/events").json()["last_sequence"]


def events_after(service, sequence, wait=0):
    return service.get("/v1/events", params={"after": sequence, "wait": wait}).json()["events"]


def start_waiting(service, stack):
    """A request that waits for the next event. Returns the function that reads its answer."""
    target = f"/v1/events?after={last_sequence(service)}&wait=3600"
    address = (service.base_url.host, service.base_url.port)
    connection = stack.enter_context(socket.create_connection(address, timeout=30))
    connection.sendall(f"GET {target} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
    return lambda: json.loads(connection.makefile("rb").read().partition(b"\r\n\r\n")[2])["events"]


def test_after_gives_only_later_events_and_each_names_its_sender(service):
    before = last_sequence(service)
    service.patch("/v1/trainer", json={"rate": 30000})
    service.post("/v1/counter", json={"ids_left": 1}, headers={"Tensorsoak-Client": "night run"})
    events_after(service, before + 2, wait=30)
    assert [(e["sequence"], e["kind"], e["client"]) for e in events_after(service, before)] == [
        (before + 1, "patch", ""),
        (before + 2, "jump", "night run"),
        (before + 3, "wrap", None),
    ]


def test_many_waiting_requests_hold_nobody_up_and_all_wake(service):
    with ExitStack() as stack:
        answers = [start_waiting(service, stack) for _ in range(60)]
        service.patch("/v1/trainer", json={"paused": True})
        assert {answer()[0]["message"] for answer in answers} == {"paused"}


def test_a_wait_that_runs_out_gives_no_events(service):
    assert events_after(service, last_sequence(service), wait=0.02) == []


def test_a_sequence_from_before_a_restart_can_be_told(service):
    answer = service.get("/v1/events?after=1000000000").json()
    assert answer == {"events": [], "last_sequence": service.events()[-1]["sequence"]}


def test_a_repeated_wrap_wakes_a_script_that_has_seen_the_first(service):
    service.post("/v1/reset", json={"policy": "fixed", "id_bits": 10})
    service.status_when(lambda status: status["wraps"] > 1)
    first = service.events()[-1]
    (second,) = events_after(service, first["sequence"], wait=30)
    assert (first["kind"], second["kind"]) == ("wrap", "wrap")
    assert first["count"] > 1


def test_a_shutdown_answers_a_waiting_request():
    with serving(stderr=subprocess.PIPE) as service, ExitStack() as stack:
        answer = start_waiting(service, stack)
        service.status()
        service.process.terminate()
        assert answer() == []
        assert (service.process.wait(30), service.process.stderr.read()) == (0, "")


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("since=3", "since: unknown parameter; it takes after, wait"),
        ("after=-1", "after"),
        ("after=x", "after"),
        ("wait=nan", "wait"),
        ("wait=3601", "3600"),
    ],
)
def test_a_bad_query_is_refused(shared_service, query, text):
    answer = shared_service.get(f"/v1/events?{query}")
    assert (answer.status_code, text in answer.json()["detail"]) == (422, True)


@pytest.mark.parametrize("name", [b"", b"x" * 65, "é".encode(), b"a\tb"])
def test_a_bad_client_name_is_refused(service, name):
    before = last_sequence(service)
    answer = service.post("/v1/reset", headers={"Tensorsoak-Client": name})
    assert answer.json()["detail"].startswith("Tensorsoak-Client: must be 1 to 64")
    assert last_sequence(service) == before
