"""Connections that take a descriptor and ask nothing."""

import resource
import socket
import subprocess
from contextlib import ExitStack

import httpx
import pytest

from support.processes import serving

HALF_A_REQUEST = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"


def connect(service, stack, sent=b""):
    address = (service.base_url.host, service.base_url.port)
    connection = stack.enter_context(socket.create_connection(address, timeout=30))
    connection.sendall(sent)
    return connection


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs prlimit")
def test_short_of_descriptors_it_logs_one_line_and_goes_on_serving():
    with serving(stderr=subprocess.PIPE) as service, ExitStack() as stack:
        service.status()
        resource.prlimit(service.process.pid, resource.RLIMIT_NOFILE, (64, 64))
        silent = [connect(service, stack, sent) for sent in [b"", HALF_A_REQUEST] * 35]
        page = httpx.get(f"{service.url}/metrics", trust_env=False, timeout=30).text
        assert "process_open_fds" in page
        assert [connection.recv(1) for connection in silent[:2]] == [b"", b""]
        service.process.terminate()
        (line,) = service.process.stderr.readlines()
        assert ("short of descriptors" in line, service.process.wait(30)) == (True, 0)


@pytest.mark.slow
@pytest.mark.waits
def test_silent_connections_are_closed_while_a_longer_wait_for_an_event_is_not(service):
    whole = HALF_A_REQUEST + b"\r\n"
    with ExitStack() as stack:
        silent = [connect(service, stack, sent) for sent in (b"", HALF_A_REQUEST, whole)]
        assert silent[2].recv(1000).startswith(b"HTTP/1.1 200")
        silent[2].sendall(HALF_A_REQUEST)
        assert service.get("/v1/events?after=1000000000&wait=11").json()["events"] == []
        for connection in silent:
            assert b"HTTP" not in connection.makefile("rb").read()
